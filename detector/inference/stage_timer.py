"""A stopwatch that the stages of detection press as they end, for whoever asks to time them."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class StageTimer:
    def __init__(self) -> None:
        self.spent_s: defaultdict[str, float] = defaultdict(float)
        self.pressed_s = time.perf_counter()


_running: ContextVar[StageTimer | None] = ContextVar("laps", default=None)


@contextmanager
def timing() -> Iterator[dict[str, float]]:
    """Fills with the seconds that this thread spends in each stage."""
    token = _running.set(laps := StageTimer())
    try:
        yield laps.spent_s
    finally:
        _running.reset(token)


def lap(stage: str) -> None:
    """The time since the last lap was spent in this stage."""
    if laps := _running.get():
        started_s, laps.pressed_s = laps.pressed_s, time.perf_counter()
        laps.spent_s[stage] += laps.pressed_s - started_s
