"""Converts between flight time, in which videos play, and the time that truly passed.

The two differ only in a flight with slow motion or a hyperlapse. Both begin at the flight's start.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

Times = TypeVar("Times", float, np.ndarray)


class Retiming(NamedTuple):
    """A stretch of flight time that does not play at its true speed."""

    start_s: float
    duration_s: float
    rate: float
    """The true seconds in each of its own: 0.25 in slow motion, or 6 in a hyperlapse."""


def to_true_s(retimings: Sequence[Retiming], time_s: Times) -> Times:
    true_s = time_s
    for start_s, duration_s, rate in retimings:
        true_s = true_s + (rate - 1) * np.clip(time_s - start_s, 0, duration_s)
    return true_s


def to_flight_s(retimings: Sequence[Retiming], true_s: Times) -> Times:
    inverses = [
        Retiming(to_true_s(retimings, start_s), duration_s * rate, 1 / rate)
        for start_s, duration_s, rate in retimings
    ]
    return to_true_s(inverses, true_s)
