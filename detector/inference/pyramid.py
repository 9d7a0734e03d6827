"""Examines a picture at several scales, so that small and large objects each get one good box.

A detector for aerial pictures is at its best on objects from about 20 to 100 pixels long. Each
level of the pyramid is a third of the size of the last, so together they add an eighth to the work.
"""

import math
from collections.abc import Sequence

import numpy as np

from detector.boxes import Detections, areas, intersections
from detector.inference.merging import suppress_duplicates
from detector.verification.kinds import families_of

SCALES = (1 / 3, 1 / 2, 0.7, 1.0, 1.5)
"""The scales that a pyramid's finest level may have."""
WANTED_PX_PER_M = 30
"""At this, a person seen from straight above is about 18 pixels wide."""
_MOST_ENLARGED_PIXELS = 4.7e6  # which is 1080p at the largest scale
_LEVEL_RATIO, _RATIO_AFTER_ENLARGING = 3, 2.25
_LEAST_LEVEL_PX = 96
_LEAST_COARSE_BOX_PX = 24  # the level before sees anything smaller better
_PART_INSIDE, _PART_AREA = 0.75, 0.5


def closest_scale(size: Sequence[int]) -> float:
    """Returns the largest scale worth its time for a picture of this size. It is at least 1."""
    room = math.sqrt(_MOST_ENLARGED_PIXELS / (size[0] * size[1]))
    return max(scale for scale in SCALES if scale <= max(room, 1))


def scale_for(px_per_m: float, size: Sequence[int]) -> float:
    """Returns the smallest scale that shows a person well, or the closest if `px_per_m` is NaN."""
    closest = closest_scale(size)
    return min([closest, *(scale for scale in SCALES if scale * px_per_m >= WANTED_PX_PER_M)])


def pyramid_scales(size: Sequence[int], finest: float) -> list[float]:
    """Returns the scale of each level, from the finest down."""
    # Enlarging helps only the smallest objects, so the next level must take over the middling ones.
    scales = [finest, finest / _RATIO_AFTER_ENLARGING] if finest > 1 else [finest]
    while max(size) * scales[-1] / _LEVEL_RATIO >= _LEAST_LEVEL_PX:
        scales.append(scales[-1] / _LEVEL_RATIO)
    return scales


def merge_levels(
    levels: Sequence[Detections], scales: Sequence[float], classes: Sequence[str]
) -> Detections:
    """Joins the boxes of all levels, which are in the picture's own pixels, finest first.

    A fine level can take an arm for a person, or a bonnet for a car. Such a part yields to a surer
    box of its family that a coarser level found around it.
    """
    family_ids = np.unique(families_of(classes), return_inverse=True)[1]
    found = levels[0]
    for coarse, scale in zip(levels[1:], scales[1:], strict=True):
        lengths_px = (coarse.xyxy[:, 2:] - coarse.xyxy[:, :2]).max(axis=1) * scale
        coarse = coarse[lengths_px >= _LEAST_COARSE_BOX_PX]
        own_areas = areas(found.xyxy)[:, None]
        is_part = intersections(found.xyxy, coarse.xyxy) > _PART_INSIDE * own_areas
        is_part &= own_areas < _PART_AREA * areas(coarse.xyxy)
        is_part &= family_ids[found.class_ids, None] == family_ids[coarse.class_ids]
        is_part &= found.scores[:, None] < coarse.scores
        found = Detections.join([found[~np.any(is_part, axis=1)], coarse])
    return suppress_duplicates(found) if len(levels) > 1 else found
