"""Cuts small square patches out of a frame, at any angle and scale."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from app.registration.homography import magnification, translation
from detector.images import Picture

_TO_OPENCV = translation(np.array([-0.5, -0.5]))  # which counts from the middles of pixels
_LEAST_LEVEL_PX = 32
_BLUR_STRIDE, _SMOOTHINGS_PX, _LEAST_BLUR_PX = 16, (1.0, 3.0), 0.5
_BLACK_LEVEL = 12.0  # keeps the noise in dark pixels from growing under a logarithm


class Patch(NamedTuple):
    pixels: np.ndarray
    valid: np.ndarray
    """Marks the pixels that lie within the frame."""


class Pyramid:
    """A frame and its halvings, so that a coarse patch is cut quickly and does not alias."""

    def __init__(self, pixels: Picture) -> None:
        self.pixels, self.size = pixels, pixels.shape[1::-1]
        self._levels: list[np.ndarray] = [pixels]

    def cut(self, to_frame: np.ndarray, side_px: int) -> Patch:
        """Returns the square that a homography maps into the frame."""
        step_px = float(magnification(to_frame, np.full(2, side_px / 2)))
        level = self._level(round(np.log2(max(step_px, 1))))
        pixels = self._warp(level, to_frame, side_px, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE)
        whole = np.ones((1, 1), np.uint8)
        valid = self._warp(whole, to_frame, side_px, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
        return Patch(pixels, valid > 0)

    @cached_property
    def blur_px(self) -> float:
        """The standard deviation of the blur on its sharpest edges, across or down."""
        across, down = self.pixels[::_BLUR_STRIDE, :, 1], self.pixels[:, ::_BLUR_STRIDE, 1].T
        return max(_blur_along_rows(across), _blur_along_rows(down))

    def _level(self, halvings: int) -> np.ndarray:
        levels = self._levels
        while len(levels) <= halvings and min(levels[-1].shape[:2]) >= 2 * _LEAST_LEVEL_PX:
            height, width = levels[-1].shape[:2]
            half = cv2.resize(levels[-1], (width // 2, height // 2), interpolation=cv2.INTER_AREA)
            levels.append(half)
        return levels[min(halvings, len(levels) - 1)]

    def _warp(
        self, level: np.ndarray, to_frame: np.ndarray, side_px: int, sampling: int, border: int
    ) -> np.ndarray:
        to_level = np.diag([*np.divide(level.shape[1::-1], self.size), 1]) @ to_frame
        warp = _TO_OPENCV @ to_level @ np.linalg.inv(_TO_OPENCV)
        flags = sampling | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(level, warp, (side_px,) * 2, flags=flags, borderMode=border)


def _blur_along_rows(rows: np.ndarray) -> float:
    """An edge with a blur of b has a slope of 1 / hypot(b, s) after smoothing by s. So two
    smoothings give b, whatever the edge's contrast."""
    values = np.ascontiguousarray(rows, np.float32)
    fine, coarse = (
        np.quantile(np.abs(np.diff(cv2.GaussianBlur(values, (0, 1), each))), 0.998) + 0.01
        for each in _SMOOTHINGS_PX
    )
    ratio = max((fine / coarse) ** 2, 1.01)
    variance = (_SMOOTHINGS_PX[1] ** 2 - ratio * _SMOOTHINGS_PX[0] ** 2) / (ratio - 1)
    return float(np.sqrt(max(variance, _LEAST_BLUR_PX**2)))


def square_around(middle: np.ndarray, step: complex, side_px: int) -> np.ndarray:
    """Returns the homography to a frame from a patch that is centred on a point of it. `step` is
    the way from one pixel of the patch to the next on its right."""
    turn = np.array([[step.real, -step.imag, 0], [step.imag, step.real, 0], [0, 0, 1]])
    return translation(middle) @ turn @ translation(np.full(2, -side_px / 2))


def logarithm(pixels: np.ndarray) -> np.ndarray:
    """Returns values in which other light only adds a constant, as a shadow does."""
    return np.log(pixels.astype(np.float32) + _BLACK_LEVEL)
