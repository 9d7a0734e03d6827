"""How smooth the real window is, and how soon it closes in each state. Needs Xvfb.

    python -m tests.benchmarks.window VIDEO [SCREENSHOT_FOLDER]

VIDEO is played as a file and, looped, from a local RTSP server.
"""

import itertools
import json
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.rtsp import RtspServer
from tests.support.xvfb import virtual_display


def watch(source, model, seconds, screenshot):
    """In a child: the real start-up and shut-down, with a stopwatch in the event loop."""
    from PySide6.QtCore import QTimer

    from app.cli import main
    from app.ui import application

    class Watched(application.MainWindow):
        def __init__(self, session):
            super().__init__(session)
            self.ticks, self.playing, self.run = [time.monotonic()], [], session.run
            self.timer = QTimer(self, interval=10, timeout=self.tick)
            self.timer.start()

        def tick(self):
            self.ticks.append(time.monotonic())
            status = self.run.status()
            if status.delay_s and status.examined_per_s and status.state.name == "PLAYING":
                self.playing.append(status)
            if self.ticks[-1] - self.ticks[0] < float(seconds):
                return
            self.timer.stop()
            if screenshot:
                self.grab().save(screenshot)
            gaps = [b - a for a, b in itertools.pairwise(self.ticks)]
            figures = {"longest_stall_s": max(gaps), "closed_at": time.time()}
            for name in ("shown_per_s", "examined_per_s", "delay_s") if self.playing else ():
                values = sorted(getattr(status, name) for status in self.playing)
                figures[name] = values[len(values) // 2]
            print(json.dumps(figures), flush=True)
            self.close()

    application.MainWindow = Watched
    main([source, "--model", model])


def main(video, screenshots=""):
    from detector.models.checkpoint import save_model
    from tests.support.models import tiny_model

    with (
        tempfile.TemporaryDirectory() as scratch,
        virtual_display() as env,
        RtspServer(Path(scratch)) as server,
        socket.create_server(("127.0.0.1", 0)) as silent,
    ):
        slow = Path(scratch, "yolod.safetensors")
        save_model(tiny_model(arch="yolod", width=1.0, window_px=416), slow)
        server.publish(video)
        for state, source, model, seconds in (
            ("file", video, "starter", 8),
            ("rtsp", server.address(), "starter", 15),
            ("demo", "--demo", "starter", 12),
            ("loading", "--demo", "starter", 0.7),
            ("connecting", f"rtsp://127.0.0.1:{silent.getsockname()[1]}/a", "starter", 4.5),
            ("full-size-yolod", "--demo", slow, 7),
        ):
            picture = f"{screenshots}/{state}.png" if screenshots else ""
            child = [
                sys.executable,
                "-m",
                __spec__.name,
                "watch",
                source,
                model,
                str(seconds),
                picture,
            ]
            output = subprocess.check_output(child, env=env | {"SKYTALLY_HOME": scratch})
            figures = json.loads(output)
            figures["closes_in_s"] = time.time() - figures.pop("closed_at")
            print(state, {name: round(value, 2) for name, value in figures.items()}, flush=True)


if __name__ == "__main__":
    watch(*sys.argv[2:]) if sys.argv[1] == "watch" else main(*sys.argv[1:])
