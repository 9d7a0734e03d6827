"""Hands what the later stages find back to the plan stage, always after the same delay.

Frames are planned ahead of the tracker, by as many as the threads' timing allows. A planner that
went by the newest findings would therefore plan differently on every run.
"""

import bisect
import math
from collections import deque
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Horizon:
    """Says which frames are sure to have been tracked, by counting those that were planned."""

    def __init__(self, lag_frames: int = 0) -> None:
        """At most `lag_frames` are ever under way together, with the one being planned. With 0,
        all that has been found counts at once."""
        self._planned_s: deque[float] = deque(maxlen=lag_frames)

    @property
    def time_s(self) -> float:
        if len(self._planned_s) != self._planned_s.maxlen:
            return -math.inf
        return self._planned_s[0] if self._planned_s else math.inf

    def note_planned(self, time_s: float) -> None:
        self._planned_s.append(time_s)


class Feedback(Generic[Value]):
    """Values in time order. One thread may add them while the planning thread reads them."""

    def __init__(self, horizon: Horizon) -> None:
        self._horizon = horizon
        self._values: list[Value] = []
        self._times_s: list[float] = []

    def add(self, time_s: float, value: Value) -> None:
        self._values.append(value)
        self._times_s.append(time_s)

    def keep_since(self, from_s: float) -> list[Value]:
        """Returns the values after that time, and forgets the others, as a feed has no end."""
        count = bisect.bisect(self._times_s, from_s)
        del self._values[:count], self._times_s[:count]
        return self._values[: self._known_count()]

    def latest(self) -> Value | None:
        count = self._known_count()
        return self._values[count - 1] if count else None

    def _known_count(self) -> int:
        return bisect.bisect(self._times_s, self._horizon.time_s)
