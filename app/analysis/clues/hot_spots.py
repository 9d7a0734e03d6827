"""Finds small patches of a thermal picture that are warmer than the ground around them.

The camera stretches each picture's contrast, so grey levels are not temperatures. A patch is
judged against its neighbourhood, and against how uneven that is.
"""

import cv2
import numpy as np

from app.analysis.clues.blobs import Reduced, ScaleAt, neighbourhood_px, strongest_peaks
from app.analysis.clues.local_contrast import ContrastTest
from detector.images import Picture

_LONGEST_PX = 1000  # thermal sensors are small, and larger video has been enlarged from one
_PEAKS = 80
_TEST = ContrastTest(radius_px=32, full_side_px=6, noise=12, clutter_share=0.15, strong=2.5)


def find_hot_spots(pixels: Picture, scale_at: ScaleAt, *, black_hot: bool = False) -> np.ndarray:
    """Returns a BLOB for each hot spot, the strongest first."""
    reduced = Reduced.of(pixels, scale_at, _LONGEST_PX)
    warmth = cv2.blur(cv2.cvtColor(reduced.pixels, cv2.COLOR_RGB2GRAY), (3, 3))
    if black_hot:
        warmth = cv2.bitwise_not(warmth)
    middle = np.array([warmth.shape[::-1]]) / 2
    side_px = neighbourhood_px(reduced.px_per_m(middle)[0], _TEST.radius_px) // 2 | 1
    # The top-hat transform leaves only what is narrower than its window.
    narrow = cv2.morphologyEx(warmth, cv2.MORPH_TOPHAT, np.ones((side_px, side_px), np.uint8))
    points = strongest_peaks(cv2.blur(narrow, (3, 3)), 5, _PEAKS, _TEST.noise)
    return _TEST.blobs(reduced, warmth, points)
