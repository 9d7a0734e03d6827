"""Finds where a track stood still, so that the wandering of its box is not taken for movement.

A parked car's box jitters, slides as the frame's edge passes over it, and can hop to the next bay
for a frame. Near a line or a zone's edge, each of those looks like a crossing.
"""

import itertools
import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

# Distances are in lengths of the object. A box that the frame's edge cuts slides by up to a half.
_REACH = 0.75
_STANDING_SPREAD = 0.25  # root mean square; steady movement through the whole reach gives 0.43
_STANDING_S = 1.0
_MOST_STRAY_BOXES = 2


@dataclass
class _Cluster:
    """Consecutive stays of one track around one point, which is a complex number."""

    rows: list[int] = field(default_factory=list)
    boxes: int = 0
    centre: complex = 0
    scatter: float = 0
    """The sum of the boxes' squared distances from the centre."""
    length: float = 0

    def reaches(self, other: "_Cluster") -> bool:
        return abs(other.centre - self.centre) <= _REACH * max(self.length, other.length)

    def absorb(self, other: "_Cluster") -> None:
        offset, share = other.centre - self.centre, other.boxes / (self.boxes + other.boxes)
        self.scatter += other.scatter + abs(offset) ** 2 * self.boxes * share
        self.centre += offset * share
        self.rows += other.rows
        self.boxes += other.boxes
        self.length = max(self.length, other.length)

    @property
    def is_tight(self) -> bool:
        return math.sqrt(self.scatter / self.boxes) <= _STANDING_SPREAD * self.length


def merge_standing(stays: np.ndarray) -> np.ndarray:
    """Replaces each run of stays in which a track stood still with one stay, marked `standing`,
    on the side where most of its boxes were."""
    stays = stays[np.lexsort((stays["first_s"], stays["track"]))]
    centres = (stays["mean_xy"] @ (1, 1j)).tolist()
    measures = stays[["boxes", "scatter", "length"]].tolist()
    singles = [
        _Cluster([row], boxes, centres[row], scatter, length)
        for row, (boxes, scatter, length) in enumerate(measures)
    ]
    tracks, kept = stays["track"].tolist(), np.ones(len(stays), bool)
    for _, own in itertools.groupby(singles, lambda single: tracks[single.rows[0]]):
        clusters = _clustered(list(own))
        for cluster in clusters:
            first, last = cluster.rows[0], cluster.rows[-1]
            if cluster.is_tight and (
                len(clusters) == 1 or stays["last_s"][last] - stays["first_s"][first] >= _STANDING_S
            ):
                _make_standing(stays, cluster)
                kept[first + 1 : last + 1] = False
    return stays[kept]


def _clustered(singles: list[_Cluster]) -> list[_Cluster]:
    """Clusters one track's stays, in order of time. A box or two that stray and return are
    dropped."""
    clusters: list[_Cluster] = []
    for single in singles:
        if clusters and clusters[-1].reaches(single):
            clusters[-1].absorb(single)
        elif (
            len(clusters) > 1
            and clusters[-1].boxes <= _MOST_STRAY_BOXES < clusters[-2].boxes
            and clusters[-2].reaches(single)
        ):
            clusters.pop()
            clusters[-1].absorb(single)
        else:
            clusters.append(single)
    return clusters


def _make_standing(stays: np.ndarray, cluster: _Cluster) -> None:
    """Rewrites the cluster's first stay to stand for all of them."""
    members, merged = stays[cluster.rows], stays[cluster.rows[0]]
    boxes_by_side: Counter[int] = Counter()
    for side, boxes in members[["side", "boxes"]].tolist():
        boxes_by_side[side] += boxes
    merged["side"], merged["standing"] = boxes_by_side.most_common(1)[0][0], True
    merged["depth"], merged["last_s"] = members["depth"].sum(), members["last_s"][-1]
    merged["boxes"], merged["scatter"] = cluster.boxes, cluster.scatter
    merged["length"], merged["to_xy"] = cluster.length, members["mean_xy"][-1]
    for name in ("first_xy", "mean_xy", "last_xy"):
        merged[name] = cluster.centre.real, cluster.centre.imag
