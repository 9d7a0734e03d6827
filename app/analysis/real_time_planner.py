"""Live's planner, which shrinks large frames if the computer would otherwise examine too few."""

import statistics
from collections import deque

from app.analysis.planning import FrameFacts

ROUND_S = 0.5
"""The time in which one frame of every feed should be examined. With fewer looks than this gives,
moving objects are counted again."""
_SIDES_PX = (2560, 1920, 1280)  # any smaller, and people would vanish
_LEAST_TIMINGS = 3
_ROOM_TO_GROW = 0.7  # a larger scale must fit with time to spare, or the size would flicker


class RealTimePlanner:
    """Chooses the suggested scale or the largest that keeps up, by one model's recent speed."""

    def __init__(self) -> None:
        self.feed_count = 1
        self._seconds_per_pixel: deque[float] = deque(maxlen=2 * _LEAST_TIMINGS + 1)
        self._scales: dict[tuple[int, int], float] = {}

    def record_timing(self, spent_s: float, pixel_count: float) -> None:
        self._seconds_per_pixel.append(spent_s / pixel_count)

    def scale_for(self, frame: FrameFacts) -> float:
        is_paused = frame.examined_scale > 0  # only then does a frame come a second time
        if is_paused:
            return max(frame.suggested_scale, 1.0)
        if len(self._seconds_per_pixel) < _LEAST_TIMINGS:
            return min(frame.suggested_scale, 1.0)
        (width, height), longest = frame.size, max(frame.size)
        round_s = statistics.median(self._seconds_per_pixel) * width * height * self.feed_count
        if round_s * frame.suggested_scale**2 <= ROUND_S * _ROOM_TO_GROW:
            return frame.suggested_scale
        scales = [1.0, *(side / longest for side in _SIDES_PX if side < 0.9 * longest)]
        present = self._scales.get(frame.size, 1.0)
        fitting = (
            scale
            for scale in scales
            if round_s * scale**2 <= ROUND_S * (_ROOM_TO_GROW if scale > present else 1)
        )
        self._scales[frame.size] = next(fitting, scales[-1])
        return min(self._scales[frame.size], frame.suggested_scale)
