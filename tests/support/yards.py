"""A simulated vehicle yard on two days, with packed rows, sheds, traffic, and each day's light.

Places are complex numbers of metres, east and north.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from app.simulation import town

PX_PER_M = 12
HALF_M = 110
_BAY_M, _BAY_LENGTH_M, _AISLE_M = 2.6, 5.4, 7.0
_COLOURS = [
    *[(232, 232, 230)] * 3, *[(176, 180, 186)] * 2, *[(36, 38, 44)] * 2, (104, 108, 114),
    (176, 36, 36), (40, 76, 156), (46, 116, 110), (226, 182, 44),
]  # fmt: skip
_MOST_PARTS = 7
_GLASS = (28, 36, 48)
_CIRCLE = np.exp(1j * np.linspace(0, 2 * np.pi, 20, endpoint=False))
_TAKEN, _LEAVES, _IS_REPLACED, _IS_FILLED = 0.75, 0.15, 0.12, 0.4


class Part(NamedTuple):
    """A flat, convex piece of something, with its front towards positive real numbers."""

    outline: np.ndarray
    height_m: float
    colour: tuple


@dataclass(frozen=True, eq=False)
class Thing:
    """A vehicle or a shed. Its first part is its whole outline."""

    parts: list
    middle: complex
    facing: complex
    speed_m_s: float = 0

    def placed(self, outline, time_s=0):
        return self.middle + self.facing * (outline + self.speed_m_s * time_s)

    @cached_property
    def points(self):
        """The east, north and height of its outline on the ground, and then of each part's. The
        last part is repeated, so that all things have as many."""
        levels = [self.parts[0]._replace(height_m=0), *self.parts]
        levels += levels[-1:] * (_MOST_PARTS + 1 - len(levels))
        places = self.placed(np.array([each.outline for each in levels]))
        heights_m = np.array([[each.height_m] for each in levels])
        return np.stack(np.broadcast_arrays(places.real, places.imag, heights_m), axis=-1)


class Light(NamedTuple):
    shadow: complex
    """Where the shadow of a point a metre up falls."""
    depth: float
    """The share of the light that a shadow takes."""
    gains: np.ndarray
    gamma: float

    @classmethod
    def random(cls, rng):
        depth = rng.choice([0.08, 0.4, 0.55])
        cast = 1 + rng.normal(0, 0.05) * np.array([1, 0, -1])
        shadow = rng.uniform(0.5, 1.8) * np.exp(2j * np.pi * rng.random())
        return cls(shadow, depth, rng.uniform(0.7, 1.25) * cast, rng.uniform(0.8, 1.25))

    def dimmed(self, shade):
        """Returns the light that is left of each colour. Shadows are lit by the blue sky."""
        return 1 - self.depth * shade[..., None] * np.float32([1.06, 1, 0.88])


@dataclass
class Ground:
    """One day of a site. Its pictures are centred on the origin, with north at the top."""

    picture: np.ndarray
    px_per_m: float
    shade: np.ndarray
    """From 0 to 1: the shadows of clouds and sheds, which fall on vehicles too."""
    light: Light
    bays: dict
    """The vehicle in each bay. One that stays is the same object on both days."""
    others: list
    """The sheds, and the vehicles that drive."""


def make_yard(seed, *, fleet=False):
    """Returns the ground on each of the two days. A fleet's vehicles have no trim, so that those of
    one type and colour can hardly be told apart."""
    rng = np.random.default_rng([seed, 1])
    picture, bays, aisles_m = _paved(rng)
    sheds = [_shed(complex(x, y), rng) for x in (-60, -15, 35) for y in (-50, 50)]
    first = {number: _parked(*bay, rng) for number, bay in enumerate(bays) if rng.random() < _TAKEN}
    second = {}
    for number, bay in enumerate(bays):
        chance = rng.random()
        if number in first and chance > _LEAVES + _IS_REPLACED:
            second[number] = first[number]
        elif chance < (_IS_REPLACED if number in first else _IS_FILLED):
            second[number] = _parked(*bay, rng)
    if not fleet:
        trim_rng = np.random.default_rng([seed, 5])
        for vehicle in dict.fromkeys([*first.values(), *second.values()]):
            vehicle.parts.extend(_trim(vehicle.parts, trim_rng))
    days = []
    for parked in (first, second):
        light = Light.random(rng)
        drivers = [_driver(y_m, rng) for y_m in aisles_m]
        ground = _stained(picture.copy(), rng, 60) * light.dimmed(_shadows(parked.values(), light))
        shade = np.maximum(_shadows(sheds, light), clouds(picture.shape, rng))
        days.append(
            Ground(ground.astype(np.uint8), PX_PER_M, shade, light, parked, drivers + sheds)
        )
    return days


def clouds(shape, rng):
    noise = cv2.resize(rng.normal(size=(7, 7)), shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return (4 * noise - 3).clip(0, 1).astype(np.float32)


def _px(places):
    return np.stack([HALF_M + np.real(places), HALF_M - np.imag(places)], axis=-1) * PX_PER_M


def _fill(picture, places, colour):
    cv2.fillConvexPoly(picture, np.int32((_px(places) - 0.5) * 16), colour, cv2.LINE_AA, 4)


def slab(rear_m, front_m, half_width_m, roundness=0.3):
    along, across = (np.sign(v) * np.abs(v) ** roundness for v in (_CIRCLE.real, _CIRCLE.imag))
    return (rear_m + front_m + along * (front_m - rear_m)) / 2 + 1j * half_width_m * across


def _paved(rng):
    """Returns the picture, each bay's middle and direction, and how far north each aisle is."""
    picture = np.empty((2 * HALF_M * PX_PER_M,) * 2 + (3,), np.uint8)
    picture[:] = np.array((92, 116, 70)) + rng.integers(-12, 13, 3)
    for _ in range(250):
        town.draw_tree(picture, rng.uniform(0, len(picture), 2), rng)
    asphalt = np.array((88, 90, 94)) + rng.integers(0, 50)
    _fill(picture, slab(-84, 84, 42, 0.05), asphalt.tolist())
    bays, pitch_m = [], 2 * _BAY_LENGTH_M + _AISLE_M
    for y_m in pitch_m * np.arange(-1.5, 2):
        for start_m in np.array([-76, -23, 30]) + rng.uniform(-2, 2, 3):
            for bay in range(count := rng.integers(12, 18)):
                x_m = start_m + (bay + 0.5) * _BAY_M
                bays += [complex(x_m, y_m + side * _BAY_LENGTH_M / 2) for side in (-1, 1)]
            for x_m in start_m + _BAY_M * np.arange(count + 1):
                line = slab(-0.04, 0.04, _BAY_LENGTH_M, 0.05) + complex(x_m, y_m)
                _fill(picture, line, (200, 200, 194))
    picture = town.weathered(_stained(picture, rng, 500), rng)
    return picture, [(middle, 1j) for middle in bays], pitch_m * np.arange(-1, 2)


