"""Makes scenes of people outside towns, which VisDrone lacks: lying, sitting, swimming, half
hidden or seen from straight above, on open ground, among rocks and in water.

Some people are cut out of photographs and some are rendered. Things that are not people are made
in both ways too, under the same light, so that neither a seam nor a drawn look says anything.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import cv2
import figures
import grounds
import numpy as np
import pasting
import props
from cutouts import read_cutouts
from numpy.random import Generator
from pasting import Pose, Sprite
from rendering import PX_PER_M, STRAIGHT_DOWN_DEG, View, render
from solids import Solid
from wild_sources import is_shore

from detector.boxes import Labels, intersections
from detector.images import Picture, read_picture, write_jpeg
from detector.labels import voc
from detector.labels.dataset import LabelledImage
from detector.labels.formats import read_dataset

CLASSES = ("person", "car", "truck", "bus")
_POSE_SHARES: dict[Pose, float] = {"upright": 0.35, "lying": 0.45, "crouching": 0.2}
_POSE_SHARES_BY_WATER: dict[Pose, float] = {
    "upright": 0.3, "lying": 0.25, "crouching": 0.15, "swimming": 0.3,
}  # fmt: skip
_THING_SHARES = {"cut-out": 0.27, "rock": 0.27, "plant": 0.12, "flotsam": 0.17, "fixture": 0.17}
_THING_SHARES_BY_WATER = {"cut-out": 0.27, "rock": 0.15, "foam": 0.23, "flotsam": 0.35}
_STONES = np.array([
    [1.25, 1.23, 1.18], [1.05, 1.03, 1], [0.8, 0.8, 0.82], [0.45, 0.45, 0.47], [1.1, 0.98, 0.84],
    [0.85, 0.72, 0.6], [1.05, 0.94, 0.89], [0.55, 0.51, 0.44], [1.3, 1.25, 1.12],
    [0.95, 0.94, 0.88],
])  # fmt: skip
_PERSON_HEIGHT_M = 1.72
_PERSON_HEIGHT_PX = (26, 120)
_VEHICLE_LENGTH_IN_PEOPLE = {"car": 2.5, "truck": 4.0, "bus": 5.5}
_STANDING_ASPECT = 1.6
_SCENES_A_VIEW = 48
_PEOPLE_A_SCENE = 7
_RENDERED_SHARE_TILTED, _RENDERED_SHARE_FROM_ABOVE = 0.3, 0.55
_THINGS_A_SCENE = 18
_LISTED_A_FIELD = 8
_MOST_IN_A_FIELD = 1200
_TRIES = 3
_LEAST_LENGTH_PX = 12
"""A smaller person is a blob, which would teach that rocks are people."""
_MOST_WATER_SPREAD = 0.07
_LEAST_CONTRAST = 0.1
"""To be pasted, an object must differ from the ground by this much, and more on busy ground."""

Cutouts = Mapping[str, list[np.ndarray]]
_Key = TypeVar("_Key")


def write_scenes(
    sources: Path, folder: Path, seed: int, numbers: range
) -> dict[str, list[list[int]]]:
    """Writes part of a VOC dataset from what `wild_sources` left in `sources`.

    Each picture's name starts with its background's. Returns, for each picture, the xyxy boxes of
    pasted things that are neither people nor vehicles.
    """
    cutouts = {kind: read_cutouts(sources / kind) for kind in (*CLASSES, "seated", "distractor")}
    backgrounds = read_dataset(sources / "backgrounds").images
    order = np.random.default_rng(seed).permutation(len(backgrounds))
    rng, distractors = np.random.default_rng([seed, 1, numbers.start]), {}
    for turn, number in enumerate(numbers):
        background = backgrounds[order[number % len(order)]]
        tile = read_picture(background.path)
        if turn % _SCENES_A_VIEW == 0:
            bank = _Bank(View.random(rng), grounds.texture(tile), rng)
        scene = _Scene(bank, cutouts, background.ignored, rng)
        scene.populate(tile, by_water=is_shore(background.path.name))
        path = folder / f"{background.path.stem}_{number}.jpg"
        write_jpeg(path, scene.photograph())
        image = LabelledImage(path, background.size, scene.labels(), "", background.ignored)
        voc.write(path.with_suffix(".xml"), path.name, image, CLASSES)
        distractors[path.name] = scene.distractors()
    return distractors


class _Bank:
    """Sprites for one view. Each is rendered when it is first drawn, and then used again."""

    def __init__(self, view: View, texture: np.ndarray, rng: Generator) -> None:
        self.view = view
        self._rng = rng
        self._sprites: dict[tuple[str, int], Sprite] = {}
        self._kinds: dict[str, tuple[int, Sequence[Callable[[Generator], Solid]]]] = {
            "person": (44, [figures.person]),
            "swimmer": (16, [figures.swimmer]),
            "rock": (28, [partial(props.rock, texture), partial(props.outcrop, texture)]),
            "plant": (12, props.PLANTS),
            "flotsam": (24, props.FLOTSAM),
            "fixture": (15, props.FIXTURES),
        }

    def draw(self, kind: str) -> Sprite:
        count, builders = self._kinds[kind]
        number = int(self._rng.integers(count))
        if (kind, number) not in self._sprites:
            solid = builders[number % len(builders)](self._rng)
            clear_depth_m = self._rng.uniform(0.12, 0.5) if kind == "swimmer" else 0
            self._sprites[kind, number] = render(solid, self.view, self._rng, clear_depth_m)
        return self._sprites[kind, number]


class _Scene:
    def __init__(self, bank: _Bank, cutouts: Cutouts, ignored: Labels, rng: Generator) -> None:
        self._bank, self._cutouts, self._rng = bank, cutouts, rng
        self._ignored = self._taken = ignored.xyxy
        self._rows: list[tuple[list[float], int]] = []
        self._things: list[list[int]] = []
        self._person_px = float(np.exp(rng.uniform(*np.log(_PERSON_HEIGHT_PX))))
        self._px_per_m = self._person_px / _PERSON_HEIGHT_M
        self._stone = rng.choice(_STONES)

    def populate(self, tile: Picture, *, by_water: bool) -> None:
        rng = self._rng
        self._by_water, self._at_sea = by_water, by_water and rng.random() < 0.35
        if self._at_sea:
            self._pixels = grounds.open_sea(tile.shape[:2], self._px_per_m, rng)
        elif not by_water and rng.random() < 0.5:
            self._pixels = grounds.covered(tile, self._px_per_m, rng)
        else:
            self._pixels = grounds.regraded(tile, rng, by_water=by_water)
        if rng.random() < (0.2 if by_water else 0.45):
            self._lay_field("rock")
        if not by_water and rng.random() < 0.3:
            self._lay_field("plant")
        if not self._at_sea and rng.random() < 0.45:
            self._add_vehicle()
        from_above = self._bank.view.elevation_deg >= STRAIGHT_DOWN_DEG[0]
        rendered_share = _RENDERED_SHARE_FROM_ABOVE if from_above else _RENDERED_SHARE_TILTED
        for _ in range(_PEOPLE_A_SCENE):
            if rng.random() < rendered_share:
                self._add_rendered_person(swimming=by_water and rng.random() < 0.6)
            else:
                self._add_cut_out_person(_POSE_SHARES_BY_WATER if by_water else _POSE_SHARES)
        for _ in range(_THINGS_A_SCENE):
            self._add_thing(_chosen(_THING_SHARES_BY_WATER if by_water else _THING_SHARES, rng))

    def labels(self) -> Labels:
        return Labels.of(self._rows)

    def distractors(self) -> list[list[int]]:
        """The boxes of pasted things that touch no label and no ignored region."""
        things = np.array(self._things, np.float32).reshape(-1, 4)
        touching = intersections(things, np.vstack([self.labels().xyxy, self._ignored]))
        return things[~touching.any(axis=1)].astype(int).tolist()

    def photograph(self) -> Picture:
        """Lays shade, blur, sharpening, noise and compression over ground and sprites alike."""
        rng, pixels = self._rng, self._pixels
        if rng.random() < 0.2:
            cloud = pasting.rough_noise(pixels.shape[:2], rng.uniform(40, 250), rng)
            shade = ((cloud - rng.uniform(0, 0.9)) * rng.uniform(1, 5)).clip(0, 1)
            shade *= rng.uniform(0.25, 0.55)
            pixels = pixels * cv2.merge([1 - shade * tint for tint in pasting.SHADOW_TINT])
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.35, 0.8))
        sharpening = max(rng.uniform(-0.5, 1), 0)
        pixels = cv2.addWeighted(pixels, 1 + sharpening, cv2.blur(pixels, (3, 3)), -sharpening, 0)
        grain = (rng.random(pixels.shape[:2], np.float32) - 0.5) * rng.uniform(0, 0.04)
        picture = cv2.convertScaleAbs(np.maximum(pixels + cv2.merge([grain] * 3), 0), alpha=255)
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 98))]
        _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), quality)
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB), np.uint8)

    def _lay_field(self, kind: str) -> None:
        """Lays scrub or rocks in drifts, or in a band like a breakwater, with dark gaps between."""
        rng, (height, width) = self._rng, self._pixels.shape[:2]
        length_px = max(self._px_per_m * rng.uniform(0.3, 1.3), 9)
        extent = pasting.rough_noise((height, width), rng.uniform(100, 300), rng)
        if kind == "rock" and rng.random() < 0.4:
            rows, columns = np.ogrid[-height // 2 : height // 2, -width // 2 : width // 2]
            angle = rng.uniform(0, np.pi)
            offset = rows * np.cos(angle) + columns * np.sin(angle) + rng.normal(0, 90)
            extent = extent * 0.2 + 2 - np.abs(offset, dtype=np.float32) / rng.uniform(25, 70)
        extent = ((extent - rng.uniform(-0.3, 0.7)) * 3).clip(0, 1)
        packed = kind == "rock" and rng.random() < 0.6
        if packed:
            self._pixels *= cv2.merge([1 - extent * rng.uniform(0.3, 0.75)] * 3)
        density = rng.uniform(2, 4) if packed else rng.uniform(0.3, 1.2)
        places = rng.integers(0, (width, height), (int(density * extent.size / length_px**2), 2))
        places = places[rng.random(len(places)) < extent[places[:, 1], places[:, 0]] + 0.02]
        places = places[:_MOST_IN_A_FIELD]
        sprites = [self._natural(kind, length_px * rng.lognormal(0, 0.35)) for _ in range(36)]
        boxes = []
        for x, y in places[np.argsort(places[:, 1])].tolist():
            sprite = sprites[rng.integers(len(sprites))]
            across, down = sprite.size.tolist()
            left, top = x - across // 2, y - down // 2
            sprite.paste(self._pixels, left, top)
            whole = min(left, top) >= 0 and left + across <= width and top + down <= height
            if whole and max(across, down) >= _LEAST_LENGTH_PX:
                boxes.append([left, top, left + across, top + down])
        self._things += [boxes[n] for n in rng.permutation(len(boxes))[:_LISTED_A_FIELD]]

    def _add_vehicle(self) -> None:
        kind = CLASSES[self._rng.integers(1, len(CLASSES))]
        vehicle = pasting.turned(self._cut_out(kind), self._rng.normal(0, 8))
        length_px = min(self._person_px * _VEHICLE_LENGTH_IN_PEOPLE[kind], 220)
        self._place(self._shadowed(vehicle, length_px / max(vehicle.shape)), kind)

    def _add_rendered_person(self, *, swimming: bool) -> None:
        rng = self._rng
        person = self._to_scale(self._bank.draw("swimmer" if swimming else "person"), 0.8, 1.1)
        if not swimming and rng.random() < 0.15:
            person = person.half_hidden(rng)
        self._place(person, "person", afloat=swimming)

    def _add_cut_out_person(self, pose_shares: Mapping[Pose, float]) -> None:
        rng = self._rng
        pose = _chosen(pose_shares, rng)
        person = self._cut_out("seated" if pose == "crouching" and rng.random() < 0.5 else "person")
        person = pasting.recoloured(person, rng) if rng.random() < 0.15 else person
        scale = self._person_px / max(person.shape) * rng.uniform(0.85, 1.15)
        standing = len(person) >= _STANDING_ASPECT * person.shape[1]
        if standing:
            person = pasting.posed(person, pose, rng)
            if pose in ("upright", "lying") and rng.random() < 0.25:
                person = pasting.half_hidden(person, rng)
        else:  # already seated, or from above
            person, scale = pasting.turned(person, rng.uniform(0, 360)), scale * 0.65
        sprite = self._shadowed(person, scale, upright=standing and pose == "upright")
        self._place(sprite, "person", afloat=pose == "swimming")

    def _add_thing(self, kind: str) -> None:
        rng = self._rng
        length_px = self._person_px * rng.uniform(0.3, 1.15)
        if kind == "cut-out":
            thing = pasting.turned(self._cut_out("distractor"), rng.uniform(0, 360))
            thing = pasting.recoloured(thing, rng) if rng.random() < 0.3 else thing
            upright = len(thing) > 1.3 * thing.shape[1] and rng.random() < 0.6
            sprite = self._shadowed(thing, length_px / max(thing.shape), upright=upright)
        elif kind == "foam":
            sprite = self._to_scale(grounds.foam(rng), 0.3, 1.3)
        elif kind in ("rock", "plant"):
            sprite = self._natural(kind, length_px)
        else:
            sprite = self._to_scale(self._bank.draw(kind), 0.8, 1.3)
        if kind != "foam" and rng.random() < 0.15:
            sprite = sprite.half_hidden(rng)
        self._place(sprite, None, afloat=self._by_water and rng.random() < 0.3)

    def _cut_out(self, kind: str) -> np.ndarray:
        cutouts = self._cutouts[kind]
        return pasting.sprite_of(cutouts[self._rng.integers(len(cutouts))], self._rng)

    def _shadowed(self, cutout: np.ndarray, scale: float, *, upright: bool = False) -> Sprite:
        view, rgba = self._bank.view, pasting.resized(cutout, scale)
        rgba[..., :3] *= self._rng.uniform(1, 1.25)  # Most were photographed in dull light.
        darkness = max(view.shadow_darkness, 0.12)
        return pasting.with_shadow(rgba, view.shadow_reach, darkness, upright=upright)

    def _to_scale(self, sprite: Sprite, least: float, most: float) -> Sprite:
        return sprite.scaled(self._px_per_m / PX_PER_M * self._rng.uniform(least, most))

    def _natural(self, kind: str, length_px: float) -> Sprite:
        """A rock or a plant of any size. Most of a scene's rocks are of one stone."""
        rng, sprite = self._rng, self._bank.draw(kind)
        tint = rng.normal(1, 0.012, 3) * rng.uniform(0.75, 1.2)
        if kind == "rock":
            tint *= self._stone if rng.random() < 0.8 else rng.choice(_STONES)
        return sprite.scaled(length_px / sprite.size.max()).tinted(tint)

    def _place(self, sprite: Sprite, name: str | None, *, afloat: bool = False) -> None:
        """Pastes the sprite where it touches nothing placed, if a few tries find such a place."""
        rng = self._rng
        if sprite.size.max() < _LEAST_LENGTH_PX:
            return
        for _ in range(_TRIES):
            left, top, right, bottom = box = self._random_box(sprite.size)
            ground = self._pixels[top:bottom, left:right]
            mean, spread = cv2.meanStdDev(ground)
            stranded = afloat and not self._at_sea and spread.max() > _MOST_WATER_SPREAD
            if stranded or intersections(box[None], self._taken).any():
                continue
            lit = sprite.tinted(np.clip(0.65 + mean.mean(), 0.8, 1.1) * rng.uniform(0.85, 1.15))
            clutter = spread.max() * (0.55 + _LEAST_LENGTH_PX / sprite.size.max())
            if _contrast(lit, ground) >= _LEAST_CONTRAST + clutter:
                break
        else:
            return
        if afloat and rng.random() < 0.5:
            splash = self._to_scale(grounds.foam(rng), 0.5, 1.2)
            centre = box[:2] + sprite.size * rng.uniform(0.1, 0.9, 2)
            splash.paste(self._pixels, *(centre - splash.size / 2).astype(int))
        if afloat or self._at_sea:
            lit = lit.with_fainter_shadow(rng.uniform(0.1, 0.5))
        lit.paste(self._pixels, left, top)
        self._taken = np.vstack([self._taken, box])
        if name:
            self._rows.append((box.tolist(), CLASSES.index(name)))
        else:
            self._things.append(box.tolist())

    def _random_box(self, size: np.ndarray) -> np.ndarray:
        rng, room = self._rng, np.subtract(self._pixels.shape[1::-1], size)
        corner = rng.integers(room)
        if len(self._taken) and rng.random() < 0.15:  # People and things often stand together.
            corner = (self._taken[-1, :2] + rng.normal(0, 1.3 * size.max(), 2)).clip(0, room)
        return np.concatenate([corner, corner + size]).astype(int)


def _contrast(sprite: Sprite, ground: np.ndarray) -> float:
    left, top, right, bottom = sprite.box
    body = sprite.rgba[top:bottom, left:right]
    alpha = body[..., 3:]
    return float(np.abs(body[..., :3] - ground * alpha).max(axis=2).sum() / alpha.sum())


def _chosen(shares: Mapping[_Key, float], rng: Generator) -> _Key:
    return list(shares)[rng.choice(len(shares), p=list(shares.values()))]
