"""Draws the ground of the simulated flight: a block of streets that repeats in both directions."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from detector.images import Picture

PX_PER_M = 10
SIDE_M = 160
ROADS_M = (40, 120)
"""The roads' centre lines lie here, on either axis."""
ROAD_HALF_WIDTH_M = 5.0
PAVEMENT_M = 3.5
CAR_PARKS_M = ((52, 52), (84, 92), (132, 54), (4, 92), (56, 132))
"""These are the top-left corners of the rows of parking bays."""
BAYS, BAY_WIDTH_M, BAY_LENGTH_M = 8, 3.0, 6.0

# The town stands in the open Atlantic, so that nobody is ever sent to one of its finds.
_CORNER_LAT, _CORNER_LON = 30.0, -40.0
_M_PER_DEGREE_LAT, _M_PER_DEGREE_LON = 110_852.4, 96_486.3  # on WGS 84, at that latitude
_ROOFS = ((150, 84, 66), (116, 120, 128), (176, 170, 158), (92, 104, 120))
_PAINT = (215, 215, 208)


def lat_lon(x_m: float, y_m: float) -> tuple[float, float]:
    """Returns the position of a point of the town, whose x runs east and whose y runs south."""
    return _CORNER_LAT - y_m / _M_PER_DEGREE_LAT, _CORNER_LON + x_m / _M_PER_DEGREE_LON


def draw_town(rng: Generator) -> Picture:
    ground = np.empty((SIDE_M * PX_PER_M, SIDE_M * PX_PER_M, 3), np.uint8)
    ground[:] = np.array((92, 116, 70)) + rng.integers(-12, 13, 3)
    taken = np.zeros(ground.shape[:2], bool)
    asphalt = np.array((88, 90, 94)) + rng.integers(-10, 25)

    def fill(x: float, y: float, width: float, height: float, colour: ArrayLike) -> None:
        ground[_area(x, y, width, height)] = colour
        taken[_area(x, y, width, height)] = True

    def both_ways(
        along: float, across: float, length: float, width: float, colour: ArrayLike
    ) -> None:
        fill(along, across, length, width, colour)
        fill(across, along, width, length, colour)

    kerb_m = ROAD_HALF_WIDTH_M + PAVEMENT_M
    for half_width, colour in ((kerb_m, (164, 160, 152)), (ROAD_HALF_WIDTH_M, asphalt)):
        for road in ROADS_M:
            both_ways(0, road - half_width, SIDE_M, 2 * half_width, colour)
    for road in ROADS_M:
        for start in range(0, SIDE_M, 8):
            if all(abs(start + 2 - crossing) > 10 for crossing in ROADS_M):
                both_ways(start, road - 0.1, 4, 0.2, _PAINT)
    for x, y in CAR_PARKS_M:
        fill(x - 1, y - 1, BAYS * BAY_WIDTH_M + 2, BAY_LENGTH_M + 8, asphalt + 14)
        for bay in range(BAYS + 1):
            fill(x + bay * BAY_WIDTH_M, y, 0.1, BAY_LENGTH_M, _PAINT)
    for _ in range(260):
        x, y, width, height = (*rng.uniform(2, SIDE_M - 24, 2), *rng.uniform(9, 20, 2))
        if not taken[_area(x - 1.5, y - 1.5, width + 3, height + 3)].any():
            roof = np.array(_ROOFS[rng.integers(len(_ROOFS))])
            fill(x + 0.9, y + 0.9, width, height, (48, 60, 44))
            fill(x, y, width, height, roof)
            fill(x, y, width, height / 2, roof + 22)
    for _ in range(320):
        x, y = rng.uniform(4, SIDE_M - 4, 2)
        if not taken[_area(x - 3, y - 3, 6, 6)].any():
            draw_tree(ground, np.array((x, y)) * PX_PER_M, rng)
    return weathered(ground, rng)


def _area(x: float, y: float, width: float, height: float) -> tuple[slice, slice]:
    left, top, right, bottom = (round(m * PX_PER_M) for m in (x, y, x + width, y + height))
    return slice(top, bottom), slice(left, right)


def draw_tree(ground: Picture, centre: np.ndarray, rng: Generator) -> None:
    radius = rng.uniform(1.4, 2.6) * PX_PER_M
    shadow_centre = (centre + 5).astype(int).tolist()
    cv2.circle(ground, shadow_centre, int(radius), (46, 62, 40), -1, cv2.LINE_AA)
    for _ in range(26):
        spot = (centre + rng.uniform(-0.6, 0.6, 2) * radius).astype(int).tolist()
        leaf = (np.array((52, 92, 46)) * rng.uniform(0.75, 1.4)).tolist()
        cv2.circle(ground, spot, int(radius * rng.uniform(0.2, 0.45)), leaf, -1, cv2.LINE_AA)


def weathered(ground: Picture, rng: Generator) -> Picture:
    shade = np.zeros(ground.shape[:2], np.float32)
    for cells, strength in ((16, 5), (100, 2.5), (800, 3)):
        noise = rng.normal(0, strength, (cells, cells)).astype(np.float32)
        shade += cv2.resize(noise, ground.shape[:2], interpolation=cv2.INTER_CUBIC)
    return (ground + shade[..., None]).clip(0, 255).astype(np.uint8)
