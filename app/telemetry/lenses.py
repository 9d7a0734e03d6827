"""Converts the ways in which cameras describe a lens to its 35 mm equivalent focal length."""

import math

import numpy as np
from numpy.typing import ArrayLike

_DIAGONAL_35MM = 43.27
_WIDEST_SENSOR = 1.55  # a wider picture is a crop of a 4:3 sensor that keeps its width


def units_per_35mm(sizes: ArrayLike) -> np.ndarray:
    """Returns the focal length that is equivalent to 1 mm, for pictures of those widths and
    heights. It is in their unit, such as pixels."""
    longer, shorter = np.max(sizes, axis=-1), np.min(sizes, axis=-1)
    diagonal = np.where(longer > _WIDEST_SENSOR * shorter, 1.25 * longer, np.hypot(longer, shorter))
    return diagonal / _DIAGONAL_35MM


def focal_35mm_of_sensor(width: float, height: float, focal_length: float) -> float:
    """Takes the part of the sensor in use and the focal length, all in one unit."""
    return focal_length / float(units_per_35mm((width, height))) if width > 0 else math.nan


def focal_35mm_of_view(across_deg: float, down_deg: float) -> float:
    """Takes the field of view. Only the horizontal one has to be known."""
    width, height = (
        2 * math.tan(math.radians(each) / 2) if 0 < each < 180 else 0
        for each in (across_deg, down_deg)
    )
    return focal_35mm_of_sensor(width, height, 1)
