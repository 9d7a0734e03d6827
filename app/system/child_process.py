"""Starts Skytally's own command line as another process."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import app

ERROR_START = "skytally: "


def start_command(*arguments: str) -> subprocess.Popen[str]:
    """Starts a command with pipes for stdin and stderr."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    return _start(arguments, **pipes)


def start_again(*arguments: str) -> None:
    """Starts a Skytally that outlives this one."""
    _start(arguments)


def _start(arguments: tuple[str, ...], **streams: Any) -> subprocess.Popen[str]:
    """-P keeps a stray app.py from being run."""
    paths = [str(Path(app.__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "app", *arguments],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths), "PYTHONUTF8": "1"},
        encoding="utf-8",
        errors="replace",
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        **streams,
    )
