"""Fits the default planner into Live's time.

Live searches as many frames as the computer can. If that would be too few, it shrinks them. Those
are then its glances, and the default planner says when a full search is due all the same.
"""

import math
import statistics
from collections import deque

from app.analysis.adaptive_planner import AdaptivePlanner
from app.analysis.feedback import Feedback, Horizon
from app.analysis.planning import FrameFacts
from app.registration.registrar import Registration

ROUND_S = 0.5
"""The time in which one frame of every feed should be examined. With fewer looks than this gives,
moving objects are counted again."""
_SIDES_PX = (2560, 1920, 1280)  # any smaller, and people would vanish
_LONGEST_SEARCH_S = 1.2  # for a full one; tracks would not survive a longer wait
_LEAST_TIMINGS = 3
_ROOM_TO_GROW = 0.7  # a larger scale must fit with time to spare, or the size would flicker


class RealTimePlanner:
    """Chooses the suggested scale or the largest that keeps up, by one model's recent speed."""

    def __init__(self) -> None:
        self.feed_count = 1
        self._seconds_per_pixel: deque[float] = deque(maxlen=2 * _LEAST_TIMINGS + 1)
        self._scales: dict[tuple[int, int], float] = {}
        self._planners: dict[int, AdaptivePlanner] = {}

    def record_timing(self, spent_s: float, pixel_count: float) -> None:
        self._seconds_per_pixel.append(spent_s / pixel_count)

    def scale_for(self, frame: FrameFacts, feed_id: int = 0) -> float:
        """Plans a feed's newest frame, which is then taken to be searched."""
        scale = self._keeping_up(frame)
        planner = self._planners.get(feed_id)
        if not planner or frame.time_s <= planner.searched_s:  # a file can be played again
            planner = self._planners[feed_id] = AdaptivePlanner(Feedback(Horizon()), math.inf)
        # Live does not wait for a frame's pose, so the planner goes by time alone.
        where = frame.size, Registration()
        if scale < min(frame.suggested_scale, 1) and planner.searched_s > -math.inf:
            fitting = (
                s for s in _scales_down(frame.size) if self._cost_s(frame, s) <= _LONGEST_SEARCH_S
            )
            full_scale = min(next(fitting, scale), frame.suggested_scale)
            scale = max(scale, planner.scale_for(frame.time_s, frame.time_s, *where, full_scale))
        planner.note_planned(frame.time_s, *where, scale)
        return scale

    def _cost_s(self, frame: FrameFacts, scale: float) -> float:
        return statistics.median(self._seconds_per_pixel) * math.prod(frame.size) * scale**2

    def _keeping_up(self, frame: FrameFacts) -> float:
        is_paused = frame.examined_scale > 0  # only then does a frame come a second time
        if is_paused:
            return max(frame.suggested_scale, 1.0)
        if len(self._seconds_per_pixel) < _LEAST_TIMINGS:
            return min(frame.suggested_scale, 1.0)
        round_s = self._cost_s(frame, 1) * self.feed_count
        if round_s * frame.suggested_scale**2 <= ROUND_S * _ROOM_TO_GROW:
            return frame.suggested_scale
        scales = _scales_down(frame.size)
        present = self._scales.get(frame.size, 1.0)
        fitting = (
            scale
            for scale in scales
            if round_s * scale**2 <= ROUND_S * (_ROOM_TO_GROW if scale > present else 1)
        )
        self._scales[frame.size] = next(fitting, scales[-1])
        return min(self._scales[frame.size], frame.suggested_scale)


def _scales_down(size: tuple[int, int]) -> list[float]:
    return [1.0, *(side / max(size) for side in _SIDES_PX if side < 0.9 * max(size))]
