"""Moves points and boxes between two pictures of the same flat ground, by a 3x3 homography."""

import numpy as np
from numpy.typing import ArrayLike


def project(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """By one homography, or by one for each point. What falls behind the camera is NaN."""
    moved = (homography[..., :2] * points[..., None, :]).sum(axis=-1) + homography[..., 2]
    return moved[..., :2] / np.where(moved[..., 2:] > 1e-9, moved[..., 2:], np.nan)


def magnification(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """By how much lengths grow around each point."""
    depth = (homography[..., 2, :2] * points).sum(axis=-1) + homography[..., 2, 2]
    return np.sqrt(np.abs(np.linalg.det(homography)) / np.maximum(np.abs(depth), 1e-9) ** 3)


def move_boxes(homography: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    """A box keeps its shape, since the hull of its turned corners would grow with every move."""
    middles = centres(xyxy)
    half = sides(xyxy) / 2 * magnification(homography, middles)[..., None]
    moved = project(homography, middles)
    return np.concatenate([moved - half, moved + half], axis=-1)


def centres(xyxy: np.ndarray) -> np.ndarray:
    return (xyxy[..., :2] + xyxy[..., 2:]) / 2


def sides(xyxy: np.ndarray) -> np.ndarray:
    return xyxy[..., 2:] - xyxy[..., :2]


def extent(widths_and_heights: np.ndarray) -> np.ndarray:
    """One length for a box, in which its distances and speeds are measured."""
    return np.sqrt(np.maximum(widths_and_heights[..., 0] * widths_and_heights[..., 1], 1))


def within(points: np.ndarray, size: ArrayLike, margin: float | np.ndarray = 0) -> np.ndarray:
    return np.all((points >= margin) & (points <= np.subtract(size, margin)), axis=-1)
