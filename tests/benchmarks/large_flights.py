"""Listing 500 flights, and reviewing a flight with 22,800 sightings.

python -m tests.benchmarks.large_flights FOLDER [library | "FLIGHT NAME"]

It generates its flights in FOLDER (0.9 GB), and keeps them for the next run. A stall is one pass of
the window's event loop, with any key that led to it. It is given in the processor time of the
window's thread, and by the clock, which adds waiting for the disk, for jobs and for other programs.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from app.flight.counts.counts import trace_lines_and_zones
from app.flight.library import Summary, flight_folders
from app.flight.review.review import Review
from app.flight.review.splitting import split_from
from app.flight.store.database import is_flight
from app.flight.store.edits import EditLog
from app.flight.store.flight import Flight
from app.flight.store.labels import FrameLabels, Label, LabelLog
from app.flight.store.machine_labels import MachineLabels
from app.telemetry.samples import blank
from app.telemetry.timeline import Source
from app.tracking.tracks import LINK
from app.ui.application import make_application
from app.ui.main_window import MainWindow
from app.ui.session import Session
from tests.benchmarks.flights import QUEUES, RATE, generate, write_flyover
from tests.support.window import press

FLIGHTS = "22,800 sightings", "with a map"


def draw_boxes(folder, count=200):
    """Each has been propagated for 5 s either way."""
    with Flight(folder) as flight, flight.database.transaction():
        for time_s in (20.0 + 35 * index for index in range(count)):
            box = (600.0, 690.0, 640.0, 715.0)
            LabelLog(flight.database).add(FrameLabels(time_s, (Label(box, "car"),)))
            trail = [(time_s + step / RATE, *box) for step in range(-5 * RATE, 5 * RATE + 1, 2)]
            MachineLabels(flight.database).put(f"trail of {box}", time_s, trail)


def add_links(folder):
    """Every seventh track may be the same object as one that came 12 s later."""
    with Flight(folder) as flight:
        tracks = (examination := flight.shown_examination()).tracks()
        links = np.zeros(len(firsts := tracks["id"][: -2 * QUEUES : 7]), LINK)
        links["first"], links["second"], links["probability"] = firsts, firsts + 2 * QUEUES, 0.4
        examination.save_links(links, tracks[:0])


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
    with Review(folder) as review:  # which computes the positions
        trace_lines_and_zones(review)


def prepare(root):
    plain, mapped = (root / name for name in FLIGHTS)
    if not is_flight(plain):
        video = write_flyover(root / "720p.mp4", (1280, 720), 10, "libx264", "yuv420p")
        generate(root / "a minute", video, 1)
        generate(plain, video, 120)
        add_links(plain)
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


class StallMeter:
    def __init__(self):
        self.application, self.window = make_application(), MainWindow(session := Session())
        self.window.resize(1366, 768)
        self.window.show()
        self.window.tabs.setCurrentWidget(self.window.flights)
        while session.run.status().loading_model or not self.is_at_rest():
            time.sleep(0.01)
            self.application.processEvents()

    def is_shown(self):
        page = self.window.flights.page
        counts = self.window.flights.counts
        is_counting = counts and counts.isVisible() and counts.state.is_behind
        return page and page.flight.shot and not (page.flight.is_behind or is_counting)

    def is_at_rest(self):
        page = self.window.flights.page
        is_busy = page and (page.flight.slow_updates.due or not page.map.is_painted)
        return not (is_busy or self.window.controller.jobs.pending)

    def one_pass(self, action=lambda: None):
        started_s = time.perf_counter()
        processor_ms = thread_ms(lambda: (action(), self.application.processEvents()))
        return processor_ms, (time.perf_counter() - started_s) * 1e3

    def measure(self, name, action, times=1):
        """Does it that often, each time when the last has shown, and then lets the window rest."""
        passes, shown_ms, quiet_passes = [], [], 0
        for _ in range(times):
            started_s = time.perf_counter()
            passes.append(self.one_pass(action))
            while not self.is_shown():
                time.sleep(0.002)
                passes.append(self.one_pass())
            shown_ms.append((time.perf_counter() - started_s) * 1e3)
        while quiet_passes < 10:
            time.sleep(0.002)
            passes.append(self.one_pass())
            quiet_passes = quiet_passes + 1 if self.is_at_rest() else 0
        processor_ms, clock_ms = np.max(passes, axis=0)
        print(
            f"  {name}: longest stall {processor_ms:.0f} ms ({clock_ms:.0f} ms by the clock); "
            f"shown after a median of {np.median(shown_ms):.0f} ms"
        )


def measure_reviewing(folder):
    os.environ["SKYTALLY_HOME"] = str(folder.parent / "home")
    (folder.parent / "home" / "settings.json").unlink(missing_ok=True)
    print(folder.name)
    meter, names, answers = StallMeter(), iter("abc"), iter([True, False] * 2)
    meter.measure("open", lambda: meter.window.open_flights([folder]))
    page = meter.window.flights.page
    flight, gallery = page.flight, page.gallery
    edits = EditLog(flight.review.flight.database).read()

    def merge():
        gallery.merge()
        flight.select(int(gallery.rows[gallery.grid.current + 1]))
        gallery.merge()

    meter.measure("choose", lambda: flight.select(int(gallery.rows[5000])))
    meter.measure("confirm", lambda: gallery.decide("confirmed"), 5)
    meter.measure("dismiss", lambda: gallery.decide("dismissed"), 5)
    meter.measure("merge", merge, 3)
    meter.measure("new class", lambda: gallery.decide("confirmed", next(names)), 3)
    meter.measure("go into the track", lambda: flight.seek(flight.time_s - 3))
    meter.measure("split", lambda: gallery.split(split_from))
    meter.measure("show doubles", page.panel.range_clicked.emit)
    meter.measure("answer a double", lambda: page.doubles.answer(same=next(answers)), 4)
    meter.measure("show sightings", page.doubles.left.emit)
    meter.measure("a job's results", lambda: flight.controller.flight_changed.emit(folder))
    meter.measure("undo", flight.undo, 18)
    measure_the_counts(meter)
    meter.measure("undo", flight.undo, 3)
    measure_the_grid(meter)
    assert EditLog(flight.review.flight.database).read() == edits
    meter.window.close()


def measure_the_counts(meter):
    meter.measure(
        "open lines and zones", lambda: meter.window.flights.page.counts_requested.emit("")
    )
    page = meter.window.flights.counts
    table = page.figures.table
    meter.measure("open a count", lambda: table.opened.emit(table.rows[0].figures[0].opens))
    meter.measure("remove a crossing", lambda: press(page, "Remove  (X)"), 3)
    meter.measure("undo, with the counts", page.state.undo, 3)
    meter.measure("back to the figures", page.crossings.left.emit)
    meter.measure("start the audit", lambda: press(page, "Audit"))
    meter.measure("answer the audit", lambda: press(page, "Correct  (C)"), 3)
    meter.measure("undo, with the counts", page.state.undo, 3)
    meter.measure("back to review", page.left.emit)


def measure_the_grid(meter):
    meter.measure("open the grid", meter.window.flights.page.gallery.grid_requested.emit)
    crops = meter.window.flights.crops
    grid, scroll_bar = crops.grid, crops.grid.verticalScrollBar()

    def dismiss(positions):
        grid.choose_all(positions)
        crops.decide("dismissed")

    meter.measure("show the doubtful too", crops.doubtful.toggle)
    meter.measure("scroll", lambda: scroll_bar.setValue(scroll_bar.value() + 40_000), 5)
    meter.measure("choose all", grid.selectAll)
    meter.measure("dismiss a screenful", lambda: dismiss(grid.on_screen), 3)
    meter.measure("dismiss 1,000", lambda: dismiss(np.arange(5000, 6000)))
    meter.measure("undo in the grid", crops.undo, 4)


if __name__ == "__main__":
    (root := Path(sys.argv[1]).absolute()).mkdir(parents=True, exist_ok=True)
    prepare(root)
    if len(sys.argv) == 2:
        for name in ("library", *FLIGHTS):  # each window needs a process of its own
            subprocess.run([sys.executable, "-m", __spec__.name, root, name], check=True)
    elif sys.argv[2] == "library":
        measure_library(root)
    else:
        measure_reviewing(root / sys.argv[2])
