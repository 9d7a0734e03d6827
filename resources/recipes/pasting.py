"""Poses a cut-out, and blends it into a scene. Pixels are float32 RGBA from 0 to 1, with
premultiplied alpha so that turning and resizing them leaves no fringe."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator

Pose = Literal["upright", "lying", "crouching", "swimming"]

_LEAST_VISIBLE_SHARE = 0.45
SHADOW_TINT = (1, 0.97, 0.89)
"""Shade takes least from blue, since the sky still lights it."""


@dataclass(frozen=True)
class Sprite:
    """An object and, in a map of the same size, how much it darkens the ground."""

    rgba: np.ndarray
    shadow: np.ndarray

    @cached_property
    def box(self) -> np.ndarray:
        """The xyxy box of what can be seen of the object, without its shadow."""
        return _visible_box(self.rgba)

    @property
    def size(self) -> np.ndarray:
        return self.box[2:] - self.box[:2]

    def scaled(self, scale: float) -> "Sprite":
        return Sprite(resized(self.rgba, scale), resized(self.shadow, scale))

    def tinted(self, gain: np.ndarray | float) -> "Sprite":
        gains = np.ones(4, np.float32)
        gains[:3] = gain
        return Sprite(cv2.transform(self.rgba, np.diag(gains)), self.shadow)

    def with_fainter_shadow(self, share: float) -> "Sprite":
        return Sprite(self.rgba, self.shadow * share)

    def half_hidden(self, rng: Generator) -> "Sprite":
        return Sprite(half_hidden(self.rgba, rng), self.shadow * 0.4)

    def paste(self, scene: np.ndarray, left: int, top: int) -> None:
        """Puts the corner of `box` at that place. What falls outside the scene is left out."""
        x, y = left - int(self.box[0]), top - int(self.box[1])
        height, width = self.shadow.shape
        ground = scene[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]
        row, column = max(-y, 0), max(-x, 0)
        inside = np.s_[row : row + len(ground), column : column + ground.shape[1]]
        kept, added = (layer[inside] for layer in self._layers)
        ground *= kept
        ground += added

    @cached_property
    def _layers(self) -> tuple[np.ndarray, np.ndarray]:
        clear = 1 - self.rgba[..., 3]
        kept = cv2.merge([(1 - self.shadow * tint) * clear for tint in SHADOW_TINT])
        return kept, cv2.cvtColor(self.rgba, cv2.COLOR_RGBA2RGB)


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
        return turned(sprite[: round(len(sprite) * rng.uniform(0.35, 0.6))], rng.normal(0, 25))
    if pose == "crouching":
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


def with_shadow(rgba: np.ndarray, reach: np.ndarray, darkness: float, *, upright: bool) -> Sprite:
    """`reach` is how far right and down a shadow falls, for each unit of height.

    An upright cut-out's shadow starts at its feet, and any other's is a smear of its outline.
    """
    height, width = rgba.shape[:2]
    tall_px = height if upright else min(height, width) * 0.35
    margin = round(float(np.abs(reach).max()) * tall_px + width / 4) + 3
    padded = cv2.copyMakeBorder(rgba, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
    if upright:
        across = np.array([-reach[1], reach[0]]) / np.hypot(*reach) * 0.8
        feet = margin + np.array([width / 2, height]) - across * width / 2
        matrices = [np.column_stack([across, -reach, feet + reach * height])]
    else:
        shifts = margin + np.linspace(0, 1, 8)[:, None] * reach * tall_px
        matrices = [np.column_stack([np.eye(2), shift]) for shift in shifts]
    alpha = np.ascontiguousarray(rgba[..., 3])
    shade = np.max([cv2.warpAffine(alpha, m, padded.shape[1::-1]) for m in matrices], axis=0)
    return Sprite(padded, cv2.GaussianBlur(shade, (0, 0), 0.5 + height / 90) * darkness)


def rough_noise(shape: tuple[int, ...], grain_px: float, rng: Generator) -> np.ndarray:
    """Values around 0 with a spread of about 1, which have detail at `grain_px` and all below."""
    sizes = [np.array(shape[::-1]) / grain_px * 2**octave for octave in range(4)]
    noise: np.ndarray = np.zeros((2, 2), np.float32)
    for octave, size in enumerate(size for size in sizes if size[0] <= shape[1]):
        noise = cv2.resize(noise, size.astype(int) + 2, interpolation=cv2.INTER_CUBIC)
        noise = noise + (rng.random(noise.shape, np.float32) - 0.5) * 3.2 * 0.6**octave
    return cv2.resize(noise, shape[::-1], interpolation=cv2.INTER_CUBIC)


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
    left, top, right, bottom = _visible_box(sprite)
    return sprite[top:bottom, left:right]


def _visible_box(rgba: np.ndarray) -> np.ndarray:
    alpha = rgba[..., 3]
    left, top, width, height = cv2.boundingRect((alpha >= alpha.max() * 0.3).astype(np.uint8))
    return np.array([left, top, left + width, top + height])
