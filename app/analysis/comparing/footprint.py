"""Finds the turned rectangle that an object fills within its box.

The box of a car that stands at an angle also holds parts of its neighbours, which may have stayed
when it did not.
"""

from typing import NamedTuple

import cv2
import numpy as np

from app.analysis.comparing.patches import Pyramid, logarithm, square_around
from app.registration.homography import centres, project, sides

_SIDE_PX, _BOX_PX = 64, 48
_AXES = np.exp(1j * np.radians(np.arange(0, 180, 6)))[:, None]
_WIDTHS = np.array([0.22, 0.3, 0.38, 0.46, 0.56, 0.7, 1.0])  # in lengths
_USUAL_WIDTH, _WIDTH_SPREAD, _MISFIT_SPREAD = 0.45, 0.7, 0.12
_ALONG_SIDE = np.linspace(-0.4, 0.4, 13)
_INSETS = np.array([0.84, 0.92, 1.0])[:, None]
_ALONG_REACH, _ACROSS_REACH = 0.5, 0.3  # in lengths; neighbouring bays are 0.55 apart
_ACROSS_REACH_WIDTHS, _RESIZE_REACH = 0.6, np.log(2.5)
_ROUNDING = 0.25  # in widths: what round corners take from the box of an object at 45 degrees


class Footprint(NamedTuple):
    middle: np.ndarray
    along: complex
    """The way from one of its ends to the other, in pixels."""
    width: float
    """As a share of its length."""

    @classmethod
    def of(cls, frame: Pyramid, xyxy: np.ndarray) -> "Footprint":
        """Tries rectangles that fill the box, and takes the one whose sides lie most on edges."""
        step_px = max(float(sides(xyxy).max()), 1) / _BOX_PX
        patch = frame.cut(square_around(centres(xyxy), complex(step_px), _SIDE_PX), _SIDE_PX)
        spans = _spans(_AXES, _WIDTHS)
        log_ratios = np.log(np.maximum(sides(xyxy), 1) / step_px / spans)
        lengths = np.exp(log_ratios.mean(axis=-1))
        misfits = (np.diff(log_ratios)[..., 0] / _MISFIT_SPREAD) ** 2
        misfits += (np.log(_WIDTHS / _USUAL_WIDTH) / _WIDTH_SPREAD) ** 2
        merits = np.log(_edges_along_sides(patch.pixels, lengths) + 1e-3) - misfits / 6
        axis, width = np.unravel_index(merits.argmax(), merits.shape)
        along = complex(_AXES[axis, 0] * lengths[axis, width] * step_px)
        return cls(centres(xyxy), along, float(_WIDTHS[width]))

    def box_in(self, homography: np.ndarray) -> np.ndarray:
        """Returns the box that it would have in another frame."""
        tips = np.array([self.along, 1j * self.along * self.width]) / 2
        offsets = np.column_stack([tips.real, tips.imag])
        along, across = project(homography, self.middle + offsets) - project(
            homography, self.middle - offsets
        )
        length_px = np.linalg.norm(along)
        half = (
            length_px * _spans(along @ (1, 1j) / length_px, np.linalg.norm(across) / length_px) / 2
        )
        middle = project(homography, self.middle)
        return np.concatenate([middle - half, middle + half])

    def distances(self, homography: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """Returns how far each box of another frame is from lying on it. Up to 1 it is on its spot,
        and beyond that it is a neighbour, or of quite another size."""
        offsets = (project(np.linalg.inv(homography), centres(boxes)) - self.middle) @ (1, 1j)
        offsets /= self.along
        across_reach = max(_ACROSS_REACH, _ACROSS_REACH_WIDTHS * self.width)
        distances = np.hypot(offsets.real / _ALONG_REACH, offsets.imag / across_reach)
        resized = np.log(
            sides(boxes).max(axis=1).clip(min=1) / sides(self.box_in(homography)).max()
        )
        return np.nan_to_num(np.maximum(distances, np.abs(resized) / _RESIZE_REACH), nan=np.inf)


def _spans(axes: np.ndarray, widths: np.ndarray | np.floating) -> np.ndarray:
    """Returns the width and height of the box around each footprint whose length is 1."""
    cos, sin = np.abs(axes.real), np.abs(axes.imag)
    rounding = 2 * _ROUNDING * widths * cos * sin
    return np.stack([cos + widths * sin - rounding, sin + widths * cos - rounding], axis=-1)


def _edges_along_sides(pixels: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Returns, for each axis and width, how strongly the patch changes across those long sides."""
    values = cv2.GaussianBlur(logarithm(pixels).mean(axis=2), (0, 0), 1)
    gradients = cv2.Sobel(values, -1, 1, 0) + 1j * cv2.Sobel(values, -1, 0, 1)
    strengths = []
    for side in (-0.5j, 0.5j):
        shape = _ALONG_SIDE + side * _INSETS * _WIDTHS[:, None, None]
        points = (_AXES * lengths)[..., None, None] * shape + _SIDE_PX / 2 * (1 + 1j)
        x, y = (each.astype(int).clip(0, _SIDE_PX - 1) for each in (points.real, points.imag))
        turned = gradients[y, x] / _AXES[..., None, None]
        across = (np.abs(turned.imag) - np.abs(turned.real)).clip(min=0)
        strengths.append(np.sqrt(across).mean(axis=-1).max(axis=-1))
    return strengths[0] + strengths[1]
