"""Resizes pictures for the networks."""

from collections.abc import Sequence

import cv2
import numpy as np

from detector.images import Picture


def resized(picture: Picture, size: Sequence[int]) -> Picture:
    """Returns the picture at that width and height. Shrinking averages, so that nothing aliases."""
    width, height = size
    # OpenCV halves many times faster than it shrinks by any other ratio.
    while all(
        side % 2 == 0 and side >= 2 * wanted
        for side, wanted in zip(picture.shape, (height, width), strict=False)
    ):
        halved = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        picture = np.asarray(halved, np.uint8)
    if picture.shape[:2] == (height, width):
        return picture
    method = cv2.INTER_AREA if (height, width) < picture.shape[:2] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(picture, (width, height), interpolation=method), np.uint8)
