"""Prints results on stdout, and everything else on stderr."""

import json
import sys
import time

_PROGRESS_EVERY_S = 5.0


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    print(json.dumps(value))


class ProgressLines:
    """Prints a line of progress every few seconds, and drops the others."""

    def __init__(self, every_s: float = _PROGRESS_EVERY_S) -> None:
        self._every_s, self._said_at_s = every_s, -every_s

    def __call__(self, message: str) -> None:
        if time.monotonic() - self._said_at_s >= self._every_s:
            self._said_at_s = time.monotonic()
            say(message)
