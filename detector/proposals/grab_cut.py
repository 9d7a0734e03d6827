"""Boxes the object at a point, by separating it from its surroundings with GrabCut."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from detector.boxes import Floats, ious
from detector.images import Picture

LENGTHS_PX = (14, 22, 34, 52, 80, 125, 190, 290)
"""The lengths that are tried for an object of unknown size."""
_PATCH_PX = 48
_PATCH_IN_LENGTHS = 2.0
_ROUNDS = 2
_LEAST_CONTRAST = 6.0  # in Lab units, across the outline
_RADII = np.hypot(*(np.indices((_PATCH_PX, _PATCH_PX)) - (_PATCH_PX - 1) / 2)) / (_PATCH_PX / 2)
_SEEDS = np.select(
    [_RADII < 0.22, _RADII < 0.6, _RADII < 0.9], [cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_PR_BGD]
).astype(np.uint8)
_SQUARE = np.ones((3, 3), np.uint8)


class _Cut(NamedTuple):
    xyxy: Floats
    contrast: float
    distinctness: float
    """The Bhattacharyya distance between its colours and those around it."""


def box_at(
    picture: Picture, point: np.ndarray, lengths_px: Sequence[float] = LENGTHS_PX
) -> Floats | None:
    """Returns the box of the object at a point, or None if nothing stands out there.

    It cuts at each length. The best cut has a clear outline and colours of its own, and other
    lengths agree with it.
    """
    cuts = [cut for length_px in lengths_px if (cut := _cut(picture, point, length_px))]
    if not cuts:
        return None
    boxes, contrasts, distinctness = map(np.array, zip(*cuts, strict=True))
    agreement = (ious(boxes, boxes) ** 2).sum(axis=1)
    best = boxes[np.argmax(agreement * contrasts * np.exp(1.5 * distinctness))]
    return np.asarray(best.clip(0, picture.shape[1::-1] * 2), np.float32)


def _cut(picture: Picture, point: np.ndarray, length_px: float) -> _Cut | None:
    span_px = round(_PATCH_IN_LENGTHS * length_px)
    piece = cv2.getRectSubPix(picture, (span_px, span_px), (np.asarray(point) - 0.5).tolist())
    patch = cv2.resize(piece, (_PATCH_PX, _PATCH_PX), interpolation=cv2.INTER_AREA)
    patch, labels = cv2.cvtColor(patch, cv2.COLOR_RGB2Lab), _SEEDS.copy()
    cv2.setRNGSeed(0)  # GrabCut begins with k-means
    models = np.zeros((1, 65)), np.zeros((1, 65))
    cv2.grabCut(patch, labels, (0, 0, 0, 0), *models, _ROUNDS, cv2.GC_INIT_WITH_MASK)
    # Opening cuts the thin bridges to road markings and neighbours.
    _, parts = cv2.connectedComponents(cv2.morphologyEx(labels % 2, cv2.MORPH_OPEN, _SQUARE))
    mask = parts == parts[_PATCH_PX // 2, _PATCH_PX // 2]
    if not 0.3 < _RADII[mask].max() < 0.88:  # only the seed is left, or the object is larger
        return None
    steps = np.linalg.norm(cv2.morphologyEx(patch, cv2.MORPH_GRADIENT, _SQUARE), axis=2)
    outline = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_GRADIENT, _SQUARE) > 0
    if (contrast := float(np.percentile(steps[outline], 25))) < _LEAST_CONTRAST:
        return None
    points = np.argwhere(mask)[:, ::-1]
    corners = np.array([points.min(axis=0), points.max(axis=0) + 1]) / _PATCH_PX - 0.5
    own, others = (
        cv2.calcHist([patch], [0, 1, 2], part.astype(np.uint8), (8, 20, 20), (0, 256) * 3)
        for part in (mask, ~mask)
    )
    distinctness = cv2.compareHist(own, others, cv2.HISTCMP_BHATTACHARYYA)
    xyxy = (point + corners * span_px).ravel().astype(np.float32)
    return _Cut(xyxy, contrast, distinctness)
