"""A real X display for the real program."""

import contextlib
import os
import subprocess

from tests.support.tools import require_program


@contextlib.contextmanager
def virtual_display(size="1366x768"):
    """Yields the environment for programs that should use it."""
    # Without -noreset it restarts as each xdotool leaves, and turns away a program just then.
    command = [require_program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(
        [*command, "-screen", "0", f"{size}x24"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            display = f":{server.stdout.readline().strip()}"
            yield os.environ | {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb"}
        finally:
            server.terminate()
