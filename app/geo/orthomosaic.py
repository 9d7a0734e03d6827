"""Blends pictures into one map of the ground, through the same poses that give positions.

Each spot takes its colour from the picture that looks most nearly straight down on it.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from app.geo.camera import focal_px
from app.geo.projection import footprints_m, pixels_of, yaw_is_unchecked
from app.geo.terrain import Ground
from app.telemetry.wgs84 import LatLon, offset_m
from detector.images import Picture

MOST_CELLS, FINEST_CELL_M = 16e6, 0.05
_LONGEST_SIDE_CELLS = 16_000
_MOST_WARPED_CELLS = 150e6  # in all pictures together, which bounds the time
_BLOCK = 4  # cells a side; the geometry is worked out once for each block, and interpolated
# A view's slant is its distance from below the aircraft, in multiples of the aircraft's height.
_MOST_SLANT, _SEAM_SLANT = 3.0, 0.06
_EDGE_SLANT, _UNCHECKED_SLANT = 0.4, 1.0  # added at a picture's edge, and for a doubtful heading
_EDGE_SHARE = 0.06
_EXPOSURE_PULL, _GAMMAS = 0.7, (0.6, 1.6)  # an incomplete match keeps the exposure from drifting
_LEAST_OVERLAP_BLOCKS = 20


class _Window(NamedTuple):
    """A rectangle of blocks."""

    rows: slice
    columns: slice

    @property
    def cells(self) -> tuple[slice, ...]:
        return tuple(slice(each.start * _BLOCK, each.stop * _BLOCK) for each in self)


class Orthomosaic:
    """A north-up picture of the ground, just large enough for the views that it is planned for."""

    def __init__(
        self, origin: LatLon, poses: np.ndarray, sizes: np.ndarray, ground: Ground
    ) -> None:
        """At least one of the poses must be one that `shows_ground`."""
        self.origin, self._ground = origin, ground
        outlines_m = self._outlines_m(poses, sizes)
        lows_m, highs_m = (
            end(outlines_m.real, axis=1) + 1j * end(outlines_m.imag, axis=1)
            for end in (np.nanmin, np.nanmax)
        )
        self._north_west_m = complex(lows_m.real.min(), highs_m.imag.max())
        width_m = highs_m.real.max() - self._north_west_m.real
        height_m = self._north_west_m.imag - lows_m.imag.min()
        warped_m2 = ((highs_m - lows_m).real * (highs_m - lows_m).imag).sum()
        self.cell_m = max(
            FINEST_CELL_M,
            float(np.median(ground.clearance_m(poses) / focal_px(poses, sizes))),
            math.sqrt(width_m * height_m / MOST_CELLS),
            math.sqrt(warped_m2 / _MOST_WARPED_CELLS),
            max(width_m, height_m) / _LONGEST_SIDE_CELLS,
        )
        self._block_m = _BLOCK * self.cell_m
        rows, columns = (math.ceil(each / self._block_m) + 1 for each in (height_m, width_m))
        self._slants = np.full((rows, columns), np.inf, np.float32)
        self._pixels = np.zeros((rows * _BLOCK, columns * _BLOCK, 3), np.uint8)

    @property
    def corners_m(self) -> tuple[complex, complex]:
        """Its south-west and north-east corners."""
        height_m, width_m = np.multiply(self._slants.shape, self._block_m).tolist()
        return self._north_west_m - 1j * height_m, self._north_west_m + width_m

    @property
    def is_empty(self) -> bool:
        return not np.isfinite(self._slants).any()

    def rgba(self) -> np.ndarray:
        """Returns its pixels, which are transparent where no picture showed the ground."""
        covered = _by_cell(np.isfinite(self._slants).astype(np.uint8) * 255)
        return np.dstack([self._pixels, (covered > 200).astype(np.uint8) * 255])

    def useful_share(self, pose: np.ndarray, size: tuple[int, int]) -> float:
        """Returns the factor by which a picture can be shrunk without blurring the mosaic."""
        pixel_m = self._ground.clearance_m(pose) / focal_px(pose, size)
        return min(float(pixel_m[0]) / self.cell_m, 1)

    def add(self, pose: np.ndarray, size: tuple[int, int], picture: Picture) -> None:
        """Blends in a picture of that POSE and size. Its pixels may have been shrunk."""
        if not (shows_ground(pose, np.array([size]), self._ground)[0]):
            return
        window = self._window_around(self._outlines_m(pose, np.array([size]))[0])
        shares, slants = self._lay_out(pose, size, window)
        known = self._slants[window]
        weights = np.isfinite(slants).astype(np.float32)
        overlap = np.isfinite(slants + known)
        weights[overlap] = ((known[overlap] - slants[overlap]) / _SEAM_SLANT).clip(0, 1)
        if not weights.any():
            return
        wanted = np.maximum(np.multiply(size, self.useful_share(pose, size)).round(), 1).astype(int)
        if picture.shape[1] > 1.5 * wanted[0]:
            shrunk = cv2.resize(picture, wanted.tolist(), interpolation=cv2.INTER_AREA)
            picture = np.asarray(shrunk, np.uint8)
        sources = (shares * picture.shape[1::-1] - 0.5).astype(np.float32)
        canvas = self._pixels[window.cells]
        before = canvas[_BLOCK // 2 :: _BLOCK, _BLOCK // 2 :: _BLOCK]
        curves = _matching_curves(_sampled(picture, sources)[overlap], before[overlap])
        warped = cv2.LUT(_sampled(picture, _by_cell(sources)), curves)
        # Where there is nothing yet, it is not faded in, or its edge would be mixed with black.
        weights = _by_cell(np.where(np.isfinite(known), weights, np.float32(1)))
        canvas[:] = cv2.blendLinear(warped, canvas, weights, 1 - weights)
        np.minimum(known, slants, out=known)

    def _outlines_m(self, poses: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Returns the points around each picture's ground, as far out as it is of any use."""
        reach_m = footprints_m(poses, sizes, self._ground)
        most_m = _MOST_SLANT * self._ground.clearance_m(poses)[:, None]
        reach_m *= np.minimum(most_m / np.abs(reach_m).clip(min=1), 1)
        return offset_m(*self.origin, poses["lat"], poses["lon"])[:, None] + reach_m

    def _window_around(self, points_m: np.ndarray) -> _Window:
        blocks = np.conj(points_m[np.isfinite(points_m)] - self._north_west_m) / self._block_m
        spans = []
        for values, count in zip((blocks.imag, blocks.real), self._slants.shape, strict=True):
            start, stop = np.clip([values.min() - 2, values.max() + 3], 0, count).astype(int)
            spans.append(slice(int(start), int(stop)))
        return _Window(*spans)

    def _lay_out(
        self, pose: np.ndarray, size: tuple[int, int], window: _Window
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns where each block lies in the picture, as shares of its width and height, and how
        slanted the view of it is. That is infinite for a block that the picture does not show."""
        rows, columns = np.mgrid[window] + 0.5
        below_m = offset_m(*self.origin, pose["lat"], pose["lon"])
        offsets_m = self._north_west_m + (columns - 1j * rows) * self._block_m - below_m
        pixels = pixels_of(pose, size, offsets_m.ravel(), self._ground)
        shares = np.nan_to_num(pixels / size, nan=-1).reshape(*rows.shape, 2)
        inside = np.minimum(shares, 1 - shares).min(axis=2)
        slants = np.abs(offsets_m) / self._ground.clearance_m(pose)
        is_shown = (inside > 0) & (slants < _MOST_SLANT)
        slants += _EDGE_SLANT * (1 - inside / _EDGE_SHARE).clip(min=0)
        slants += _UNCHECKED_SLANT * yaw_is_unchecked(pose)
        return shares.clip(-1, 2), np.where(is_shown, slants, np.inf).astype(np.float32)


def shows_ground(poses: np.ndarray, sizes: np.ndarray, ground: Ground) -> np.ndarray:
    """Marks the poses whose pictures can be laid on the ground, and look down steeply enough."""
    slants = np.abs(footprints_m(poses, sizes, ground)) / ground.clearance_m(poses)[:, None]
    return (slants < _MOST_SLANT).any(axis=1) & np.isfinite(poses["lat"])


def _by_cell(by_block: np.ndarray) -> np.ndarray:
    return cv2.resize(by_block, None, fx=_BLOCK, fy=_BLOCK, interpolation=cv2.INTER_LINEAR)


def _sampled(picture: Picture, sources: np.ndarray) -> np.ndarray:
    x, y = cv2.split(sources)
    return cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _matching_curves(new: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Returns a lookup table that brings the mean of each colour in the new samples near to that
    of the known ones. It is a gamma curve, since a gain would burn out whatever is pale."""
    gammas = np.ones(3)
    if len(new) >= _LEAST_OVERLAP_BLOCKS:
        wanted, own = (np.log(each.mean(axis=0).clip(5, 250) / 255) for each in (known, new))
        gammas = np.clip((wanted / own) ** _EXPOSURE_PULL, *_GAMMAS)
    return (255 * np.linspace(0, 1, 256)[:, None, None] ** gammas).round().astype(np.uint8)
