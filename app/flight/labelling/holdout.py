"""Splits a flight's footage into parts to train on and held-out parts to judge the result on."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from app.flight.store.flight import Flight
from app.video.files import SAME_TIME_S

Part = Literal["learnt", "held out", "between"]

_HELD_OUT_SHARES = ((0.30, 0.42), (0.76, 0.88))
_GAP_SHARE, _LONGEST_GAP_S = 0.03, 3.0


class HoldoutSplit:
    """A flight's split. It is fixed, so that no earlier model has seen the held-out parts."""

    def __init__(self, flight: Flight, also_learnt_s: Sequence[float] = ()) -> None:
        """`also_learnt_s` are the times of single frames to learn from wherever they lie."""
        self._flight, self._also_learnt_s = flight, np.array(also_learnt_s)
        self._starts_s, ends_s = np.array(flight.recorded).T
        self._before_s = np.append(0, np.cumsum(ends_s - self._starts_s))  # footage before each
        self._gap = min(_GAP_SHARE, _LONGEST_GAP_S / self._before_s[-1])

    def part_at(self, time_s: float) -> Part:
        """Returns the part that a time is in. "between" is a margin, which neither side uses."""
        if (np.abs(self._also_learnt_s - time_s) <= SAME_TIME_S).any():
            return "learnt"
        index = max(int(np.searchsorted(self._starts_s, time_s + 1e-6)) - 1, 0)
        inside_s = time_s - self._starts_s[index] + self._flight.segment_at(time_s).frame_s / 2
        share = (self._before_s[index] + inside_s) / self._before_s[-1]
        outside = min(max(start - share, share - end) for start, end in _HELD_OUT_SHARES)
        return "held out" if outside <= 0 else "between" if outside < self._gap else "learnt"

    def spread(self, count: int) -> list[float]:
        """Returns `count` times at even steps through the footage, or fewer if stills are fewer."""
        positions_s = (np.arange(count) + 0.5) / count * self._before_s[-1]
        indices = np.searchsorted(self._before_s, positions_s) - 1
        times_s = (self._starts_s[indices] + positions_s - self._before_s[indices]).tolist()
        placed = [(time_s, self._flight.segment_at(time_s)) for time_s in times_s]
        return list(dict.fromkeys(each.start_s if each.still else t for t, each in placed))
