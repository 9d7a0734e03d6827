"""The default planner for video, which examines what is new instead of every frame.

It searches a frame at the full scale often enough for each piece of ground to get three such looks,
and at least every few seconds. In between it glances once a second, at a smaller scale. That is
enough for whatever passes quickly, since such things are near, and so large. It also picks the
frames on which the known objects are followed. It goes by flight time and by what was found, never
by the clock, so any computer makes the same plan.
"""

import math
from typing import NamedTuple

import numpy as np

from app.analysis.feedback import Feedback
from app.analysis.planning import SKIP
from app.registration.homography import extent, overlap, sides
from app.registration.keyframe_graph import FramePose, KeyframeGraph
from app.registration.registrar import Registration
from detector.inference.pyramid import SCALES

_PIXELS_A_SECOND = 0.7e6  # for full searches while nothing calls for more: 1080p every third second
_FULL_WAITS_S = (0.5, 4.0)
_LONGEST_WAIT_S = 1.0  # so nobody who is in view for a second goes unlooked at
_SHORTEST_WAIT_S = 0.2
_TO_CONFIRM_S = 0.35  # the last search leaves this much of the flight to confirm what it finds
_GLANCE_PIXELS = 0.55e6
_NEW_GROUND_SHARE = 0.3  # so each piece of ground is in three full searches
# How far traffic may get between glances and between full searches, in the picture's shorter side.
_GLANCE_TRAVEL, _FULL_TRAVEL = 0.2, 0.5
_LONGEST_FOLLOW_WAIT_S, _FIRST_FOLLOW_WAIT_S = 0.2, 0.1
_FOLLOWED_SIZES = 1.0  # how far the fastest objects may get between followed frames
_FOLLOWED_GROUND_SHARE = 0.1
_LIVELY_PACE = 2.0  # which runners and quick traffic can seem to have in real time
_FAST_PERCENTILE = 75
_LEAST_MOVING_SCORE = 0.4
_EARLY_S = 0.005  # timestamps are rounded


class Traffic(NamedTuple):
    """How fast the quicker of the moving objects in view are. The speeds are 0 if nothing moves."""

    sizes_a_second: float = 0.0
    pixels_a_second: float = 0.0
    pace: float = 1.0
    """How many times more often than usual to look, as in a hyperlapse."""

    @classmethod
    def of(cls, expected: np.ndarray, pace: float) -> "Traffic":
        """Takes the tracker's EXPECTED records and its estimate of the pace."""
        pace = max(pace / _LIVELY_PACE, 1)
        is_clear = (expected["box"] >= 0) & (expected["mean_score"] >= _LEAST_MOVING_SCORE)
        moving = expected[is_clear & ~expected["standing"]]
        if not len(moving):
            return cls(pace=pace)
        speeds = np.linalg.norm(moving["velocity"], axis=1)
        both = speeds / extent(sides(moving["xyxy"])), speeds
        sizes_a_second, pixels_a_second = np.percentile(both, _FAST_PERCENTILE, axis=1).tolist()
        return cls(sizes_a_second, pixels_a_second, pace)


class _Planned(NamedTuple):
    time_s: float = -math.inf
    frame_pose: FramePose = FramePose()


class AdaptivePlanner:
    """Plans one pass. Its frames must come in order, and each that it follows must be noted."""

    def __init__(self, traffic: Feedback[Traffic], duration_s: float) -> None:
        self._traffic = traffic
        self._last_search_s = duration_s - _TO_CONFIRM_S
        self._graph = KeyframeGraph()
        self._followed = self._searched = _Planned()
        self._searched_at: dict[float, _Planned] = {}
        """The last search at each scale."""
        self._new_ground_a_second = 0.0

    @property
    def searched_s(self) -> float:
        return self._searched.time_s

    def follows(self, time_s: float, end_s: float) -> bool:
        """Returns whether a frame is worth registering. Only such a frame can be searched."""
        # Over one frame's step, flow can measure the speed of whatever the search has just found.
        if self._followed.time_s == self._searched.time_s or self._is_overdue(end_s):
            return True
        traffic = self._traffic.latest()
        steps_a_second = max(
            traffic.pace / _LONGEST_FOLLOW_WAIT_S if traffic else 1 / _FIRST_FOLLOW_WAIT_S,
            traffic.sizes_a_second / _FOLLOWED_SIZES if traffic else 0,
            self._new_ground_a_second / _FOLLOWED_GROUND_SHARE,
        )
        return end_s - self._followed.time_s > 1 / steps_a_second + _EARLY_S

    def scale_for(
        self,
        time_s: float,
        end_s: float,
        size: tuple[int, int],
        registration: Registration,
        full_scale: float,
    ) -> float:
        """Returns the scale to search a registered frame at: the full one, a glance's, or SKIP."""
        is_overdue = self._is_overdue(end_s)
        if not is_overdue and time_s - self._searched.time_s < _SHORTEST_WAIT_S - _EARLY_S:
            return SKIP
        traffic = self._traffic.latest() or Traffic()
        travel_a_second = traffic.pixels_a_second / min(size)
        as_close = (each for scale, each in self._searched_at.items() if scale >= full_scale)
        full = max(as_close, key=lambda each: each.time_s, default=_Planned())
        pixel_count = size[0] * size[1]
        wait_s = np.clip(pixel_count * full_scale**2 / _PIXELS_A_SECOND, *_FULL_WAITS_S)
        waited_s = time_s - full.time_s
        if (
            waited_s * traffic.pace + is_overdue * _LONGEST_WAIT_S / 2 >= wait_s - _EARLY_S
            or waited_s * travel_a_second >= _FULL_TRAVEL
            or self._new_ground(full, registration, size) >= _NEW_GROUND_SHARE
        ):
            return full_scale
        if is_overdue or (time_s - self._searched.time_s) * travel_a_second >= _GLANCE_TRAVEL:
            cheap = [scale for scale in SCALES if pixel_count * scale**2 <= _GLANCE_PIXELS]
            return min(max(cheap, default=SCALES[0]), full_scale)
        return SKIP

    def note_planned(
        self, time_s: float, size: tuple[int, int], registration: Registration, scale: float
    ) -> None:
        new_ground = self._new_ground(self._followed, registration, size)
        self._new_ground_a_second = new_ground / (time_s - self._followed.time_s)
        self._followed = _Planned(time_s, registration.frame_pose)
        if scale != SKIP:
            self._searched = self._searched_at[scale] = self._followed

    def _is_overdue(self, end_s: float) -> bool:
        """Returns whether the frame after the one that ends then would be too late to search."""
        pace = (self._traffic.latest() or Traffic()).pace
        deadline_s = self._searched.time_s + _LONGEST_WAIT_S / pace
        if self._searched.time_s + _SHORTEST_WAIT_S < self._last_search_s:
            deadline_s = min(deadline_s, self._last_search_s)
        return end_s > deadline_s + _EARLY_S

    def _new_ground(
        self, earlier: _Planned, registration: Registration, size: tuple[int, int]
    ) -> float:
        """Returns the share of a frame that an earlier one did not show. Over open water, where
        neither is registered, it is 0."""
        frame_pose, keyframe, _ = registration
        if keyframe and not self._graph.knows(keyframe.id):
            self._graph.add(keyframe)
        to_earlier = self._graph.between(frame_pose, earlier.frame_pose)
        return float(bool(keyframe)) if to_earlier is None else 1 - overlap(to_earlier, size, size)