def _stained(picture, rng, count):
    """Adds oil, puddles and patches."""
    for x, y in _px(rng.uniform(-84, 84, count) + 1j * rng.uniform(-42, 42, count)).astype(int):
        stain = np.zeros((64, 64), np.float32)
        axes = rng.integers(2, 22, 2).tolist()
        cv2.ellipse(stain, (32, 32), axes, rng.uniform(0, 180), 0, 360, rng.uniform(-0.3, 0.12), -1)
        area = picture[y - 32 : y + 32, x - 32 : x + 32]
        area[:] = (area * (1 + cv2.blur(stain, (5, 5))[..., None])).clip(0, 255)
    return picture


def _vehicle(rng):
    """Returns the parts of a saloon, a hatchback or a van."""
    colour = (np.array(_COLOURS[rng.integers(len(_COLOURS))]) * rng.uniform(0.92, 1.05)).tolist()
    kind = rng.choice(3, p=[0.45, 0.4, 0.15])
    half_m = (2.3, 2.1, 2.5)[kind] * rng.uniform(0.92, 1.06)
    wide_m, top_m = rng.uniform(0.85, 0.95) + 0.07 * (kind == 2), (1.45, 1.55, 2.2)[kind]
    edges = ((-0.7, -0.42, 0.16, 0.48), (-0.92, -0.7, 0.18, 0.5), (-0.96, -0.96, 0.46, 0.72))[kind]
    back_m, rear_m, front_m, nose_m = half_m * (edges + rng.normal(0, 0.03, 4)).clip(-0.97, 1)
    parts = [
        Part(slab(-half_m, half_m, wide_m, 0.35), 0.9, colour),
        Part(slab(back_m, nose_m, 0.85 * wide_m, 0.4), (0.9 + top_m) / 2, _GLASS),
        Part(slab(rear_m, front_m, 0.74 * wide_m), top_m, [1.05 * each for each in colour]),
    ]
    if rng.random() < 0.3:
        parts.append(Part(slab(front_m - 0.7, front_m - 0.2, 0.4, 0.1), top_m, _GLASS))
    return parts


