"""Defines the records that carry boxes, as float32 `x1 y1 x2 y2` in upright source pixels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

EVERY_CLASS = -1
"""The class id of an ignored region that applies to all classes."""


@dataclass(frozen=True)
class Detections:
    """The boxes that a model predicts in one picture, each with a class and a score."""

    xyxy: Floats
    class_ids: Ints
    scores: Floats

    @classmethod
    def empty(cls) -> Detections:
        return cls(np.zeros((0, 4), np.float32), np.zeros(0, np.int64), np.zeros(0, np.float32))

    @classmethod
    def join(cls, parts: Sequence[Detections]) -> Detections:
        return cls(
            np.concatenate([part.xyxy for part in parts]),
            np.concatenate([part.class_ids for part in parts]),
            np.concatenate([part.scores for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, which: Mask | Ints) -> Detections:
        return Detections(self.xyxy[which], self.class_ids[which], self.scores[which])


@dataclass(frozen=True)
class Labels:
    """The boxes that are known to be in one picture. A prediction is never one of these."""

    xyxy: Floats
    class_ids: Ints

    @classmethod
    def of(cls, rows: Sequence[tuple[Sequence[float], int]] = ()) -> Labels:
        """Builds labels from pairs of a box and a class id."""
        return cls(
            np.array([box for box, _ in rows], np.float32).reshape(-1, 4),
            np.array([class_id for _, class_id in rows], np.int64),
        )

    @classmethod
    def join(cls, parts: Sequence[Labels]) -> Labels:
        return cls(
            np.concatenate([part.xyxy for part in parts]),
            np.concatenate([part.class_ids for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.class_ids)

    def __getitem__(self, which: Mask | Ints) -> Labels:
        return Labels(self.xyxy[which], self.class_ids[which])


def areas(xyxy: Floats) -> Floats:
    sides = (xyxy[..., 2:] - xyxy[..., :2]).clip(min=0)
    return sides[..., 0] * sides[..., 1]


def clipped(xyxy: Floats, window: Sequence[float]) -> Floats:
    """Returns the boxes cut down to a window, which is given as left, top, right and bottom."""
    left, top, right, bottom = window
    return xyxy.clip([left, top, left, top], [right, bottom, right, bottom]).astype(np.float32)


def intersections(a: Floats, b: Floats) -> Floats:
    """Returns the shared area of every pair of boxes, as a len(a) x len(b) matrix."""
    corners = [np.maximum(a[:, None, :2], b[:, :2]), np.minimum(a[:, None, 2:], b[:, 2:])]
    return areas(np.concatenate(corners, axis=-1))


def ious(a: Floats, b: Floats) -> Floats:
    """Returns the intersection over union of every pair of boxes, as a len(a) x len(b) matrix."""
    shared = intersections(a, b)
    return np.divide(shared, np.maximum(areas(a)[:, None] + areas(b) - shared, 1e-9))


def points_inside(xyxy: np.ndarray, points: np.ndarray) -> tuple[Ints, Ints]:
    """Returns the indices of a box and of a point for each point that lies inside a box.

    It sweeps along x, which for thousands of small boxes is many times faster than comparing all
    with all.
    """
    order = np.argsort(points[:, 0], kind="stable")
    starts, ends = np.searchsorted(points[order, 0], xyxy[:, ::2].T)
    boxes = np.repeat(np.arange(len(xyxy)), ends - starts)
    rows = order[np.arange(len(boxes)) + (ends - np.cumsum(ends - starts))[boxes]]
    y = points[rows, 1]
    inside = (y > xyxy[boxes, 1]) & (y < xyxy[boxes, 3])
    return boxes[inside], rows[inside]
