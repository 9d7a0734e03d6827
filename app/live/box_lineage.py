"""Relates the newest boxes of a feed to those of the last few results.

A result reaches the picture before it has been counted. Until it has, each of its boxes takes the
class and the verdict of the box that it continues, so that nothing flickers meanwhile.
"""

import numpy as np
from scipy.spatial import KDTree

from app.live.records import Ancestors, Result
from app.registration.homography import centres, extent, sides
from app.tracking.association import greedy_match

_KEPT_RESULTS = 30


class BoxLineage:
    def __init__(self) -> None:
        self._newest: Result | None = None
        self._ancestors: list[Ancestors] = []

    def add(self, result: Result, carried: np.ndarray | None) -> None:
        """Adds the newest result. `carried` is where the last one's centres lie in its frame."""
        last, self._newest = self._newest, result
        earlier = []
        if last and last.method == result.method:  # another model's boxes start afresh
            before = centres(last.detections.xyxy) if carried is None else carried
            parents = _nearest(result.detections.xyxy, before)
            earlier = [
                Ancestors(found, np.append(indices, -1)[parents])
                for found, indices in self._ancestors[-_KEPT_RESULTS:]
            ]
        own = Ancestors(result.detections, np.arange(len(result.detections)))
        self._ancestors = [*earlier, own]

    def ancestors_of(self, indices: np.ndarray) -> tuple[Ancestors, ...]:
        """Returns the earlier boxes that these of the newest continue, oldest result first."""
        return tuple(Ancestors(found, own[indices]) for found, own in self._ancestors)


def _nearest(xyxy: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Returns for each box the point within its own size of it, or -1. No point is used twice."""
    parents = np.full(len(xyxy), -1)
    known = np.flatnonzero(np.isfinite(points).all(axis=1))
    if len(known) and len(xyxy):
        distances, nearest = KDTree(points[known]).query(centres(xyxy))
        near = np.flatnonzero(distances < extent(sides(xyxy)))
        boxes, paired = greedy_match(near, known[nearest[near]], distances[near])
        parents[boxes] = paired
    return parents
