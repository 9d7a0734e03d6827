"""Measures the live delay for `bench`, through the real receiver, detector, recorder and window."""

import itertools
import socket
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from app.home.model_library import find_model
from app.home.secrets import new_key
from app.live.feeds.sources import receiver_source
from app.live.meters import Delays
from app.live.records import Frame
from app.simulation.publisher import RATE, Publisher, SentTelemetry, benchmark_pictures, write_loop
from app.system.memory import release_large_blocks
from app.system.threads.progress import Notify
from app.ui.application import make_application
from app.ui.main_window import MainWindow
from app.ui.session import Session
from detector.errors import UserError

_WARM_UP_S = 4.0
_OUTAGES_S = (0.4, 1.5, 0.9, 3.5, 2.1)
_GIVE_UP_S = 10.0
_MEMORY_EVERY_S = 3.0


def measure_live(
    minutes: float,
    drops: int,
    video: Path | None,
    model: str | None,
    device: str,
    threshold: float | None,
    say: Notify,
) -> dict[str, Any]:
    find_model(model)
    release_large_blocks()  # as the real window does
    application = QApplication.instance() or make_application()
    with tempfile.TemporaryDirectory() as scratch:
        say("Preparing the video")
        write_loop(loop := Path(scratch, "loop.mp4"), benchmark_pictures(video))
        session = Session(model, device, threshold)
        session.notice.connect(say)
        window = MainWindow(session)
        window.live.alerts.sound.setChecked(False)
        try:
            window.show()
            _wait(lambda: not session.run.status().loading_model, 600)
            if not (loaded := session.run.status().model):
                raise UserError("No model could be loaded, so there is nothing to measure.")
            with socket.create_server(("127.0.0.1", 0)) as probe:
                port, key = probe.getsockname()[1], new_key()
            session.play(receiver_source("127.0.0.1", port, key), lambda: Path(scratch, "flight"))
            _wait(lambda: False, 0.5)
            telemetry = None if video else SentTelemetry("sei")  # which also brings up the map
            with Publisher(loop, f"rtmp://127.0.0.1:{port}/live/{key}", telemetry) as publisher:
                stopwatch = _Stopwatch(window, publisher)
                figures = stopwatch.watch(minutes, say) | {"drops": stopwatch.drop(drops, say)}
            platform = application.property("platformName")
            setting = {"model": loaded.path.stem, "device": session.run.status().device}
            return setting | {"display": platform} | figures
        finally:
            window.quit()


class _Stopwatch:
    def __init__(self, window: MainWindow, publisher: Publisher) -> None:
        (tile,) = window.live.grid.tiles
        self._channel, self._publisher = tile.channel, publisher
        self._delays: list[Delays] = []
        self._first_undamaged_s = 0.0
        tile.painted.connect(self._painted)

    def watch(self, minutes: float, say: Notify) -> dict[str, Any]:
        _wait(lambda: self._channel.frames, 30)
        _wait(lambda: False, _WARM_UP_S)
        whole, parts = Delays(), []
        examined, started_s = self._channel.frames_examined, time.monotonic()
        while (left_s := started_s + 60 * minutes - time.monotonic()) > 0.5:
            self._delays, before = [whole, part := Delays()], self._channel.frames_examined
            memory_mb = _median_memory_mb(min(left_s, 60))
            if not self._channel.recorder or not part:
                raise UserError("The feed or its recording stopped, so the figures would mislead.")
            examined_now = self._channel.frames_examined - before
            parts.append({"delay_ms": part.summary(), "memory_mb": memory_mb})
            say(f"Minute {len(parts)}: {len(part)} shown, {examined_now} examined, {parts[-1]}")
        self._delays, elapsed_s = [], time.monotonic() - started_s
        return {
            "shown_fps": round(len(whole) / elapsed_s, 1),
            "examined_fps": round((self._channel.frames_examined - examined) / elapsed_s, 1),
            "delay_ms": whole.summary(),
            "first_minute": parts[0],
            "last_minute": parts[-1],
        }

    def drop(self, count: int, say: Notify) -> dict[str, Any]:
        """Cuts the link `count` times, and times how soon an undamaged picture is shown again."""
        publisher, times_s = self._publisher, []
        for number, outage_s in zip(range(count), itertools.cycle(_OUTAGES_S)):
            say(f"Drop {number + 1} of {count}")
            publisher.drop(outage_s, silently=number % 2 == 1)
            _wait(lambda: False, outage_s)
            self._first_undamaged_s = 0
            if _wait(lambda: self._first_undamaged_s and publisher.first_keyframe_s, _GIVE_UP_S):
                times_s.append(self._first_undamaged_s - publisher.first_keyframe_s)
            _wait(lambda: False, 0.5)
        slowest_s = round(max(times_s), 2) if times_s else None
        return {"made": count, "recovered": len(times_s), "slowest_s": slowest_s}

    def _painted(self, frame: Frame) -> None:
        now_s = time.monotonic()
        if not (frame.damaged or self._first_undamaged_s):
            self._first_undamaged_s = now_s
        for delays in self._delays:
            sent_s = self._publisher.sent_s(round(frame.time_s * RATE))
            delays.add(now_s - min(sent_s, frame.arrived_s))


def _median_memory_mb(wait_s: float) -> int:
    """Waits, and measures memory meanwhile. One reading would depend on the frames under way."""
    readings, deadline_s = list[float](), time.monotonic() + wait_s
    while not readings or time.monotonic() < deadline_s:
        _wait(lambda: False, min(deadline_s - time.monotonic(), _MEMORY_EVERY_S))
        readings.append(own_memory_mb())
    return round(statistics.median(readings))


def own_memory_mb() -> float:
    """Returns the memory of this process that no file backs. Resident memory would mislead, since
    the system takes back the libraries' idle pages whenever it likes."""
    process = psutil.Process()
    memory = process.memory_info()
    if sys.platform == "linux":
        own = memory.rss - memory.shared
    elif sys.platform == "win32":
        own = memory.private
    else:
        own = process.memory_full_info().uss
    return own / 1e6


def _wait(condition: Callable[[], object], most_s: float) -> bool:
    loop, timer, deadline_s = QEventLoop(), QTimer(), time.monotonic() + most_s

    def poll() -> None:
        if condition() or time.monotonic() > deadline_s:
            loop.quit()

    timer.timeout.connect(poll)
    timer.start(50)
    loop.exec()
    timer.stop()
    return bool(condition())
