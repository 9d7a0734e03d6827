"""Augments a finished crop, to imitate other headings, cameras and video links."""

import cv2
import numpy as np
from numpy.random import Generator

from detector.boxes import Labels, areas, intersections
from detector.images import Picture
from detector.training.data.crops import Crop

_TURNS = (cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_COUNTERCLOCKWISE)
_SMALL_PX2 = 24**2
_PASTE_TRIES = 8
_PASTE_MARGIN_PX = 3
_PASTE_REACH_PX = 48


def rotated(crop: Crop, rng: Generator) -> Crop:
    """Rotates a crop by quarter turns. At other angles an upright box would not fit its object."""
    quarters, side = int(rng.integers(1, 4)), len(crop.pixels)

    def moved(labels: Labels) -> Labels:
        xyxy = labels.xyxy
        for _ in range(quarters):
            xyxy = xyxy[:, [3, 0, 1, 2]]
            xyxy[:, ::2] = side - xyxy[:, ::2]
        return Labels(xyxy, labels.class_ids)

    pixels = np.asarray(cv2.rotate(crop.pixels, _TURNS[quarters - 1]), np.uint8)
    return Crop(pixels, moved(crop.labels), moved(crop.ignored))


def copy_pasted(crop: Crop, rng: Generator) -> Crop:
    """Pastes in mirrored copies of a crop's small objects.

    They land near their originals, where the ground and the light are alike, and never on another
    box.
    """
    pixels, labels, side = crop.pixels.copy(), crop.labels, len(crop.pixels)
    small, margin = np.flatnonzero(areas(labels.xyxy) < _SMALL_PX2), _PASTE_MARGIN_PX
    originals = np.vstack([labels.xyxy, crop.ignored.xyxy])
    for index in rng.permutation(small)[:_PASTE_TRIES]:
        box, shift = labels.xyxy[index], rng.integers(-_PASTE_REACH_PX, _PASTE_REACH_PX, 2)
        source = box.round().astype(int) + np.repeat((-margin, margin), 2)
        target = source + np.tile(shift, 2)
        both = np.array([source, target], np.float32)
        alone = np.count_nonzero(intersections(both[:1], originals)) == 1
        taken = intersections(both[1:], np.vstack([originals, labels.xyxy])).any()
        if alone and not taken and both.min() >= 0 and both.max() <= side:
            piece, ground = (
                each[top:bottom, left:right]
                for each, (left, top, right, bottom) in ((crop.pixels, source), (pixels, target))
            )
            share = np.pad(np.ones(np.subtract(piece.shape[:2], 2 * margin)), margin, "linear_ramp")
            ground[:] = ground + share[..., None] * (piece[:, ::-1].astype(float) - ground)
            copy = box + np.tile(shift, 2).astype(np.float32)
            copy[[2, 0]] = target[0] + target[2] - copy[[0, 2]]
            labels = Labels.join([labels, Labels(copy[None], labels.class_ids[[index]])])
    return Crop(pixels, labels, crop.ignored)


def inverted(crop: Crop) -> Crop:
    """Inverts a thermal crop, since what is colder than the ground at noon is warmer at night."""
    return Crop(255 - crop.pixels, crop.labels, crop.ignored)


def degraded(crop: Crop, rng: Generator) -> Crop:
    """Changes a crop's tone, sharpness and compression at random."""
    pixels = crop.pixels
    for change in (_retoned, _refocused, _compressed):
        if rng.random() < 2 / 3:
            pixels = change(pixels, rng)
    return Crop(pixels, crop.labels, crop.ignored)


def _retoned(pixels: Picture, rng: Generator) -> Picture:
    """Applies a random tone curve, anywhere from haze to burnt-out highlights."""
    gamma, contrast = np.exp(rng.uniform((-0.5, -0.4), (0.4, 0.7)))
    curve = (np.linspace(0, 1, 256) ** gamma - 0.45) * contrast + 0.45
    return np.asarray(cv2.LUT(pixels, (curve.clip(0, 1) * 255).astype(np.uint8)), np.uint8)


def _refocused(pixels: Picture, rng: Generator) -> Picture:
    """Blurs a picture unevenly, as motion does, or sharpens it, as a camera's firmware does."""
    across, down = rng.uniform(0.3, 1.5, 2)
    blurred = cv2.GaussianBlur(pixels, (7, 7), sigmaX=across, sigmaY=down)
    share = 1.0 if rng.random() < 0.6 else -rng.uniform(0.5, 2)
    return np.asarray(cv2.addWeighted(blurred, share, pixels, 1 - share, 0), np.uint8)


def _compressed(pixels: Picture, rng: Generator) -> Picture:
    """Compresses a picture as JPEG, whose blocks and lost colour resemble a video codec's."""
    _, content = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 80))])
    return np.asarray(cv2.imdecode(content, cv2.IMREAD_COLOR), np.uint8)
