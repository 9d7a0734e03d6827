"""A simulated junction's scenery: the ground, and a layer of roofs, trees and a gantry above it."""

from dataclasses import dataclass

import cv2
import numpy as np

from app.simulation import town
from tests.support.junction_traffic import LANE_M, STOP_LINE_M, lane_offset_m

_HALF_M = 120
_ABOVE_M = 7.0
_SIDE_PX = 2 * _HALF_M * town.PX_PER_M
_TO_METRES = np.array(
    [[1 / town.PX_PER_M, 0, -_HALF_M], [0, -1 / town.PX_PER_M, _HALF_M], [0, 0, 1]]
)
_FROM_CORNERS = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])  # OpenCV counts from middles
_PAINT = (215, 215, 208)
_KERB_IN_M, _KERB_OUT_M = lane_offset_m(3), -lane_offset_m(2)


@dataclass
class Ground:
    below: np.ndarray
    above: np.ndarray
    """Its fourth channel says where it hides the ground."""
    parked: list
    """The middle and heading of each parked car."""

    def draw_below(self, camera, size):
        warp = _FROM_CORNERS @ _plane(camera, 0)
        return cv2.warpPerspective(self.below, warp, size, borderValue=(92, 116, 70))

    def draw_above(self, pixels, camera):
        warp = _FROM_CORNERS @ _plane(camera, _ABOVE_M)
        layer = cv2.warpPerspective(self.above, warp, pixels.shape[1::-1])
        mask = cv2.compare(cv2.extractChannel(layer, 3), 127, cv2.CMP_GT)
        cv2.copyTo(cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB), mask, pixels)

    def covers(self, pixels, camera):
        """Returns which of a frame's pixels show the upper layer."""
        spots = cv2.perspectiveTransform(pixels, np.linalg.inv(_plane(camera, _ABOVE_M)))
        x, y = np.moveaxis(spots.clip(0, _SIDE_PX - 1).astype(int), -1, 0)
        return self.above[y, x, 3] > 127


def lay_out(arms, rng):
    """One tree hangs over two lanes at the head of a queue, another over a corner, and a gantry
    spans an arm."""
    below = np.full((_SIDE_PX, _SIDE_PX, 3), (92, 116, 70), np.uint8)
    above = np.zeros_like(below)
    asphalt = (np.array((88, 90, 94)) + rng.integers(-10, 25)).tolist()
    for margin_m, colour in ((3, (164, 160, 152)), (0, asphalt)):
        cv2.circle(below, _px(0j).tolist(), int((17 + margin_m) * town.PX_PER_M), colour, -1)
        for away in arms.values():
            _fill(below, away, (0, 170), (_KERB_OUT_M - margin_m, _KERB_IN_M + margin_m), colour)
    parked = []
    for away in arms.values():
        _paint_road(below, away)
        _fill(below, away, (30, 54), (-24, -14), [each + 14 for each in asphalt])
        bays = np.flatnonzero(rng.random(8) < 0.4)
        parked += [(away * (31.5 + 3 * bay - 20j), np.angle(away * 1j)) for bay in bays]
        for start_m in (27, 48, 72):
            along_m, across_m = (start_m, start_m + rng.uniform(9, 16)), (18, rng.uniform(23, 26))
            _fill(below, away, along_m, across_m, (58, 60, 54))
            _fill(above, away, along_m, across_m, rng.integers(90, 170, 3).tolist())
            _fill(above, away, along_m, (18, 21), rng.integers(120, 190, 3).tolist())
    for spot in rng.uniform(-_HALF_M, _HALF_M, (500, 2)) @ (1, 1j):
        if all((spot / away).real < -20 or abs((spot / away).imag) > 28 for away in arms.values()):
            town.draw_tree(below, _px(spot), rng)
    queue, corner, spanned = rng.permutation(list(arms.values()))[:3]
    for middle in (queue * (rng.uniform(14, 30) + 10j), corner * (12 - 11j)):
        for offset in rng.uniform(-2.6, 2.6, (14, 2)) @ (1, 1j):
            town.draw_tree(above, _px(middle + offset), rng)
    start_m = rng.uniform(15, 27)
    across_m = (_KERB_OUT_M - 1, _KERB_IN_M + 1)
    _fill(above, spanned, (start_m, start_m + rng.uniform(1.5, 3)), across_m, (150, 156, 160))
    hides = np.uint8(above.max(axis=2) > 36) * 255
    return Ground(
        town.weathered(below, rng), np.dstack([town.weathered(above, rng), hides]), parked
    )


def _paint_road(below, away):
    _fill(below, away, (STOP_LINE_M, 170), (-0.3, 0.3), _PAINT)
    _fill(below, away, (STOP_LINE_M - 0.5, STOP_LINE_M), (0, _KERB_IN_M), _PAINT)
    for across_m in np.arange(_KERB_OUT_M + 0.5, _KERB_IN_M, 1.1):
        _fill(below, away, (13, 15.8), (across_m, across_m + 0.5), _PAINT)
    for across_m in (0.5 + LANE_M * np.array([1, 2, 3]), -0.5 - LANE_M * np.array([1, 2])):
        for each_m in across_m:
            for along_m in range(18, 170, 7):
                _fill(below, away, (along_m, along_m + 3), (each_m - 0.05, each_m + 0.05), _PAINT)


def _fill(layer, away, along_m, across_m, colour):
    """Fills a rectangle that is measured along an arm, and across it towards the lanes in."""
    corners = away * (np.repeat(along_m, 2) + 1j * np.array(across_m)[[0, 1, 1, 0]])
    cv2.fillConvexPoly(layer, _px(corners), colour, cv2.LINE_AA)


def _px(points):
    metres = np.stack([np.real(points) + _HALF_M, _HALF_M - np.imag(points)], -1)
    return np.int32(metres * town.PX_PER_M)


def _plane(camera, height_m):
    """From a layer's pixels to a frame's."""
    return camera @ np.array([[1, 0, 0], [0, 1, 0], [0, 0, height_m], [0, 0, 1]]) @ _TO_METRES
