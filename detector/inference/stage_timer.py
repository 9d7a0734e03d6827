"""Measures how long each stage of detection takes, for a caller that asks."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class StageTimer:
    """The seconds spent in each stage so far, and when the current stage began."""

    def __init__(self) -> None:
        self.spent_s: defaultdict[str, float] = defaultdict(float)
        self.stage_started_s = time.perf_counter()


_running: ContextVar[StageTimer | None] = ContextVar("stage_timer", default=None)


@contextmanager
def timing_stages() -> Iterator[dict[str, float]]:
    """Yields a dictionary that fills with the seconds that this thread spends in each stage."""
    token = _running.set(timer := StageTimer())
    try:
        yield timer.spent_s
    finally:
        _running.reset(token)


def end_stage(stage: str) -> None:
    """Adds the time since the previous stage ended to this stage, if the thread is being timed."""
    if timer := _running.get():
        started_s, timer.stage_started_s = timer.stage_started_s, time.perf_counter()
        timer.spent_s[stage] += timer.stage_started_s - started_s
