"""The whole program, in a process of its own on an X display."""

import socket
import subprocess
import sys

import pytest

from tests.support.tools import ROOT, require_program
from tests.support.waiting import wait_until
from tests.support.xvfb import virtual_display

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs X11")


@pytest.mark.parametrize("state", ["demo", "connecting"])
def test_the_window_opens_and_quits_cleanly(state, home):
    xdotool = require_program("xdotool")
    with virtual_display() as env, socket.create_server(("127.0.0.1", 0)) as silent:
        source = "--demo" if state == "demo" else f"rtsp://127.0.0.1:{silent.getsockname()[1]}/a"
        command = [sys.executable, ROOT / "main.py", source]
        with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as app:

            def x(*words):
                return subprocess.run([xdotool, *words], env=env, capture_output=True).stdout

            def quit_by_keyboard():
                x("windowfocus", window, "key", "ctrl+q")
                return app.poll() is not None

            try:
                window = wait_until(lambda: x("search", "--onlyvisible", "--name", "^Skytally$"))
                wait_until(quit_by_keyboard)
            finally:
                app.kill()
            assert app.returncode == 0 and "Traceback" not in app.stderr.read()
            assert not (home / "logs").exists() and (home / "layout.json").exists()
