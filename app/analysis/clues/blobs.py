"""Holds what the finders share: a picture's scale, and how its peaks become blobs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from detector.images import Picture

BLOB = np.dtype([("xyxy", "f4", 4), ("strength", "f4"), ("colour", "f4", 3)])
"""A small patch that stands out in one picture. A strength of 1 is well worth a look, whichever
finder gave it. The colour is Lab in the units of `terrain_colours.py`, or 0 if it plays no part."""

ScaleAt = Callable[[np.ndarray], np.ndarray]
"""Gives the pixels per metre at each point of a picture, or NaN where that is not known."""

_LEAST_PX_PER_M = 10  # a picture is not reduced so far that a jacket has under five pixels
_LEAST_SIDE_M, _FULL_SIDE_M = 0.08, 0.3
_LONGEST_M = 3.0  # a person lying down, or a small tent
_LONGEST_SHARE = 0.5  # of the neighbourhood's width, where the scale is not known


@dataclass(frozen=True)
class Reduced:
    """A picture at the size at which it is searched."""

    pixels: Picture
    factor: int
    scale_at: ScaleAt

    @classmethod
    def of(cls, pixels: Picture, scale_at: ScaleAt, longest_px: int) -> "Reduced":
        """Reduces a picture to at most that side, unless it shows too much ground for that."""
        height, width = pixels.shape[:2]
        px_per_m = scale_at(np.array([[width / 2, height / 2]]))[0]
        factor = np.fmin(np.ceil(max(height, width) / longest_px), px_per_m // _LEAST_PX_PER_M)
        return cls.by(int(factor), pixels, scale_at)

    @classmethod
    def by(cls, factor: int, pixels: Picture, scale_at: ScaleAt) -> "Reduced":
        """Reduces a picture by a whole factor, which is far quicker than by any other."""
        height, width = pixels.shape[:2]
        factor = int(np.clip(factor, 1, min(height, width)))
        if factor > 1:
            whole = pixels[: height - height % factor, : width - width % factor]
            size = width // factor, height // factor
            pixels = np.asarray(cv2.resize(whole, size, interpolation=cv2.INTER_AREA), np.uint8)
        return cls(pixels, factor, scale_at)

    def px_per_m(self, points: np.ndarray) -> np.ndarray:
        """Returns the reduced picture's scale at each of its points."""
        return self.scale_at(points * float(self.factor)) / self.factor

    def blobs(self, records: list[tuple]) -> np.ndarray:
        """Takes BLOB fields in the reduced picture's pixels, and returns records in the source's,
        the strongest first. Of blobs that touch, only the strongest is kept."""
        found = np.array(records, BLOB)
        found = found[np.argsort(-found["strength"], kind="stable")]
        starts, ends = found["xyxy"][:, :2], found["xyxy"][:, 2:]
        touch = np.asarray(((starts[:, None] <= ends) & (ends[:, None] >= starts)).all(axis=2))
        kept = found["strength"] > 0
        for index in range(len(found)):
            if kept[index]:
                kept[index + 1 :] &= ~touch[index, index + 1 :]
        found["xyxy"] *= self.factor
        return found[kept]


def strongest_peaks(saliency: np.ndarray, apart_px: int, most: int, least: float) -> np.ndarray:
    """Returns the x and y of a map's highest local maxima, which are about that far apart."""
    maxima = cv2.dilate(saliency, np.ones((apart_px, apart_px), np.uint8))
    cells = maxima[apart_px // 2 :: apart_px, apart_px // 2 :: apart_px]
    if not cells.size:
        return np.zeros((0, 2), int)
    is_peak = (cells >= cv2.dilate(cells, np.ones((3, 3), np.uint8))) & (cells > least)
    rows, columns = np.nonzero(is_peak)
    best = np.argsort(-cells[rows, columns].astype(np.float32), kind="stable")[:most]
    points = []
    for top, left in zip(rows[best] * apart_px, columns[best] * apart_px, strict=True):
        *_, (x, y) = cv2.minMaxLoc(saliency[top : top + apart_px, left : left + apart_px])
        points.append((left + x, top + y))
    return np.array(points, int).reshape(-1, 2)


class Neighbourhood(NamedTuple):
    """The square of a picture around a peak, cut short at the picture's edges."""

    values: np.ndarray
    origin: np.ndarray
    peak: tuple[int, int]
    """The peak's x and y in `values`."""
    radius_px: int

    @classmethod
    def of(cls, picture: np.ndarray, point: np.ndarray, radius_px: int) -> "Neighbourhood":
        left, top = origin = (point - radius_px).clip(min=0)
        right, bottom = point + radius_px + 1
        x, y = (point - origin).tolist()
        return cls(picture[top:bottom, left:right].astype(np.float32), origin, (x, y), radius_px)

    def outline(self, is_alike: np.ndarray) -> "Outline":
        """Returns the connected part of a mask that holds the peak."""
        marks = is_alike.astype(np.uint8)
        marks[self.peak[::-1]] = 1
        area_px, _, _, (x, y, width, height) = cv2.floodFill(marks, None, self.peak, (2,), flags=8)
        mask = (marks == 2).view(np.uint8)
        with_fringe = cv2.dilate(mask, np.ones((7, 7), np.uint8))
        xyxy = np.array([x, y, x + width, y + height]) + np.tile(self.origin, 2)
        goes_on = max(abs(xyxy - np.tile(self.origin + self.peak, 2))) >= self.radius_px
        is_cut = min(x, y) == 0 or x + width == marks.shape[1] or y + height == marks.shape[0]
        return Outline(xyxy, area_px, with_fringe == 0, bool(goes_on), is_cut)


class Outline(NamedTuple):
    xyxy: np.ndarray
    area_px: int
    around: np.ndarray
    """Marks the rest of the neighbourhood, less the blob's blurred fringe."""
    goes_on: bool
    """Whether it reaches the rim of the neighbourhood, and so is part of something larger."""
    is_cut: bool
    """Whether it reaches that rim or the picture's edge, and so may be."""

    def plausibility(self, px_per_m: float, radius_px: int, full_side_px: float) -> float:
        """Returns how well its size and shape suit a person or their gear, from 0 to 1. Where the
        scale is not known, a blob of `full_side_px` is large enough."""
        side_px, length_px = np.sqrt(self.area_px), (self.xyxy[2:] - self.xyxy[:2]).max()
        longest_px = _LONGEST_SHARE * 2 * radius_px
        if np.isfinite(px_per_m):
            longest_px, full_side_px = _LONGEST_M * px_per_m, max(_FULL_SIDE_M * px_per_m, 2)
        least_side_px = full_side_px * _LEAST_SIDE_M / _FULL_SIDE_M
        large_enough = np.interp(side_px, (least_side_px, full_side_px), (0.1, 1))
        small_enough = np.interp(length_px / longest_px, (0.8, 1.4), (1, 0.25))
        small_enough = min(small_enough, 0.25 if self.goes_on else 0.6 if self.is_cut else 1)
        compact = np.interp(side_px / length_px, (0.2, 0.5), (0.3, 1))
        return float(large_enough * small_enough * compact)


def neighbourhood_px(px_per_m: float, usual_px: int) -> int:
    """Returns the radius of the ground around a blob that it is compared with."""
    return int(np.clip(_LONGEST_M * px_per_m, 16, 2 * usual_px)) if px_per_m > 0 else usual_px
