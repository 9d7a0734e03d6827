"""Makes thermal scenes of what HIT-UAV lacks: people who are near, lying down or cooler than the
ground, bicycles that stand alone, and rows of things that are not bicycles.

All are drawn in the same way, so that a drawn look says nothing.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import figures
import grounds
import numpy as np
import pasting
import props
from bicycles import bicycle
from numpy.random import Generator
from pasting import Sprite
from rendering import PX_PER_M, View, render
from solids import Solid

from detector.boxes import Labels, areas, intersections
from detector.images import Picture, read_picture, write_jpeg
from detector.labels import voc
from detector.labels.dataset import LabelledImage

CLASSES = ("person", "car", "bike")
_SIZE = 640, 512
_SCENES_A_VIEW = 40
_ELEVATIONS_DEG = (12, 90)
_PX_PER_M = (9, 48)
_PEOPLE, _BIKES, _THINGS, _ROWS = 7, 3, 9, 3
_LEAST_LENGTH_PX = 12
_LEAST_THING_PX = 16  # anything smaller is a warm blob, which a distant person is too
_SKIN_IS_WARMEST = np.array([1.0, 0, -1.0])


def write_warm_scenes(
    backgrounds: Sequence[LabelledImage], folder: Path, seed: int, numbers: range
) -> None:
    """Writes part of a VOC dataset. The backgrounds' labels, which must be of CLASSES, are kept."""
    order = np.random.default_rng(seed).permutation(len(backgrounds))
    rng = np.random.default_rng([seed, 1, numbers.start])
    for turn, number in enumerate(numbers):
        background = backgrounds[order[number % len(order)]]
        picture, image = _cut(background, rng)
        if turn % _SCENES_A_VIEW == 0:
            bank = _render_bank(grounds.texture(picture), rng)
        scene = _Scene(picture, image, bank, rng)
        scene.populate()
        write_jpeg(path := folder / f"warm_{number}.jpg", scene.photograph())
        voc.write(path.with_suffix(".xml"), path.name, replace(image, labels=scene.labels), CLASSES)


def _cut(image: LabelledImage, rng: Generator) -> tuple[Picture, LabelledImage]:
    """Returns a thermal frame whole, and a random piece of anything larger."""
    size = np.minimum(image.size, _SIZE)
    corner = rng.integers(np.subtract(image.size, size) + 1)
    (left, top), (right, bottom) = corner, corner + size

    def moved(labels: Labels) -> Labels:
        xyxy = (labels.xyxy - np.tile(corner, 2)).clip(0, np.tile(size, 2)).astype(np.float32)
        return Labels(xyxy, labels.class_ids)[areas(xyxy) > 0]

    piece = replace(
        image, size=tuple(size.tolist()), labels=moved(image.labels), ignored=moved(image.ignored)
    )
    return read_picture(image.path)[top:bottom, left:right], piece


def _render_bank(texture: np.ndarray, rng: Generator) -> dict[str, list[Sprite]]:
    """Renders each kind from one elevation, under cloud, since heat casts no shadow."""
    view = replace(View.random(rng), elevation_deg=rng.uniform(*_ELEVATIONS_DEG), sky_share=0.9)
    rocks = [partial(props.rock, texture), partial(props.outcrop, texture)]
    things: list[Callable[[Generator], Solid]] = [*rocks, *props.PLANTS, *props.FIXTURES]
    builders: dict[str, Sequence[Callable[[Generator], Solid]]] = {
        "person": [figures.person] * 36,
        "bike": [bicycle] * 10,
        "thing": [*things, *props.FLOTSAM] * 2,
    }
    return {
        kind: [render(build(rng), view, rng) for build in each] for kind, each in builders.items()
    }


