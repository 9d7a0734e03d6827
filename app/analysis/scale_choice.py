"""Suggests the scale at which to examine each frame, so that a planner need only weigh its time.

Telemetry gives the ground sample distance. Where there is none, the sizes of the objects that
were just found stand in for it. Either can mislead, so every so often a frame is examined as
closely as possible, and anything small that is found there raises the scale.
"""

import math
from collections.abc import Sequence

import numpy as np

from app.analysis.feedback import Feedback, Horizon
from app.geo.resolution import usual_length_m
from app.registration.homography import sides
from detector.boxes import Detections
from detector.inference.pyramid import closest_scale, scale_for
from detector.inference.stills import still_scale
from detector.verification.calibration import SURE_DETECTOR_SCORE

# The time between close looks, and for how long what was found counts.
_TIMES_S, _SPARSE_TIMES_S = (1.0, 3.0), (12.0, 8.0)
_FIRST_SPARSE_LOOK_S = 3.0
_TINY_PX = 14
_LEAST_TINY_SHARE = 0.25  # the far end of a street is not worth more than twice the work
_FORESHORTENING = 1.5  # a box is seldom as long as its object


class ScaleChooser:
    """One thread may plan with it while another tells it what was found."""

    def __init__(self, classes: Sequence[str], horizon: Horizon, *, sparse: bool = False) -> None:
        """`sparse` is for a planner that searches few frames. Its close looks are rare, so only
        telemetry can then lower the scale below 1."""
        self._lengths_m = np.array([usual_length_m(name) for name in classes])
        self._wanted_scales: Feedback[float] = Feedback(horizon)
        self._is_sparse = sparse
        self._close_look_every_s, self._memory_s = _SPARSE_TIMES_S if sparse else _TIMES_S
        self._close_look_s = (
            _FIRST_SPARSE_LOOK_S - self._close_look_every_s if sparse else -math.inf
        )

    def suggest(
        self, time_s: float, size: tuple[int, int], still: bool = False, px_per_m: float = math.nan
    ) -> float:
        """Returns the scale for a frame. `px_per_m` is that of its farthest ground, or NaN."""
        if still:
            return still_scale(size, px_per_m)
        if self._is_close_look_due(time_s):
            return closest_scale(size)
        wanted = self._wanted_scales.keep_since(time_s - self._memory_s)
        if not math.isnan(px_per_m):
            wanted.append(min(scale_for(px_per_m, size), 1))
        elif self._is_sparse:
            wanted.append(1)
        return max(wanted, default=1.0)  # finding nothing is no reason to look less closely

    def note_planned(self, time_s: float, size: tuple[int, int], scale: float) -> None:
        if self._is_close_look_due(time_s) and scale >= closest_scale(size):
            self._close_look_s = time_s

    def note_found(self, time_s: float, size: tuple[int, int], found: Detections) -> None:
        """Takes each searched frame's boxes, in order."""
        found = found[found.scores >= SURE_DETECTOR_SCORE]
        if not len(found):
            return
        lengths_px = sides(found.xyxy).max(axis=1)
        if np.mean(lengths_px < _TINY_PX) >= _LEAST_TINY_SHARE:
            wanted_scale = closest_scale(size)
        else:
            px_per_m = _FORESHORTENING * lengths_px / self._lengths_m[found.class_ids]
            wanted_scale = min(scale_for(float(px_per_m.min()), size), 1)
        self._wanted_scales.add(time_s, wanted_scale)

    def _is_close_look_due(self, time_s: float) -> bool:
        return not 0 <= time_s - self._close_look_s < self._close_look_every_s
