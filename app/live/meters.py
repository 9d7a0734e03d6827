"""Measures rates and delays for the status line."""

import bisect
import itertools
import time
from collections import Counter, deque


class RateMeter:
    """Measures events a second, over the last few events. One thread ticks; any may read."""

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


class Delays:
    """A histogram of delays in whole milliseconds, so that a day of them takes little room."""

    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()

    def __len__(self) -> int:
        return self._counts.total()

    def add(self, delay_s: float) -> None:
        self._counts[round(delay_s * 1000)] += 1

    def summary(self) -> dict[str, int | None]:
        values = sorted(self._counts)
        below = list(itertools.accumulate(self._counts[value] for value in values))
        return {
            name: values[bisect.bisect_left(below, share * below[-1])] if values else None
            for name, share in (("median", 0.5), ("p95", 0.95))
        }
