"""Cuts training crops at about the source's own scale, so that small objects keep their pixels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.random import Generator

from detector.boxes import Floats, Labels, areas, clipped
from detector.images import Picture
from detector.labels.dataset import LabelledImage

_STRETCH = 1.12
_AROUND_OBJECT_SHARE = 0.8
_MIN_VISIBLE_SHARE = 0.4
_MIN_SIDE_PX = 2.0
_MIN_AREA_PX = 12.0
_CELL_PX = 64
_GREY = (115, 115, 115)


@dataclass(frozen=True)
class Crop:
    pixels: Picture
    labels: Labels
    ignored: Labels


def cut_crop(
    image: LabelledImage,
    pixels: Picture,
    size: tuple[int, int],
    scale: float,
    class_weights: Floats,
    rng: Generator,
) -> Crop:
    """Cuts a scaled, perhaps mirrored crop of `size` (width, height), usually around an object."""
    stretch = _STRETCH ** rng.uniform(-1, 1)
    span = np.maximum(np.round(np.array(size) / (scale * stretch, scale / stretch)), 1).astype(int)
    room = np.array(image.size) - span
    if len(image.labels) and rng.random() < _AROUND_OBJECT_SHARE:
        weights = class_weights[image.labels.class_ids].cumsum(dtype=float)
        box = image.labels.xyxy[weights.searchsorted(rng.random() * weights[-1])]
        origin = (box[:2] + box[2:]) / 2 - span * rng.uniform(0.15, 0.85, 2)
    else:
        origin = room * rng.random(2)
    left, top = origin.clip(0, room.clip(min=0)).astype(int)

    piece: MatLike = pixels[top : top + span[1], left : left + span[0]]
    if room.min() < 0:
        right, below = (-room).clip(min=0)
        piece = cv2.copyMakeBorder(piece, 0, below, 0, right, cv2.BORDER_CONSTANT, value=_GREY)
    piece = cv2.resize(
        piece, size, interpolation=cv2.INTER_AREA if scale < 0.75 else cv2.INTER_LINEAR
    )
    mirrored = rng.random() < 0.5

    labels = Labels.join([image.labels, image.ignored])
    whole = ((labels.xyxy.reshape(-1, 2) - (left, top)) * (size / span)).reshape(-1, 4)
    if mirrored:
        whole[:, [2, 0]] = size[0] - whole[:, [0, 2]]
    boxes = Labels(clipped(whole, (0, 0, *size)), labels.class_ids)
    visible, sides = areas(boxes.xyxy), boxes.xyxy[:, 2:] - boxes.xyxy[:, :2]
    # A sliver or a speck is neither a fair example of its class nor background.
    usable = visible >= np.maximum(_MIN_VISIBLE_SHARE * areas(whole), _MIN_AREA_PX)
    usable &= sides.min(axis=1) >= _MIN_SIDE_PX
    usable[len(image.labels) :] = False
    coloured = jitter_colour(cv2.flip(piece, 1) if mirrored else piece, rng)
    return Crop(coloured, boxes[usable], boxes[~usable & (visible > 0)])


def mosaic(cut: Callable[[tuple[int, int]], Crop], side: int, rng: Generator) -> Crop:
    """Joins four crops from `cut` into one square, in which they meet at a random point."""
    x, y = (int(share * side) for share in rng.uniform(0.3, 0.7, 2))
    return _joined(cut, (0, x, side), (0, y, side))


def grid(cut: Callable[[tuple[int, int]], Crop], side: int) -> Crop:
    """Joins many small crops. A network that learns from these needs little ground around an
    object, which is all that it gets when objects are followed in small windows."""
    edges = np.linspace(0, side, max(side // _CELL_PX, 1) + 1, dtype=int).tolist()
    return _joined(cut, edges, edges)


def _joined(cut: Callable[[tuple[int, int]], Crop], xs: Sequence[int], ys: Sequence[int]) -> Crop:
    """Fills each rectangle between these edges with a crop of its own."""
    pixels = np.empty((ys[-1], xs[-1], 3), np.uint8)
    labels, ignored = [], []
    for top, bottom in pairwise(ys):
        for left, right in pairwise(xs):
            piece = cut((right - left, bottom - top))
            pixels[top:bottom, left:right] = piece.pixels
            offset = np.array([left, top] * 2, np.float32)
            labels.append(Labels(piece.labels.xyxy + offset, piece.labels.class_ids))
            ignored.append(Labels(piece.ignored.xyxy + offset, piece.ignored.class_ids))
    return Crop(pixels, Labels.join(labels), Labels.join(ignored))


def jitter_colour(pixels: MatLike, rng: Generator) -> Picture:
    """Changes saturation, white balance, exposure and haze in one matrix."""
    saturation = rng.uniform(0.6, 1.4)
    mix = saturation * np.eye(3) + (1 - saturation) * np.array([0.299, 0.587, 0.114])
    gains = rng.uniform(0.7, 1.3) * rng.uniform(0.94, 1.06, (3, 1))
    matrix = np.hstack([mix * gains, np.full((3, 1), rng.uniform(-20, 20))])
    return np.asarray(cv2.transform(pixels, matrix), np.uint8)
