"""Reviewing long flights and heavy video, in the real widgets but off screen.

python -m tests.benchmarks.flights FOLDER

It generates its flights in FOLDER, and keeps them for the next run. Memory is read on Linux only.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

os.environ["QT_QPA_PLATFORM"] = "offscreen"

import av
import msgspec
import numpy as np

from app.counting.lines_and_zones import LineOrZone
from app.flight.counts.counts import trace_lines_and_zones
from app.flight.review.review import Review
from app.flight.store.database import is_flight
from app.flight.store.edits import Anchor, EditLog, Verdict
from app.flight.store.examination import BOX, ExaminedFrame, Findings
from app.flight.store.flight import Flight
from app.flight.store.pictures import crop_of
from app.flight.store.records import encode
from app.operations.flights import make_proxies
from app.registration.keyframe_graph import FramePose, Keyframe
from app.simulation.flight import SimulatedFlight
from app.system.threads.progress import Progress
from app.tracking.tracks import TRACK
from app.ui.application import make_application
from app.ui.main_window import MainWindow
from app.ui.session import Session
from tests.support.flights import make_flight, true_detections

RATE, QUEUES, LIFE = 30, 19, 180  # 19 boxes a frame, each object in view for 6 s


def write_flyover(path, size, seconds, codec, pix_fmt):
    scene = SimulatedFlight(size=size)
    options = {"preset": "ultrafast", "g": "30"}
    if codec == "libx265":
        options["x265-params"] = "log-level=none"
    with av.open(str(path), "w", "mp4") as output:
        stream = output.add_stream(codec, RATE, options, width=size[0], height=size[1])
        stream.codec_context.pix_fmt = pix_fmt
        stream.codec_context.bit_rate = 12 * size[0] * size[1]  # 100 Mbit/s at 4K
        for number in range(seconds * RATE):
            frame = av.VideoFrame.from_ndarray(scene.frame_at(number / RATE).pixels, "rgb24")
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return path


def generate(folder, video, minutes):
    """The ten-second video again and again, with a new place every 2 s and a verdict every 6."""
    make_flight(folder, [video])
    crop = crop_of(SimulatedFlight().frame_at(0).pixels, np.array([400.0, 300, 450, 330]))
    with Flight(folder) as flight, flight.examining(true_detections([]).method) as examination:
        copies = [
            msgspec.structs.replace(flight.segments[0], start_s=10.0 * i)
            for i in range(6 * minutes)
        ]
        with flight.database.transaction():
            flight.database.put("segments", [(each.start_s, encode(each)) for each in copies])
        for lap in range(minutes * 60 * RATE // LIFE):
            findings, boxes = Findings(tracks=np.zeros(QUEUES, TRACK)), np.zeros(QUEUES, BOX)
            boxes["track"], boxes["class_id"] = (
                lap * QUEUES + np.arange(QUEUES) + 1,
                np.arange(QUEUES) % 4,
            )
            boxes["score"] = np.linspace(0.15, 0.95, QUEUES)
            for number in range(lap * LIFE, (lap + 1) * LIFE):
                time_s, place = round(number / RATE, 6), number // 60
                boxes["xyxy"] = np.outer(np.arange(QUEUES), (0, 36, 0, 36)) + np.array(
                    (0, 9, 50, 35)
                )
                boxes["xyxy"][:, ::2] += number % LIFE * 6.5
                if number % 60 == 0:
                    links = {
                        other: np.eye(3) for other in (place - 1, place // 2) if 0 <= other < place
                    }
                    findings.keyframes.append(
                        (time_s, Keyframe(place, (1280, 720), links), bytes(40_000))
                    )
                end_s = round((number + 1) / RATE, 6)
                findings.frames.append(
                    ExaminedFrame(
                        time_s, end_s, number + 1, (1280, 720), FramePose(place), boxes.copy()
                    )
                )
            tracks = findings.tracks
            tracks["id"] = tracks["sighting"] = boxes["track"]
            tracks["class_id"], tracks["score"], tracks["votes"] = (
                boxes["class_id"],
                boxes["score"],
                1,
            )
            tracks["first_s"], tracks["best_xyxy"] = findings.frames[0].time_s, boxes["xyxy"]
            tracks["last_s"] = tracks["best_s"] = time_s
            findings.crops = dict.fromkeys(boxes["track"].tolist(), crop)
            examination.save(findings)
            anchor = Anchor(time_s, tuple(boxes["xyxy"][9].tolist()), "car")
            EditLog(flight.database).add(Verdict(anchor, "confirmed"), crop)
        EditLog(flight.database).add(LineOrZone("line", 0, ((640, 0), (640, 720))))
        examination.finish()


class Window:
    def __init__(self, folder):
        self.application, self.window = make_application(), MainWindow(session := Session())
        self.window.resize(1366, 768)
        self.window.show()
        self.wait(lambda: not session.run.status().loading_model)
        self.before_mb, started_s = resident_mb(), time.process_time()
        self.window.open_flights([folder])
        self.wait(lambda: self.window.flights.page)
        self.flight = self.window.flights.page.flight
        self.wait(lambda: self.flight.shot)
        self.window.grab()
        self.open_s = time.process_time() - started_s
        self.wait(lambda: not self.window.controller.jobs.pending)

    def wait(self, condition):
        while not condition():
            time.sleep(0.001)
            self.application.processEvents()

    def seek_ms(self, time_s, ready=lambda shot: True):
        last, started_s = self.flight.shot, time.perf_counter()
        self.flight.seek(time_s)
        self.wait(lambda: self.flight.shot is not last and ready(self.flight.shot))
        self.application.processEvents()
        return (time.perf_counter() - started_s) * 1e3


def resident_mb():
    statm = Path("/proc/self/statm")
    return (
        int(statm.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
        if statm.exists()
        else np.nan
    )


def spread(values_ms):
    return f"median {np.median(values_ms):.1f} ms, worst {max(values_ms):.1f} ms"


def milliseconds(action):
    started_s = time.perf_counter()
    action()
    return (time.perf_counter() - started_s) * 1e3


def measure_long(folder):
    shown, rng = Window(folder), np.random.default_rng(0)
    review = shown.flight.review
    times_s = rng.integers(review.flight.duration_s * RATE, size=1000) / RATE
    fetches = [milliseconds(lambda t=t: review.overlay(review.frame_near(t))) for t in times_s]
    seeks = [shown.seek_ms(time_s) for time_s in times_s[:100]]
    gained_mb = resident_mb() - shown.before_mb
    boxes, sightings = review.examination.totals()[1], len(review.sightings.records)
    print(f"{folder.name}: {boxes} boxes, {sightings} sightings")
    print(f"  open to the first picture: {shown.open_s:.2f} s of processor time")
    print(f"  a frame's boxes and lines: {spread(fetches)}")
    print(f"  seek to picture: {spread(seeks)}")
    print(f"  memory gained by opening, counting at a line and 100 seeks: {gained_mb:.0f} MB")
    with Review(folder) as other:
        other.flight.database.rows("DELETE FROM traces")
        started_s = time.thread_time()
        trace_lines_and_zones(other)
        print(f"  counting at a line: {time.thread_time() - started_s:.1f} s of processor time")
        other.flight.database.rows("DELETE FROM traces")  # so that the next run counts too
    shown.window.close()


def measure_heavy(folder):
    shown, times_s = Window(folder), np.random.default_rng(0).uniform(0, 4, 40)
    quick = [shown.seek_ms(time_s) for time_s in times_s]
    full = [shown.seek_ms(time_s, lambda shot: not shot.from_proxy) for time_s in times_s[:8]]
    print(f"{folder.name}: a picture in {spread(quick)}; the full one in {spread(full)}")
    shown.window.close()


def main(root):
    root.mkdir(parents=True, exist_ok=True)
    os.environ["SKYTALLY_HOME"] = str(root / "home")
    if not is_flight(root / "4K with a made proxy"):
        video = write_flyover(root / "720p.mp4", (1280, 720), 10, "libx264", "yuv420p")
        for minutes in (6, 60):
            generate(root / f"{minutes} minutes", video, minutes)
        heavy = write_flyover(root / "DJI_0001.MP4", (3840, 2160), 4, "libx265", "yuv420p10le")
        write_flyover(root / "DJI_0001.LRF", (1280, 720), 4, "libx264", "yuv420p")
        make_flight(root / "4K with an LRF", [heavy])
        os.link(heavy, root / "alone.mp4")
        folder = make_flight(root / "4K with a made proxy", [root / "alone.mp4"])
        print(f"A proxy of 4 s: {milliseconds(lambda: make_proxies(folder, Progress())):.0f} ms")
    for name in ("6 minutes", "60 minutes", "4K with an LRF", "4K with a made proxy"):
        (root / "home" / "settings.json").unlink(missing_ok=True)
        subprocess.run([sys.executable, "-m", __spec__.name, root, name], check=True)


if __name__ == "__main__":
    if len(sys.argv) == 2:
        main(Path(sys.argv[1]).absolute())
    else:
        (measure_heavy if "4K" in sys.argv[2] else measure_long)(Path(*sys.argv[1:]))
