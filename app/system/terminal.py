"""Prints and runs commands for `main.py`, all on stderr, as stdout may be promised to --json."""

import subprocess
import sys
from pathlib import Path


class SetupError(Exception):
    """Skytally cannot be installed. The message gives the cause and what to do."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(*command: str | Path) -> bool:
    """Runs a command with its output showing, and says whether it succeeded."""
    return subprocess.run(command, stdout=sys.stderr, check=False).returncode == 0


def run_for_errors(*command: str | Path, variables: dict[str, str] | None = None) -> str | None:
    """Runs a command with its output showing. Returns its error output, or None on success."""
    with subprocess.Popen(
        command,
        stdout=sys.stderr,
        stderr=subprocess.PIPE,
        env=variables,
        text=True,
        errors="replace",
    ) as process:
        lines = []
        for line in process.stderr or ():
            say(line.rstrip())
            lines.append(line)
    return "".join(lines) if process.returncode else None


def succeeds_quietly(*command: str | Path) -> bool:
    quiet = subprocess.DEVNULL
    try:
        return subprocess.call(command, stdin=quiet, stdout=quiet, stderr=quiet) == 0
    except OSError:
        return False
