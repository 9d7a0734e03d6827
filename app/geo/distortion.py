"""Applies and removes lens distortion, in the Brown-Conrady model that OpenCV uses.

Points are complex, in focal lengths from the picture's centre. Each has its own LENS record, which
is why this is not left to OpenCV, whose functions take one lens for all their points.
"""

import numpy as np

_NEWTON_STEPS = 8


def distorted(lenses: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Returns where the lens puts the points of a pinhole camera. Far outside the picture the model
    folds back into it, so points there are NaN."""
    bent = points * _radial_scale(lenses, np.abs(points) ** 2) + _tangential_shift(lenses, points)
    return np.where(np.abs(points) <= lenses["lens_reach"], bent + lenses["lens_centre"], np.nan)


def undistorted(lenses: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Returns where a pinhole camera would have had the points."""
    if np.isinf(lenses["lens_reach"]).all():
        return points
    found = seen = points - lenses["lens_centre"]
    for _ in range(_NEWTON_STEPS):
        wanted, radii = seen - _tangential_shift(lenses, found), np.abs(found)
        squares = radii**2
        slopes = 1 + squares * (
            3 * lenses["k1"] + squares * (5 * lenses["k2"] + squares * 7 * lenses["k3"])
        )
        misses = radii * _radial_scale(lenses, squares) - np.abs(wanted)
        radii = np.clip(radii - misses / np.maximum(slopes, 0.01), 0, lenses["lens_reach"])
        found = radii * np.exp(1j * np.angle(wanted))
    return found


def _radial_scale(lenses: np.ndarray, squares: np.ndarray) -> np.ndarray:
    return 1 + squares * (lenses["k1"] + squares * (lenses["k2"] + squares * lenses["k3"]))


def _tangential_shift(lenses: np.ndarray, points: np.ndarray) -> np.ndarray:
    tangential = lenses["tangential"]
    return 2 * tangential * np.abs(points) ** 2 + tangential.conj() * points**2
