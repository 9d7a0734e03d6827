"""How far live alerts are from the truth, with each kind of telemetry, over loopback links.

    python -m tests.benchmarks.live_positions [CASE...]   # about 25 s each, with the real detector
    python -m tests.benchmarks.live_positions --delays    # whether the radius holds, with no video
    python -m tests.benchmarks.live_positions --hour      # memory and time, with no video

The simulated telemetry is exact, so the first measures Skytally's own error and no sensor's.
"""

import contextlib
import math
import os
import sys
import tempfile
import time
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import psutil

from app.export.tak import send_spot
from app.flight.review.review import Review
from app.home.settings import TakServer
from app.live.alerts import Watch
from app.live.channel import Listeners
from app.live.feeds.sources import source_from
from app.live.meters import Delays
from app.live.positions.receivers import SEI
from app.live.run import LiveRun
from app.simulation.flight import Camera, SimulatedFlight
from app.simulation.publisher import LOOP_S, RATE, Publisher, SentTelemetry, write_loop
from app.tracking.box_filter import BoxFilter
from tests.support.live_telemetry import (
    PaperFlight,
    actor_under,
    free_udp_port,
    listening_source,
    metres_off,
    true_point_m,
    udp_listener,
)
from tests.support.routes import search_route
from tests.support.rtsp import RtspServer
from tests.support.waiting import wait_until

# Each has its kind of telemetry, and how far the video is behind MAVLink.
CASES = {
    "sei-rtmp": ("sei", 0),
    "klv-udp": ("klv", 0),
    "klv-rtsp": ("klv", 0),
    "mavlink-0.3": ("mavlink", 0.3),
    "mavlink-2.0": ("mavlink", 2.0),
}
SCENE = SimulatedFlight(size=(960, 540), route=search_route)
WATCHED_S = LOOP_S - 1.5


def small(pixels):
    return cv2.resize(pixels, (96, 54), interpolation=cv2.INTER_AREA).astype(np.int16)


class Watcher:
    """Notes each alert's first position, and which frame of the video raised it."""

    def __init__(self, scratch):
        self.scratch, self.video, self.thumbnails = scratch, scratch / "loop.mp4", []
        write_loop(self.video, self._pictures(), SCENE.size)
        self.run = LiveRun(Listeners(self._on_view, print, self._on_alert), "starter-fast", "cpu")
        wait_until(lambda: not self.run.status().loading_model)

    def watch(self, name):
        self.alerts, self.first, self.delays = {}, {}, Delays()
        kind, delay_s = CASES[name]
        source, address = listening_source(kind)
        with contextlib.ExitStack() as stack:
            if name.endswith("rtsp"):
                address = f"udp://127.0.0.1:{free_udp_port()}"
                paths = {"live": {"source": address.replace("udp", "udp+mpegts")}}
                source = source_from(stack.enter_context(RtspServer(self.scratch, paths)).address())
            channel = self.run.open(source, lambda: self.scratch / name)
            threshold = self.run.status().model.card.threshold
            channel.counting.watch = Watch(BoxFilter(threshold), frozenset({"person", "car"}))
            port = source.mavlink_at and source.mavlink_at.port
            sent = SentTelemetry(kind, search_route, port, delay_s)
            publisher = stack.enter_context(Publisher(self.video, address, sent))
            started_s = wait_until(lambda: publisher.first_keyframe_s)
            while time.monotonic() < started_s + WATCHED_S:
                self.first = {a: a.position for a in list(self.alerts) if a.position} | self.first
                time.sleep(0.05)
            self.run.stop_feed(channel)
            wait_until(lambda: channel.is_saved)
        self._report(name, channel)

    def _pictures(self):
        for number in range(LOOP_S * RATE):
            self.thumbnails.append(small(pixels := SCENE.frame_at(number / RATE).pixels))
            yield pixels

    def _on_view(self):
        for view in filter(None, (channel.take_view() for channel in list(self.run.channels))):
            self.delays.add(time.monotonic() - view.frame.arrived_s)

    def _on_alert(self, alert):
        self.alerts[alert] = small(alert.running_count.latest[0].frame.pixels)

    def _report(self, name, channel):
        off_m, radii_m, unreal = {"first": [], "last": [], "stored": [], "TAK": []}, [], 0
        held, thumbnails = 0, np.array(self.thumbnails)
        with Review(self.scratch / name) as review, udp_listener() as tak:
            for alert, thumbnail in self.alerts.items():
                seen_s = np.abs(thumbnails - thumbnail).mean(axis=(1, 2, 3)).argmin() / RATE
                actor = actor_under(SCENE.frame_at(seen_s), alert.anchor.xyxy)
                unreal += actor is None
                if actor is None or not alert.position:
                    continue

                def distance_m(lat, lon, after_s, actor=actor, seen_s=seen_s):
                    return metres_off(lat, lon, true_point_m(SCENE, actor, seen_s + after_s))

                first, last = self.first.get(alert, alert.position), alert.position
                for which, each in ("first", first), ("last", last):
                    after_s = each.time_s - alert.view.time_s
                    off_m[which].append(distance_m(each.lat, each.lon, after_s))
                    held += off_m[which][-1] <= (each.error_m or math.inf)
                radii_m.append((first.error_m, last.error_m))
                server = TakServer(f"udp://127.0.0.1:{tak.getsockname()[1]}")
                send_spot(alert.spot(simulated=True), server)
                point = ElementTree.fromstring(tak.recv(65536)).find("point").attrib
                off_m["TAK"].append(distance_m(float(point["lat"]), float(point["lon"]), after_s))
                row = review.row_at(alert.anchor)
                if not SCENE.actors[actor].speed_m_s and row >= 0 and (at := review.position(row)):
                    off_m["stored"].append(distance_m(at.lat, at.lon, 0))
        print(
            f"{name}: {len(self.alerts)} alerts, {unreal} of nothing, {len(radii_m)} located; "
            f"{held} of {2 * len(radii_m)} radii held, median first and last "
            f"{np.median(radii_m, axis=0).round(1)} m; {channel.frames} frames, "
            f"{channel.frames_examined} examined, shown after {self.delays.summary()} ms"
        )
        for which, each in off_m.items():
            within = f"{sum(m < 3 for m in each)} of {len(each)} within 3 m"
            print(f"  {which:6} median {np.median(each):.1f} m, worst {max(each):.1f} m, {within}")
        if delay := channel.locator.situation.delay:
            print(f"  delay {delay.offset_s:.2f} s, give or take {delay.doubt_s:.2f}")


