"""What the operator has chosen to see, and how many of each class that is."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.pipeline.records import View
from detector.boxes import Detections

HISTORY_S = 120.0
_SAMPLE_EVERY_S = 0.25


@dataclass(frozen=True)
class BoxFilter:
    threshold: float
    hidden: frozenset[str] = frozenset()

    def apply(self, found: Detections, classes: Sequence[str]) -> Detections:
        wanted = np.array([name not in self.hidden for name in classes], bool)
        return found[(found.scores >= self.threshold) & wanted[found.class_ids]]

    def count(self, found: Detections, classes: Sequence[str]) -> np.ndarray:
        """By class id."""
        return np.bincount(self.apply(found, classes).class_ids, minlength=len(classes))


class CountHistory:
    """Keeps the boxes rather than their counts, so that the past follows a change of filter."""

    def __init__(self) -> None:
        self.classes: tuple[str, ...] = ()
        self._feed_id: int | None = None
        self._samples: deque[tuple[float, Detections]] = deque()

    def add(self, view: View) -> None:
        if not view.classes:
            return
        time_s = view.frame.time_s
        went_back = bool(self._samples) and time_s < self._samples[-1][0]
        if (view.frame.feed_id, view.classes) != (self._feed_id, self.classes) or went_back:
            self._feed_id, self.classes = view.frame.feed_id, view.classes
            self._samples.clear()
        if len(self._samples) > 1 and self._samples[-1][0] - self._samples[-2][0] < _SAMPLE_EVERY_S:
            self._samples.pop()  # the last sample is always the newest view
        self._samples.append((time_s, view.detections))
        while time_s - self._samples[0][0] > HISTORY_S:
            self._samples.popleft()

    def series(self, box_filter: BoxFilter) -> tuple[np.ndarray, np.ndarray]:
        """Times, and a row of counts for each."""
        counts = [box_filter.count(found, self.classes) for _, found in self._samples]
        times_s = np.array([time_s for time_s, _ in self._samples])
        return times_s, np.array(counts).reshape(len(counts), len(self.classes))
