"""Rates and delays for the status line."""

import time
from collections import deque


class RateMeter:
    """Events a second, over the last few. One thread ticks; any may read."""

    def __init__(self, events: int) -> None:
        self._times_s: deque[float] = deque(maxlen=events)

    def tick(self) -> None:
        self._times_s.append(time.monotonic())

    def per_second(self) -> float:
        times_s = self._times_s.copy()
        if len(times_s) < 2:
            return 0.0
        usual_s = (times_s[-1] - times_s[0]) / (len(times_s) - 1)
        overdue_s = max(time.monotonic() - times_s[-1] - usual_s, 0)  # so that a stall shows
        return (len(times_s) - 1) / max(times_s[-1] - times_s[0] + overdue_s, 1e-6)
