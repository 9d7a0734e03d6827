"""Poses a cut-out, and blends it into a scene. Sprites are float32 RGBA from 0 to 1, with
premultiplied alpha so that turning and resizing them leaves no fringe."""

from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator

from detector.boxes import Floats

Pose = Literal["upright", "lying", "crouching", "from above", "swimming"]

_LEAST_VISIBLE_SHARE = 0.45
_SHADOW_MARGIN = 0.6


def sprite_of(rgba: np.ndarray, rng: Generator) -> np.ndarray:
    """The cut-out without the rim of its old background, and mirrored half of the time."""
    sprite = rgba.astype(np.float32) / 255
    sprite[..., 3] = cv2.GaussianBlur(cv2.erode(sprite[..., 3], np.ones((2, 2))), (3, 3), 0)
    sprite[..., :3] *= sprite[..., 3:]
    return sprite[:, ::-1].copy() if rng.random() < 0.5 else sprite


def recoloured(sprite: np.ndarray, rng: Generator) -> np.ndarray:
    """With another hue and more saturation, since outdoor clothes are brighter than town ones."""
    hsv = cv2.cvtColor(sprite[..., :3], cv2.COLOR_RGB2HSV)
    hsv[..., 0] = (hsv[..., 0] + rng.uniform(0, 360)) % 360
    hsv[..., 1] = np.minimum(hsv[..., 1] * rng.uniform(1, 2), 1)
    return np.dstack([cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB), sprite[..., 3]])


def posed(sprite: np.ndarray, pose: Pose, rng: Generator) -> np.ndarray:
    """A standing person, reshaped to look as they would from a drone in that pose."""
    if pose == "upright":
        return turned(sprite, rng.normal(0, 5))
    if pose == "swimming":
        return turned(sprite[: round(len(sprite) * rng.uniform(0.3, 0.6))], rng.normal(0, 25))
    if pose == "from above":
        sprite = _squashed(sprite[: round(len(sprite) * 0.7)], rng.uniform(0.4, 0.65))
    elif pose == "crouching":
        sprite = _squashed(_bent(sprite, rng.uniform(0.3, 0.9), rng), rng.uniform(0.55, 0.8))
    else:
        sprite = _bent(sprite, rng.uniform(0, 0.5), rng)
    return turned(sprite, rng.uniform(0, 360))


def turned(sprite: np.ndarray, angle_deg: float) -> np.ndarray:
    height, width = sprite.shape[:2]
    side = int(np.hypot(height, width)) + 2
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), angle_deg, 1)
    matrix[:, 2] += (side - width) / 2, (side - height) / 2
    return _trimmed(cv2.warpAffine(sprite, matrix, (side, side)))


def resized(sprite: np.ndarray, scale: float) -> np.ndarray:
    height, width = (max(round(side * scale), 3) for side in sprite.shape[:2])
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return cv2.resize(sprite, (width, height), interpolation=method)


def half_hidden(sprite: np.ndarray, rng: Generator) -> np.ndarray:
    """With patches taken out, so that the ground there reads as foliage in front."""
    cover = smooth_noise(sprite.shape[:2], max(sprite.shape) / rng.uniform(2, 8), rng)
    level = np.quantile(cover[sprite[..., 3] >= sprite[..., 3].mean()], rng.uniform(0.15, 0.45))
    hidden = sprite * ((cover - level) * 12 + 0.5).clip(0, 1)[..., None].astype(np.float32)
    visible_share = hidden[..., 3].sum() / sprite[..., 3].sum()
    return hidden if visible_share >= _LEAST_VISIBLE_SHARE else sprite


def paste(scene: np.ndarray, sprite: np.ndarray, left: int, top: int, shadow: Floats) -> None:
    """`shadow` is how far right and down the shadow falls, in pixels, and how dark it is."""
    height, width = sprite.shape[:2]
    margin = round(max(height, width) * _SHADOW_MARGIN)
    x, y = max(left - margin, 0), max(top - margin, 0)
    around = scene[y : top + height + margin, x : left + width + margin]
    shade = np.zeros(around.shape[:2], np.float32)
    for reach in np.linspace(0.2, 1, 4):
        shift = np.array([[1, 0, left - x], [0, 1, top - y]], np.float32)
        shift[:, 2] += shadow[:2] * reach
        shade = np.maximum(shade, cv2.warpAffine(sprite[..., 3], shift, shade.shape[::-1]))
    around *= 1 - shadow[2] * cv2.GaussianBlur(shade, (0, 0), 0.5 + margin / 25)[..., None]
    ground = scene[top : top + height, left : left + width]
    ground[:] = ground * (1 - sprite[..., 3:]) + sprite[..., :3]


def smooth_noise(shape: tuple[int, ...], grain_px: float, rng: Generator) -> np.ndarray:
    """Values from about 0 to 1 that change over `grain_px`."""
    coarse = rng.random([round(side / max(grain_px, 1)) + 2 for side in shape], np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _squashed(sprite: np.ndarray, share: float) -> np.ndarray:
    return cv2.resize(sprite, None, fx=1, fy=share, interpolation=cv2.INTER_AREA)


def _bent(sprite: np.ndarray, amount: float, rng: Generator) -> np.ndarray:
    """Bent sideways at the hips and the knees."""
    height = len(sprite)
    padded = np.pad(sprite, ((0, 0), (height // 3, height // 3), (0, 0)))
    rows, columns = np.mgrid[:height, : padded.shape[1]].astype(np.float32)
    joints = np.array([0, 0.5, 0.75, 1]) * height
    offsets = np.array([rng.uniform(-1, 1), 0, 1, rng.uniform(-0.5, 1)]) * amount * height / 3
    columns -= np.interp(rows, joints, offsets).astype(np.float32)
    return cv2.remap(padded, columns, rows, cv2.INTER_LINEAR)


def _trimmed(sprite: np.ndarray) -> np.ndarray:
    alpha = sprite[..., 3]
    left, top, width, height = cv2.boundingRect((alpha >= alpha.max() * 0.3).astype(np.uint8))
    return sprite[top : top + height, left : left + width]
