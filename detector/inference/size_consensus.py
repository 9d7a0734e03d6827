"""Doubts a vehicle whose size does not fit those of the sure vehicles beside it.

To a detector, a bench in a close picture and a roof in a far one both look like cars. Where no
verifier may judge them, the real cars in the picture show how large a car is there.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from detector.boxes import Detections
from detector.labels.synonyms import usual_name

_LENGTHS_IN_CARS = {"car": 1.0, "truck": 1.7, "bus": 2.4}
_LEAST_WITNESS_SCORE, _MOST_WITNESSES = 0.6, 100
_WITNESS_POWER = 8  # so that one box of 0.85 outweighs a dozen of 0.6
_LIKE_ROWS = 0.25  # of the picture's height. A tilted camera's scale changes from row to row
_RATIOS, _FACTORS = (1.8, 3.0), (1.0, 0.4)
_EDGE_PX = 3


def weighed_by_size(found: Detections, classes: Sequence[str], size: Sequence[int]) -> Detections:
    """Lowers the scores of misfits among one picture's boxes, which come and go best first."""
    usual = np.array([_LENGTHS_IN_CARS.get(usual_name(name), np.nan) for name in classes])
    lengths_px = (found.xyxy[:, 2:] - found.xyxy[:, :2]).max(axis=1)
    log_scales = np.log(lengths_px / usual[found.class_ids])
    is_cut = (np.hstack([found.xyxy[:, :2], size - found.xyxy[:, 2:]]) < _EDGE_PX).any(axis=1)
    is_witness = (found.scores >= _LEAST_WITNESS_SCORE) & np.isfinite(log_scales) & ~is_cut
    witnesses = np.flatnonzero(is_witness)[:_MOST_WITNESSES]
    if not len(witnesses):
        return found
    witnesses = witnesses[np.argsort(log_scales[witnesses])]
    rows = found.xyxy[:, 1::2].mean(axis=1) / (_LIKE_ROWS * size[1])
    nearness = 1 / (1 + (rows[:, None] - rows[witnesses]) ** 2)
    weights = np.cumsum(nearness * found.scores[witnesses] ** _WITNESS_POWER, axis=1)
    medians = log_scales[witnesses][np.argmax(weights >= weights[:, -1:] / 2, axis=1)]
    excess = np.nan_to_num(log_scales - medians)
    misfit = np.where(is_cut, excess.clip(min=0), np.abs(excess))
    scores = found.scores * np.interp(misfit, np.log(_RATIOS), _FACTORS).astype(np.float32)
    return replace(found, scores=scores)[np.argsort(-scores, kind="stable")]
