"""Remembers a value that a sender does not repeat in every packet."""

import math
from typing import Generic, TypeVar

_T = TypeVar("_T")
UNCHANGED_S = 30.0
"""A sender that reports only changes still repeats each value this often (MISB ST 0107)."""


class Held(Generic[_T]):
    """A value that lasts for a while after it was heard, and then gives way to `unknown`."""

    def __init__(self, unknown: _T, lasts_s: float = UNCHANGED_S) -> None:
        self._value = self._unknown = unknown
        self._lasts_s, self.heard_s = lasts_s, -math.inf

    def set(self, value: _T, time_s: float) -> None:
        self._value, self.heard_s = value, time_s

    def at(self, time_s: float) -> _T:
        # Time can step back a little with reordered frames, or far when a clock restarts.
        return self._value if abs(time_s - self.heard_s) <= self._lasts_s else self._unknown
