"""Measures the ground scale of stills whose tags give a GPS fix but no height or angles.

From straight above, the picture shifts by the distance flown. A tilted camera's pictures change
shape instead, and a swinging one's shifts disagree, so neither gets a scale this way.
"""

import math
from collections import deque
from collections.abc import Mapping

import cv2
import numpy as np

from app.registration.homography import project, within
from app.telemetry.wgs84 import apart_m

_LEAST_BASELINE_M = 10.0
_MOST_DISTORTION, _MOST_RESCALING = 0.02, 1.2  # the first is a share of the longer side
_PAIRS_KEPT, _LEAST_PAIRS, _MOST_SPREAD = 16, 6, 1.6


class Baselines:
    """Takes a survey's stills in order."""

    def __init__(self) -> None:
        self._poses: dict[int, np.ndarray] = {}
        self._ratios = deque[float](maxlen=_PAIRS_KEPT)

    def px_per_m(
        self,
        keyframe_id: int,
        size: tuple[int, int],
        pose: np.ndarray,
        overlapping: Mapping[int, np.ndarray],
    ) -> float:
        """Returns a low estimate of a still's scale, or NaN. `pose` is its POSE, and `overlapping`
        holds the homography to it from each earlier still that shares ground with it."""
        self._poses[keyframe_id] = pose
        known = [other for other in overlapping if other in self._poses]
        shifts_px = {other: _shift_px(overlapping[other], size) for other in known}
        for other, shift_px in shifts_px.items():
            baseline_m = abs(complex(apart_m(pose, self._poses[other])))
            if baseline_m >= _LEAST_BASELINE_M and not math.isnan(shift_px):
                self._ratios.append(shift_px / baseline_m)
        # The last stills' scale holds for this one only if it looks like one of them.
        if all(map(math.isnan, shifts_px.values())):
            self._ratios.clear()
        if len(self._ratios) < _LEAST_PAIRS:
            return math.nan
        low, high = np.percentile(self._ratios, (25, 75))
        return float(low) if high < _MOST_SPREAD * low else math.nan


def _shift_px(homography: np.ndarray, size: tuple[int, int]) -> float:
    """Returns how far a picture's middle moves, or NaN if it does more than shift and turn."""
    points = np.mgrid[0:1:7j, 0:1:7j].reshape(2, -1).T * size
    moved = project(homography, points)
    shared = within(moved, size)
    if shared.sum() < len(points) / 4:
        return math.nan
    rigid, _ = cv2.estimateAffinePartial2D(points[shared], moved[shared], method=cv2.LMEDS)
    rigid = np.vstack([rigid, (0, 0, 1)])
    distortion_px = np.linalg.norm(project(rigid, points[shared]) - moved[shared], axis=1).max()
    rescaling = abs(math.log(math.hypot(*rigid[0, :2])))
    if distortion_px > _MOST_DISTORTION * max(size) or rescaling > math.log(_MOST_RESCALING):
        return math.nan
    middle = np.divide(size, 2)
    return float(np.linalg.norm(project(rigid, middle) - middle))
