"""Covers a large picture with overlapping tiles."""

import math
from typing import NamedTuple

from detector.models.architecture import SIDE_MULTIPLE_PX

TILE_PX = 1536
OVERLAP_PX = 192


class Tile(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int


def plan_tiles(width: int, height: int, tile_px: int, overlap_px: int) -> list[Tile]:
    """As few tiles as fit, of even size. A picture that fits in one is not divided."""
    return [
        Tile(left, top, right, bottom)
        for top, bottom in _spans(height, tile_px, overlap_px)
        for left, right in _spans(width, tile_px, overlap_px)
    ]


def _spans(length: int, tile_px: int, overlap_px: int) -> list[tuple[int, int]]:
    if length <= tile_px:
        return [(0, length)]
    count = math.ceil((length - overlap_px) / (tile_px - overlap_px))
    # Steps of whole cells show an object to the network in the same way in both its tiles.
    step = math.ceil((length - overlap_px) / count / SIDE_MULTIPLE_PX) * SIDE_MULTIPLE_PX
    return [
        (start, min(start + step + overlap_px, length))
        for start in range(0, length - overlap_px, step)
    ]
