"""Covers a large picture with overlapping tiles."""

import math
from typing import NamedTuple

from detector.models.architecture import SIDE_MULTIPLE_PX

TILE_PX = 1536
OVERLAP_PX = 192
PYRAMID_OVERLAP_PX = 96
"""This is enough where a coarser level finds whatever is longer."""


class Tile(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int


def plan_tiles(
    size: tuple[int, int], tile_size: tuple[int, int], overlap_px: int = OVERLAP_PX
) -> list[Tile]:
    """Returns as few tiles of about equal size as cover a picture, row by row."""
    return [
        Tile(left, top, right, bottom)
        for top, bottom in _spans(size[1], tile_size[1], overlap_px)
        for left, right in _spans(size[0], tile_size[0], overlap_px)
    ]


def _spans(length: int, tile_px: int, overlap_px: int) -> list[tuple[int, int]]:
    """Returns where each tile starts and ends along one side."""
    if length <= tile_px:
        return [(0, length)]
    tile_px -= tile_px % SIDE_MULTIPLE_PX
    overlap_px = min(overlap_px, max(tile_px // 4 // SIDE_MULTIPLE_PX, 1) * SIDE_MULTIPLE_PX)
    count = math.ceil((length - overlap_px) / (tile_px - overlap_px))
    # Steps of whole cells show an object to the network in the same way in both its tiles.
    step = math.ceil((length - overlap_px) / count / SIDE_MULTIPLE_PX) * SIDE_MULTIPLE_PX
    return [
        (start, min(start + step + overlap_px, length))
        for start in range(0, length - overlap_px, step)
    ]