class _Scene:
    def __init__(
        self, picture: Picture, image: LabelledImage, bank: dict[str, list[Sprite]], rng: Generator
    ) -> None:
        self._bank, self._rng = bank, rng
        self._heat = picture[..., 1].astype(np.float32) / 255
        self._taken = np.vstack([image.labels.xyxy, image.ignored.xyxy])
        self.labels = image.labels
        self._px_per_m = float(np.exp(rng.uniform(*np.log(_PX_PER_M))))

    def populate(self) -> None:
        rng = self._rng
        for _ in range(_PEOPLE):
            person = self._draw("person")
            self._place(person.half_hidden(rng) if rng.random() < 0.15 else person, "person", 0.75)
        for _ in range(_BIKES):
            self._place(self._draw("bike"), "bike", 0.45)
        for _ in range(_THINGS):
            if (thing := self._draw("thing")).size.max() >= _LEAST_THING_PX:
                self._place(thing, None, 0.6)
        for _ in range(_ROWS):
            self._lay_row()

    def photograph(self) -> Picture:
        rng = self._rng
        grain = rng.standard_normal(self._heat.shape, np.float32) * rng.uniform(0, 0.012)
        heat = cv2.GaussianBlur(self._heat, (0, 0), rng.uniform(0.3, 0.7)) + grain
        return np.dstack([(heat.clip(0, 1) * 255).astype(np.uint8)] * 3)

    def _draw(self, kind: str) -> Sprite:
        sprites = self._bank[kind]
        scale = self._px_per_m / PX_PER_M * self._rng.uniform(0.85, 1.15)
        return sprites[self._rng.integers(len(sprites))].scaled(scale)

    def _place(self, sprite: Sprite, name: str | None, warmer_share: float) -> None:
        if sprite.size.max() < _LEAST_LENGTH_PX:
            return
        corner = self._rng.integers(np.subtract(self._heat.shape[::-1], sprite.size))
        box = np.concatenate([corner, corner + sprite.size]).astype(np.float32)[None]
        if self._paste(sprite, corner, self._random_contrast(warmer_share)):
            self._taken = np.vstack([self._taken, box])
            if name:
                self.labels = Labels.join([self.labels, Labels.of([(box[0], CLASSES.index(name))])])

    def _lay_row(self) -> None:
        """Lays one thing many times, as in a fence, a hedge or a stack."""
        rng = self._rng
        thing, contrast = self._draw("thing"), self._random_contrast(0.4)
        thing = thing.scaled(rng.uniform(7, 26) / thing.size.max())
        angle = rng.uniform(0, 2 * np.pi)
        step = np.array([np.cos(angle), np.sin(angle)]) * (thing.size + 2) * rng.uniform(0.6, 1.6)
        start = rng.integers(self._heat.shape[::-1])
        for number in range(rng.integers(4, 14)):
            self._paste(
                thing, (start + number * step + rng.normal(0, 0.7, 2)).astype(int), contrast
            )

    def _random_contrast(self, warmer_share: float) -> float:
        return self._rng.uniform(0.13, 0.5) * (1 if self._rng.random() < warmer_share else -0.8)

    def _paste(self, sprite: Sprite, corner: np.ndarray, contrast: float) -> bool:
        """Blends it in if it touches nothing placed, and can be told from the ground there."""
        rng, far = self._rng, corner + sprite.size
        box = np.concatenate([corner, far]).astype(np.float32)[None]
        is_inside = corner.min() >= 0 and (far <= self._heat.shape[::-1]).all()
        if not is_inside or intersections(box, self._taken).any():
            return False
        ground = self._heat[corner[1] : far[1], corner[0] : far[0]]
        level = float(np.clip(ground.mean() + contrast, 0.04, 1))
        if abs(level - ground.mean()) < 0.1 + ground.std():
            return False
        left, top, right, bottom = sprite.box
        rgba = sprite.rgba[top:bottom, left:right]
        alpha = rgba[..., 3]
        # Each material has its own warmth, so any mix of its colours serves.
        materials = rgba[..., :3] @ (_SKIN_IS_WARMEST + rng.normal(0, 0.5, 3))
        materials -= alpha * materials.sum() / alpha.sum()
        patches = pasting.smooth_noise(alpha.shape, max(alpha.shape) / 3, rng) - 0.5
        detail = materials / (materials.std() + 0.02) * rng.uniform(0.1, 0.3) + alpha * patches / 2
        change = alpha * (level - ground) + detail * abs(contrast)
        ground += cv2.GaussianBlur(change.astype(np.float32), (0, 0), rng.uniform(0.4, 0.9))
        return True