def _trim(parts, rng):
    """Returns three marks, each on the roof or on the bonnet: rails, bars, vents, signs or dirt."""
    body, glass, roof = parts[:3]
    marks = []
    for on_roof in rng.random(3) < 0.7:
        below = roof if on_roof else body
        rear_m = roof.outline.real.min() if on_roof else glass.outline.real.max()
        length_m, half_width_m = below.outline.real.max() - rear_m, roof.outline.imag.max()
        along, across = [(0.8, 0.12), (0.1, 0.9), (0.3, 0.4)][rng.integers(3)]
        start_m = rear_m + length_m * rng.uniform(0, 1 - along)
        outline = slab(start_m, start_m + along * length_m, across * half_width_m, 0.2)
        outline += 1j * half_width_m * (1 - across) * rng.uniform(-1, 1)
        colour = np.add(below.colour, np.sign(130 - np.mean(below.colour)) * rng.uniform(30, 90))
        marks.append(Part(outline, below.height_m, colour.clip(0, 255).tolist()))
    return marks


def _parked(middle, direction, rng):
    facing = direction * rng.choice([-1, 1]) * np.exp(1j * rng.normal(0, 0.03))
    return Thing(_vehicle(rng), middle + direction * complex(*rng.normal(0, (0.2, 0.12))), facing)


def _driver(y_m, rng):
    facing = rng.choice([-1, 1]) + 0j
    driver = Thing(_vehicle(rng), complex(-facing.real * rng.uniform(20, 60), y_m), facing)
    return replace(driver, speed_m_s=rng.uniform(2, 4))


def _shed(middle, rng):
    half_m, wide_m, height_m = rng.uniform((8, 5, 5), (16, 9, 10))
    colour = rng.uniform(90, 190) + rng.normal(0, 12, 3)
    parts = [Part(slab(-half_m, half_m, wide_m, 0.02), height_m, colour.tolist())]
    for x_m in rng.uniform(1 - half_m, half_m - 2, 3):
        light = slab(x_m, x_m + 1, 0.5, 0.05) + 1j * rng.uniform(-0.8, 0.8) * wide_m
        parts.append(Part(light, height_m, (1.25 * colour).tolist()))
    return Thing(parts, middle + complex(*rng.normal(0, (5, 1))), 1)


def _shadows(things, light):
    shade = np.zeros((2 * HALF_M * PX_PER_M,) * 2, np.uint8)
    for thing in things:
        tips = [thing.placed(part.outline) + light.shadow * part.height_m for part in thing.parts]
        corners = _px(np.concatenate([thing.placed(thing.parts[0].outline), *tips]))
        cv2.fillConvexPoly(shade, cv2.convexHull(np.int32(corners * 16)), 255, cv2.LINE_AA, 4)
    return shade / np.float32(255)