def links(names):
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SKYTALLY_HOME"] = scratch
        watcher = Watcher(Path(scratch))
        for name in names:
            watcher.watch(name)
        watcher.run.close(10)


def stopping_route(time_s):
    """Ten seconds at 5 m/s, and ten of hovering."""
    laps, into_s = divmod(time_s, 20)
    return Camera(50 * laps + 5 * min(into_s, 10), 50, 1.0, 96)


def delays():
    routes = {
        "turning": search_route,
        "stopping": stopping_route,
        "straight": lambda time_s: Camera(5 * time_s, 50, 1.0, 96),
    }
    for name, route in routes.items():
        for seed, delay_s in enumerate((0.17, 0.93, 2.64), 100):
            flight, held = PaperFlight(route, delay_s=delay_s, noise=1, seed=seed), []
            flight.fly(3)
            for _ in range(20):
                flight.fly(2.1)
                position, off_m = flight.locate()
                held.append(off_m <= position.error_m)
            delay = flight.locator.situation.delay
            print(
                f"{name}, {delay_s} s late: taken as {delay.offset_s:.1f} ± {delay.doubt_s:.1f} s, "
                f"{sum(held)} of {len(held)} radii held, the last {position.error_m} m"
            )


def hour():
    def spiral(time_s):
        """At 5 m/s, always over new ground, and leaving a gap between its turns."""
        turn = math.sqrt(1 + time_s * 2 * 5 / 16)
        return Camera(16 * turn * math.cos(turn), 16 * turn * math.sin(turn), turn + math.pi, 96)

    flight = PaperFlight(spiral, SEI, noise=1)
    for minutes in range(10, 70, 10):
        started_s = time.process_time()
        flight.fly(600)
        share, chart = (time.process_time() - started_s) / 600, flight.locator.situation.chart
        print(
            f"{minutes} min: {psutil.Process().memory_info().rss / 1e6:.0f} MB, {share:.1%} of a "
            f"core, {sum(map(len, chart.examined_m))} corners on the map",
            flush=True,
        )


if __name__ == "__main__":
    if sys.argv[1:] == ["--delays"]:
        delays()
    elif sys.argv[1:] == ["--hour"]:
        hour()
    else:
        links(sys.argv[1:] or CASES)
