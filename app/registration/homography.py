"""Moves points and boxes between two pictures of the same flat ground, by a 3x3 homography."""

import numpy as np
from numpy.typing import ArrayLike

_GRID = (np.mgrid[:8, :8].reshape(2, -1).T + 0.5) / 8


def project(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Maps points by one homography, or by one each. A point behind the camera becomes NaN."""
    x, y = points[..., :1], points[..., 1:]
    moved = homography[..., 0] * x + homography[..., 1] * y + homography[..., 2]
    return moved[..., :2] / np.where(moved[..., 2:] > 1e-9, moved[..., 2:], np.nan)


def translation(shift: np.ndarray) -> np.ndarray:
    return np.array([[1, 0, shift[0]], [0, 1, shift[1]], [0, 0, 1]], float)


def magnification(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Returns the factor by which the homography stretches lengths around each point."""
    x, y, last_row = points[..., 0], points[..., 1], homography[..., 2, :]
    depth = last_row[..., 0] * x + last_row[..., 1] * y + last_row[..., 2]
    # Written out, the determinant takes a tenth of np.linalg.det's time on a matrix for each box.
    (a, b, c), (d, e, f), (g, h, i) = np.moveaxis(homography, (-2, -1), (0, 1))
    determinant = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
    return np.sqrt(np.abs(determinant) / np.maximum(np.abs(depth), 1e-9) ** 3)


def move_boxes(homography: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    """Moves and scales boxes but keeps their shape, since a turned box's hull would only grow."""
    middles = centres(xyxy)
    half = sides(xyxy) / 2 * magnification(homography, middles)[..., None]
    moved = project(homography, middles)
    return np.concatenate([moved - half, moved + half], axis=-1)


def overlap(homography: np.ndarray, size: ArrayLike, other_size: ArrayLike) -> float:
    """Returns the share of a picture that the homography takes into another."""
    return float(within(project(homography, np.multiply(_GRID, size)), other_size).mean())


def centres(xyxy: np.ndarray) -> np.ndarray:
    return (xyxy[..., :2] + xyxy[..., 2:]) / 2


def sides(xyxy: np.ndarray) -> np.ndarray:
    return xyxy[..., 2:] - xyxy[..., :2]


def extent(widths_and_heights: np.ndarray) -> np.ndarray:
    """Returns the square root of each box's area: the unit of its distances and speeds."""
    return np.sqrt(np.maximum(widths_and_heights[..., 0] * widths_and_heights[..., 1], 1))


def within(points: np.ndarray, size: ArrayLike, margin: float | np.ndarray = 0) -> np.ndarray:
    return np.all((points >= margin) & (points <= np.subtract(size, margin)), axis=-1)


def holds_centre(xyxy: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Returns whether a box, or each of several, holds the centre of another."""
    centre = centres(other)
    return np.all((xyxy[..., :2] <= centre) & (centre <= xyxy[..., 2:]), axis=-1)
