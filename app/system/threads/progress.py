"""Tracks how far long work has got, and estimates how much longer it will take."""

import time
from collections import deque
from collections.abc import Callable

from detector.errors import Cancelled

_PACE_SAMPLES, _SAMPLE_EVERY_S = 60, 1.0

Notify = Callable[[str], None]
"""A function that shows a notice to the operator."""
OnProgress = Callable[[float], None]
"""A function that is told the share of some work that is done. It may raise to cancel."""


class Progress:
    """The stage and share done of one job. One thread reports; any thread may read or cancel."""

    def __init__(self, on_change: Callable[[str], None] = lambda text: None) -> None:
        self.stage = ""
        self.share = 0.0
        self.cancelled = False
        self._on_change = on_change
        self._samples: deque[tuple[float, float]] = deque(maxlen=_PACE_SAMPLES)

    def begin(self, stage: str) -> OnProgress:
        """Starts a stage and returns a function to report its share to. Both raise on cancel."""
        self.stage, self.share = stage, 0.0
        self._samples.clear()
        self._check()
        return self._report

    def __str__(self) -> str:
        parts, samples = [self.stage], self._samples.copy()
        if samples:
            parts.append(f"{self.share:.0%}")
        if len(samples) > 2 and samples[-1][1] > samples[0][1]:
            (first_s, first_share), (last_s, last_share) = samples[0], samples[-1]
            whole_stage_s = (last_s - first_s) / (last_share - first_share)
            parts.append(f"{roughly((1 - self.share) * whole_stage_s)} left")
        return ", ".join(parts)

    def _report(self, share: float) -> None:
        self.share, now_s = min(max(share, 0), 1), time.monotonic()
        if not self._samples or now_s - self._samples[-1][0] >= _SAMPLE_EVERY_S:
            self._samples.append((now_s, self.share))
        self._check()

    def _check(self) -> None:
        self._on_change(str(self))
        if self.cancelled:
            raise Cancelled


def part_of(progress: OnProgress, start: float, end: float) -> OnProgress:
    """Returns the `progress` for a step that takes the work from one share to another."""
    return lambda share: progress(start + share * (end - start))


def roughly(seconds: float) -> str:
    if seconds < 55:
        return f"about {max(round(seconds / 5), 1) * 5} s"
    return f"about {seconds / 60:.0f} min" if seconds < 5400 else f"about {seconds / 3600:.1f} h"
