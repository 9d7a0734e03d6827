"""Remembers what was in view over the last minutes of a feed, for the plot of counts."""

from collections import deque

import numpy as np

from app.live.records import View
from app.tracking.box_filter import BoxFilter
from detector.boxes import Detections

HISTORY_S = 120.0
_SAMPLE_EVERY_S = 0.25


class CountHistory:
    """Keeps the boxes rather than their counts, so that the past follows a change of filter."""

    def __init__(self) -> None:
        self.classes: tuple[str, ...] = ()
        self._samples: deque[tuple[float, Detections]] = deque()

    def add(self, view: View) -> None:
        if not view.classes:
            return
        time_s = view.frame.time_s
        went_back = bool(self._samples) and time_s < self._samples[-1][0]
        if view.classes != self.classes or went_back:
            self.classes = view.classes
            self._samples.clear()
        if len(self._samples) > 1 and self._samples[-1][0] - self._samples[-2][0] < _SAMPLE_EVERY_S:
            self._samples.pop()  # the last sample is always the newest view
        self._samples.append((time_s, view.detections))
        while time_s - self._samples[0][0] > HISTORY_S:
            self._samples.popleft()

    def series(self, box_filter: BoxFilter) -> tuple[np.ndarray, np.ndarray]:
        """Returns the sample times, and a row of counts by class for each."""
        counts = [box_filter.count(found, self.classes) for _, found in self._samples]
        times_s = np.array([time_s for time_s, _ in self._samples])
        return times_s, np.array(counts).reshape(len(counts), len(self.classes))
