"""Makes scenes of people outside towns, which VisDrone lacks: lying, crouching, swimming, half
hidden or seen from straight above, on open ground and water.

Things that are not people are pasted in the same way, so that a seam says nothing.
"""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
import pasting
from cutouts import read_cutouts
from numpy.random import Generator
from pasting import Pose

from detector.boxes import Labels, intersections
from detector.images import Picture, read_picture, write_jpeg
from detector.labels import voc
from detector.labels.dataset import LabelledImage
from detector.labels.formats import read_dataset

CLASSES = ("person", "car", "truck", "bus")
_POSE_SHARES: dict[Pose, float] = {
    "upright": 0.25, "lying": 0.35, "crouching": 0.2, "from above": 0.15, "swimming": 0.05,
}  # fmt: skip
_POSE_SHARES_BY_WATER: dict[Pose, float] = {
    "upright": 0.2, "lying": 0.25, "crouching": 0.1, "from above": 0.1, "swimming": 0.35,
}  # fmt: skip
_PERSON_HEIGHT_PX = (18, 110)
_VEHICLE_LENGTH_IN_PEOPLE = {"car": 2.5, "truck": 4.0, "bus": 5.5}
_STANDING_ASPECT = 1.6
_PEOPLE_A_SCENE = 8
_DISTRACTORS_A_SCENE = 22
_LEAST_CONTRAST = 0.07
"""To be pasted, an object must differ from the ground by this much more than the ground varies."""

Cutouts = Mapping[str, list[np.ndarray]]


def write_scenes(sources: Path, folder: Path, count: int, rng: Generator) -> None:
    """Writes a VOC dataset from what `wild_sources` left in `sources`."""
    cutouts = {kind: read_cutouts(sources / kind) for kind in (*CLASSES, "seated", "distractor")}
    backgrounds = read_dataset(sources / "backgrounds").images
    for number in range(count):
        background = backgrounds[number % len(backgrounds)]
        by_water = background.path.name.startswith("shore")
        scene = _Scene(read_picture(background.path), background.ignored, rng)
        scene.populate(cutouts, _POSE_SHARES_BY_WATER if by_water else _POSE_SHARES)
        path = folder / f"{background.path.stem}_{number}.jpg"
        write_jpeg(path, scene.photograph())
        image = LabelledImage(path, background.size, scene.labels(), "", background.ignored)
        voc.write(path.with_suffix(".xml"), path.name, image, CLASSES)


