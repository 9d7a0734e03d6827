"""Scores large objects again on an overview, which is the same frame at a quarter of its size.

Aerial training pictures hold few large objects, so a person close to the camera scores low. Shrunk,
they look familiar. The overview adds no box of its own, as a roof can then look like a car.
"""

import numpy as np

from detector.boxes import Detections, Mask, ious
from detector.inference.merging import SAME_CLASS_IOU, VOTING_SCORE, suppress_duplicates

OVERVIEW_SCALE = 0.25
_LARGE_PX = 64
_CONFIDENT_SCORE = 0.6


def uncertain_large_boxes(found: Detections, input_scale: float) -> Mask:
    """Returns which boxes are large, and score neither very low nor high."""
    lengths_px = (found.xyxy[:, 2:] - found.xyxy[:, :2]).max(axis=1) * input_scale
    return (
        (lengths_px >= _LARGE_PX)
        & (found.scores >= VOTING_SCORE)
        & (found.scores < _CONFIDENT_SCORE)
    )


def rescore_from_overview(found: Detections, uncertain: Mask, overview: Detections) -> Detections:
    """Gives each uncertain box the class and score of a better overview box in the same place.

    Both `found` and `overview` must be sorted best first.
    """
    class_ids, scores, rows = found.class_ids.copy(), found.scores.copy(), np.flatnonzero(uncertain)
    for other, alike in enumerate(ious(overview.xyxy, found.xyxy[rows]) >= SAME_CLASS_IOU):
        for row in rows[alike][:1]:
            if overview.scores[other] > scores[row]:
                class_ids[row], scores[row] = overview.class_ids[other], overview.scores[other]
    return suppress_duplicates(Detections(found.xyxy, class_ids, scores))
