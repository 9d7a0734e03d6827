"""Filters boxes by the threshold and classes that the operator has chosen to see and count."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detector.boxes import Detections, Mask

LOWEST_SCORE = 0.2
"""Results reach down to this, so that the threshold can change without examining again. Going to
0.1 would bring several times the boxes, nearly all on empty ground, and tracks would stray."""


@dataclass(frozen=True)
class BoxFilter:
    threshold: float
    hidden: frozenset[str] = frozenset()

    def passes(self, scores: np.ndarray, class_ids: np.ndarray, classes: Sequence[str]) -> Mask:
        wanted = np.array([name not in self.hidden for name in classes], bool)
        return (scores >= self.threshold) & wanted[class_ids]

    def apply(self, found: Detections, classes: Sequence[str]) -> Detections:
        return found[self.passes(found.scores, found.class_ids, classes)]

    def count(self, found: Detections, classes: Sequence[str]) -> np.ndarray:
        """Returns how many boxes pass, for each class id."""
        return np.bincount(self.apply(found, classes).class_ids, minlength=len(classes))