class _Scene:
    def __init__(self, background: Picture, ignored: Labels, rng: Generator) -> None:
        self._rng = rng
        self._pixels = _regraded(background, rng)
        self._taken = ignored.xyxy
        self._rows: list[tuple[list[float], int]] = []
        self._person_px = float(np.exp(rng.uniform(*np.log(_PERSON_HEIGHT_PX))))
        self._exposure = float(np.clip(self._pixels.mean() / 0.42, 0.7, 1.2))
        sun = rng.normal(0, 0.15, 2)
        self._shadow = np.array([*sun, max(rng.uniform(-0.2, 0.65), 0.05)], np.float32)

    def populate(self, cutouts: Cutouts, pose_shares: Mapping[Pose, float]) -> None:
        rng = self._rng

        def drawn(kind: str) -> np.ndarray:
            return pasting.sprite_of(cutouts[kind][rng.integers(len(cutouts[kind]))], rng)

        if rng.random() < 0.5:
            kind = CLASSES[rng.integers(1, len(CLASSES))]
            vehicle = pasting.turned(drawn(kind), rng.normal(0, 8))
            length_px = self._person_px * _VEHICLE_LENGTH_IN_PEOPLE[kind]
            self._place(vehicle, min(length_px, 220) / max(vehicle.shape), kind)
        for _ in range(_PEOPLE_A_SCENE):
            pose = list(pose_shares)[rng.choice(len(pose_shares), p=list(pose_shares.values()))]
            person = drawn("seated" if pose == "crouching" and rng.random() < 0.4 else "person")
            person = pasting.recoloured(person, rng) if rng.random() < 0.25 else person
            scale = self._person_px / max(person.shape)
            if len(person) < _STANDING_ASPECT * person.shape[1]:  # already seated, or from above
                person, scale = pasting.turned(person, rng.uniform(0, 360)), scale * 0.6
            else:
                person = pasting.posed(person, pose, rng)
                if pose in ("upright", "lying") and rng.random() < 0.3:
                    person = pasting.half_hidden(person, rng)
            self._place(person, scale, "person")
        for _ in range(_DISTRACTORS_A_SCENE):
            thing = drawn("distractor") if rng.random() < 0.6 else self._boulder()
            thing = pasting.turned(thing, rng.uniform(0, 360))
            thing = pasting.half_hidden(thing, rng) if rng.random() < 0.2 else thing
            self._place(thing, self._person_px * rng.uniform(0.25, 1.3) / max(thing.shape), None)

    def labels(self) -> Labels:
        return Labels.of(self._rows)

    def photograph(self) -> Picture:
        """Lays patches of shade, blur and noise over ground and sprites alike."""
        rng, pixels = self._rng, self._pixels
        if rng.random() < 0.25:
            cloud = pasting.smooth_noise(pixels.shape[:2], rng.uniform(15, 150), rng)
            shade = ((cloud - rng.uniform(0.4, 0.7)) * rng.uniform(3, 15)).clip(0, 1)[..., None]
            pixels = pixels * (1 - shade * rng.uniform(0.3, 0.7) * np.array([1, 0.96, 0.86]))
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.3, 0.7))
        pixels = pixels + rng.normal(0, rng.uniform(0, 0.012), (*pixels.shape[:2], 1))
        return (pixels.clip(0, 1) * 255).astype(np.uint8)

    def _place(self, sprite: np.ndarray, scale: float, name: str | None) -> None:
        """Pastes the sprite at a free place, if one try finds one."""
        rng = self._rng
        sprite = pasting.resized(sprite, scale * rng.uniform(0.85, 1.15))
        sprite[..., :3] *= self._exposure * rng.uniform(0.8, 1.25)
        height, width = sprite.shape[:2]
        top, left = rng.integers(np.subtract(self._pixels.shape[:2], (height, width)))
        box = np.array([[left, top, left + width, top + height]], np.float32)
        ground, alpha = self._pixels[top : top + height, left : left + width], sprite[..., 3:]
        contrast = np.abs(sprite[..., :3] - ground * alpha).max(axis=2).sum() / alpha.sum()
        visible = contrast >= _LEAST_CONTRAST + ground.std(axis=(0, 1)).max()
        if intersections(box, self._taken).any() or (name and not visible):
            return
        reach_px = max(height, width) * rng.uniform(0.3, 1)
        shadow = self._shadow * np.array([reach_px, reach_px, 1], np.float32)
        pasting.paste(self._pixels, sprite, left, top, shadow)
        self._taken = np.vstack([self._taken, box])
        if name:
            self._rows.append((box[0].tolist(), CLASSES.index(name)))

    def _boulder(self) -> np.ndarray:
        """A rock or a stump: an uneven lump of grey or brown, lit from one side."""
        rng, shape = self._rng, (64, int(self._rng.integers(28, 64)))
        y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in shape), indexing="ij")
        dome = 1 - np.hypot(x, y) - 0.45 * pasting.smooth_noise(shape, rng.uniform(12, 30), rng)
        facets = pasting.smooth_noise(shape, rng.uniform(6, 20), rng)
        grain = pasting.smooth_noise(shape, 2, rng)
        light = 0.5 + rng.uniform(0, 0.45) * x + rng.uniform(0.2, 0.7) * facets + 0.2 * grain
        tint = 1 + rng.uniform(-0.06, 0.2) * np.array([1, 0, -1])
        colour = (light[..., None] * tint * rng.uniform(0.15, 0.9)).clip(0, 1)
        alpha = (dome * 20).clip(0, 1)[..., None]
        return np.dstack([colour * alpha, alpha]).astype(np.float32)


def _regraded(background: Picture, rng: Generator) -> np.ndarray:
    """Few sites were photographed, so their colours are varied widely: green turns to straw, and
    brown water to blue."""
    hsv = cv2.cvtColor(background.astype(np.float32) / 255, cv2.COLOR_RGB2HSV)
    if rng.random() < 0.5:
        hsv[..., 0] = (hsv[..., 0] + rng.choice([-45, -25, 25, 130]) + rng.normal(0, 8)) % 360
    hsv[..., 1] = np.minimum(hsv[..., 1] * rng.uniform(0.4, 1.3), 1)
    pixels = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)
    mean = pixels.mean()
    return ((pixels - mean) * rng.uniform(0.9, 1.6) + rng.uniform(0.3, 0.55)).clip(0, 1)
