"""Shrinks large live frames on a computer that would otherwise examine too few of them."""

import statistics
from collections import deque

import cv2
import numpy as np

from detector.boxes import Detections
from detector.images import Picture

ROUND_S = 0.5
"""For all feeds together. With fewer looks than this gives, moving objects are counted again."""
_SIDES_PX = (2560, 1920, 1280)  # any smaller, and people would vanish
_SAMPLES = 3
_ROOM_TO_GROW = 0.7


class FrameScaler:
    """For one model."""

    def __init__(self) -> None:
        self._costs_s: deque[float] = deque(maxlen=2 * _SAMPLES + 1)  # a pixel
        self._scales: dict[tuple[int, ...], float] = {}

    def note(self, spent_s: float, pixel_count: int) -> None:
        self._costs_s.append(spent_s / pixel_count)

    def scale_for(self, shape: tuple[int, ...], feeds: int) -> float:
        if len(self._costs_s) < _SAMPLES:
            return 1.0
        whole_s = statistics.median(self._costs_s) * shape[0] * shape[1] * feeds
        scales = [1.0, *(side / max(shape) for side in _SIDES_PX if side < 0.9 * max(shape))]
        present = self._scales.get(shape, 1.0)
        fitting = (
            scale
            for scale in scales
            if whole_s * scale**2 <= ROUND_S * (_ROOM_TO_GROW if scale > present else 1)
        )
        self._scales[shape] = next(fitting, scales[-1])
        return self._scales[shape]


def shrunk(pixels: Picture, scale: float) -> Picture:
    if scale == 1:
        return pixels
    size = [max(round(side * scale), 1) for side in pixels.shape[1::-1]]
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)


def enlarged(found: Detections, small: Picture, whole: Picture) -> Detections:
    back = np.tile(np.divide(whole.shape[1::-1], small.shape[1::-1], dtype=np.float32), 2)
    return Detections(found.xyxy * back, found.class_ids, found.scores)
