"""Listing 500 flights, and giving verdicts in a flight with 22,800 sightings.

python -m tests.benchmarks.large_flights FOLDER [library | "FLIGHT NAME"]

It generates its flights in FOLDER (0.9 GB), and keeps them for the next run. Times are the
processor time of the thread that does the work, so they leave out waiting for the disk.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from app.flight.library import Summary, flight_folders
from app.flight.review.review import Review
from app.flight.store.database import is_flight
from app.flight.store.flight import Flight
from app.flight.store.labels import FrameLabels, Label, LabelLog
from app.flight.store.machine_labels import MachineLabels
from app.telemetry.samples import blank
from app.telemetry.timeline import Source
from tests.benchmarks.flights import RATE, Window, generate, spread, write_flyover

FLIGHTS = "22,800 sightings", "with a map"


def draw_boxes(folder, count=200):
    """Each has been propagated for 5 s either way."""
    with Flight(folder) as flight, flight.database.transaction():
        for time_s in (20.0 + 35 * index for index in range(count)):
            box = (600.0, 690.0, 640.0, 715.0)
            LabelLog(flight.database).add(FrameLabels(time_s, (Label(box, "car"),)))
            trail = [(time_s + step / RATE, *box) for step in range(-5 * RATE, 5 * RATE + 1, 2)]
            MachineLabels(flight.database).put(f"trail of {box}", time_s, trail)


def add_telemetry(folder):
    """The aircraft sweeps a square of 2 km from side to side, looking straight down."""
    with Flight(folder) as flight, flight.repositioning() as geodata:
        samples = blank(len(times_s := np.arange(0, flight.duration_s, 0.5)))
        samples["time_s"], samples["rounding_deg"] = times_s, 1e-7
        samples["lat"] = 50 + 0.018 * times_s / flight.duration_s
        samples["lon"] = 8 + 0.028 * np.abs(times_s / 250 % 2 - 1)
        camera = {"height_m": 60, "pitch_deg": -90, "yaw_deg": 0, "roll_deg": 0, "focal_35mm": 24}
        for name, value in camera.items():
            samples[name] = value
        geodata.add([(Source(name="sweep"), samples)])
    Review(folder).close()  # which computes the positions


def prepare(root):
    plain, mapped = (root / name for name in FLIGHTS)
    if not is_flight(plain):
        video = write_flyover(root / "720p.mp4", (1280, 720), 10, "libx264", "yuv420p")
        generate(root / "a minute", video, 1)
        generate(plain, video, 120)
        draw_boxes(shutil.copytree(plain, mapped))
        add_telemetry(mapped)
        with Flight(root / "a minute") as flight:  # listing reads no pictures but the thumbnail
            flight.database.rows("DELETE FROM sketches")
            flight.database.rows("DELETE FROM crops")
            flight.database.rows("DELETE FROM frames WHERE number % 180")
            flight.database.rows("VACUUM")


def thread_ms(action):
    started_s = time.thread_time()
    action()
    return (time.thread_time() - started_s) * 1e3


def measure_library(root):
    os.environ["SKYTALLY_HOME"] = str(home := root / "library")
    shutil.rmtree(home, ignore_errors=True)
    for number in range(500):
        shutil.copytree(root / "a minute", home / "flights" / f"{number:04}")
    first_ms, later_ms = (thread_ms(lambda: [*map(Summary.of, flight_folders())]) for _ in "12")
    print(f"Listing 500 flights: {first_ms:.0f} ms the first time, then {later_ms:.0f} ms")


def measure_verdicts(folder):
    os.environ["SKYTALLY_HOME"] = str(folder.parent / "home")
    (folder.parent / "home" / "settings.json").unlink(missing_ok=True)
    print(f"{folder.name}: opens in {thread_ms(lambda: Review(folder).close()):.0f} ms")
    shown = Window(folder)
    shown.wait(lambda: not shown.window.flights.page.map._next_slice.isActive())
    gallery = shown.window.flights.page.gallery
    shown.flight.select(int(gallery.rows[5000]))

    def with_repainting(action):
        shown.application.processEvents()
        return thread_ms(lambda: (action(), shown.application.processEvents()))

    for standing in ("confirmed", "dismissed"):
        times_ms = [with_repainting(lambda s=standing: gallery.decide(s)) for _ in range(10)]
        print(f"  {standing}: {spread(times_ms)}")
    print(f"  undo: {spread([with_repainting(shown.flight.undo) for _ in range(20)])}")
    shown.window.close()


if __name__ == "__main__":
    (root := Path(sys.argv[1]).absolute()).mkdir(parents=True, exist_ok=True)
    prepare(root)
    if len(sys.argv) == 2:
        for name in ("library", *FLIGHTS):  # each window needs a process of its own
            subprocess.run([sys.executable, "-m", __spec__.name, root, name], check=True)
    elif sys.argv[2] == "library":
        measure_library(root)
    else:
        measure_verdicts(root / sys.argv[2])
