"""Starts Skytally's own command line as a child process."""

import os
import subprocess
import sys
from pathlib import Path

import app

ERROR_START = "skytally: "


def start_command(*arguments: str) -> subprocess.Popen[str]:
    """Starts a command with pipes for stdin and stderr. -P keeps a stray app.py from being run."""
    paths = [str(Path(app.__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "app", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths), "PYTHONUTF8": "1"},
        encoding="utf-8",
        errors="replace",
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
