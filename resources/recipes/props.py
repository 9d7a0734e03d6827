"""Builds the things outdoors that are taken for people: rocks, plants, wood and litter."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from figures import cloth_colour
from numpy.random import Generator
from solids import SPACING_M, Solid, X, Y, Z, ball, capsule, joined, solid_noise, unit

_ROCK_RADIUS_M = 0.4
_LEAVES = np.array([
    [0.25, 0.36, 0.15], [0.36, 0.46, 0.2], [0.17, 0.26, 0.14], [0.45, 0.48, 0.36],
    [0.58, 0.52, 0.33], [0.38, 0.29, 0.22], [0.72, 0.66, 0.48],
])  # fmt: skip
_WOODS = np.array([[0.25, 0.19, 0.14], [0.45, 0.35, 0.25], [0.55, 0.52, 0.48], [0.8, 0.75, 0.67]])


def rock(texture: np.ndarray, rng: Generator) -> Solid:
    """A pale grey rock, mottled by `texture`, which is a map of values around 0.

    It is the space inside a few random planes, with edges that are more or less worn.
    """
    directions = _upper_directions()
    faces = unit(np.vstack([np.eye(3), -np.eye(3), rng.normal(0, 1, (rng.integers(3, 10), 3))]))
    faces = unit(faces + rng.normal(0, 0.22, faces.shape)) / rng.uniform(0.62, 1, (len(faces), 1))
    faces = faces.astype(np.float32)
    sharpness = float(rng.choice([5, 12, 25, 40]))
    nearness = np.maximum(faces @ directions.T, 0.2)
    weights = nearness ** (sharpness - 1)
    radii = np.minimum((weights * nearness).sum(axis=0) ** (-1 / sharpness), 1.25)
    stretch = np.array([1, rng.uniform(0.45, 1), rng.uniform(0.4, 1)], np.float32)
    points = directions * radii[:, None] * stretch * _ROCK_RADIUS_M
    points *= 1 + 0.1 * solid_noise(points, 0.3, rng)[:, :1]
    places = (points[:, :2] + points[:, 2:] / 2) * rng.uniform(40, 160) + rng.uniform(0, 999, 2)
    rows, columns = (places.astype(int) % texture.shape).T
    grey = 0.66 * (1 + texture[rows, columns, None] * rng.uniform(0.04, 0.2))
    stone = Solid.of(points, unit(weights.T @ faces) / stretch, grey).moved(Z * 0.06)
    if rng.random() < 0.3:  # lichen, moss or wet
        patches = solid_noise(points, 0.2, rng)[:, 0] > 0.35
        stone = stone.painted(patches, rng.choice([*_LEAVES[3:], *_WOODS]) * 0.6 + 0.22)
    return stone.roughened(rng.uniform(0.08, 0.25), rng.uniform(0.1, 0.38), 0.08, rng)


def outcrop(texture: np.ndarray, rng: Generator) -> Solid:
    """A few rocks that lean on each other, whose lumps can look like a head and shoulders."""
    stone, lumps = rock(texture, rng), []
    for number in range(rng.integers(2, 5)):
        size = rng.uniform(0.35, 0.9) if number else 1
        lump = Solid(stone.points * size, stone.normals, stone.colours * rng.uniform(0.8, 1.15))
        offset = rng.normal(0, (0.26, 0.14, 0.04))
        lumps.append(lump.turned(Z, rng.uniform(0, 360)).moved(offset))
    return joined(lumps)


def bush(rng: Generator) -> Solid:
    size = rng.uniform((0.15, 0.12, 0.1), (0.28, 0.22, 0.25))
    boughs = rng.normal(0, size, (rng.integers(6, 25), 3))
    twigs = rng.choice(boughs, 350) + rng.normal(0, 0.065, (350, 3))
    leaves = np.repeat(twigs, 20, axis=0) + rng.normal(0, 0.016, (7000, 3))
    leaves[:, 2] = np.abs(leaves[:, 2])
    colours = rng.choice(_LEAVES) * np.repeat(rng.uniform(0.8, 1.45, (350, 1)), 20, axis=0)
    return Solid.of(leaves, unit(leaves) + Z + rng.normal(0, 0.4, leaves.shape), colours)


def tuft(rng: Generator) -> Solid:
    tips = rng.normal((rng.uniform(0, 0.2), 0, 0.45), (0.2, 0.2, 0.12), (160, 1, 3))
    along = np.linspace(0, 1, 40)[:, None]
    blades = rng.normal(0, 0.05, tips.shape) * (X + Y) + tips * along ** np.array([1.6, 1.6, 0.8])
    colours = rng.choice(_LEAVES) * rng.uniform(0.8, 1.4, (160, 1, 1)) * (0.8 + 0.4 * along)
    return Solid.of(blades, Z + rng.normal(0, 0.3, blades.shape), colours.reshape(-1, 3))


def stump(rng: Generator) -> Solid:
    radius, height, bark = rng.uniform(0.12, 0.25), rng.uniform(0.2, 0.8), rng.choice(_WOODS)
    trunk = capsule(Z * 0, Z * height, (radius * 1.25, radius), bark, roundness=0.1)
    trunk = trunk.painted(trunk.points[:, 2] > height, rng.choice(_WOODS) * 1.15)
    tips = rng.normal(0, 0.25, (3, 3)) * (X + Y)
    roots = [capsule(Z * 0.1, tip, (0.08, 0.03), bark) for tip in tips]
    return joined([trunk, *roots]).roughened(0.1, 0.5, 0.15, rng)


def log(rng: Generator) -> Solid:
    radius, length, bark = rng.uniform(0.05, 0.17), rng.uniform(0.9, 2), rng.choice(_WOODS)
    bend = X * length / 2 + Y * rng.normal(0, 0.1)
    parts = [
        capsule(X * 0, bend, (radius, radius * 0.9), bark, roundness=0.2),
        capsule(bend, X * length, (radius * 0.9, radius * 0.65), bark, roundness=0.2),
    ]
    for share in rng.random(rng.integers(0, 4)):
        fork = X * length * share
        tip = fork + rng.normal((0.2, 0, 0.1), (0.2, 0.35, 0.08))
        parts.append(capsule(fork, tip, (radius * 0.45, 0.015), bark))
    return joined(parts).moved(Z * radius).roughened(0.2, 0.4, 0.2, rng)


def post(rng: Generator) -> Solid:
    """A fence post, a bollard, or a pole with a lamp or a sign."""
    radius, top = rng.uniform(0.03, 0.1), Z * rng.uniform(0.8, 2.1) + X * rng.normal(0, 0.06)
    colour = rng.choice(_WOODS) if rng.random() < 0.6 else cloth_colour(rng, 0.3)
    parts = [capsule(Z * 0, top, (radius, radius), colour, roundness=0.3)]
    if rng.random() < 0.35:
        size = rng.uniform((0.06, 0.06, 0.2), (0.2, 0.4, 0.4))
        parts.append(_box(size, cloth_colour(rng)).moved(top - Z * 0.2))
    return joined(parts).roughened(0.1, 0.2, 0.15, rng)


def buoy(rng: Generator) -> Solid:
    """A float, a marker or a traffic cone."""
    radius, colour = rng.uniform(0.16, 0.3), cloth_colour(rng, 0.8)
    if rng.random() < 0.5:
        return ball(Z * radius / 2, radius, colour).roughened(0.2, 0.05, 0.08, rng)
    cone = capsule(Z * 0, Z * rng.uniform(0.5, 1.1), (radius, 0.04), colour, roundness=0.3)
    return cone.painted(np.abs(cone.points[:, 2] - 0.4) < rng.uniform(-0.05, 0.12), 0.92)


def barrel(rng: Generator) -> Solid:
    """A round bin or a drum, which may lie on its side."""
    radius, height = rng.uniform(0.18, 0.28), rng.uniform(0.5, 1)
    drum = capsule(Z * 0, Z * height, (radius * 0.9, radius), cloth_colour(rng), roundness=0.1)
    mouth = (np.hypot(*drum.points.T[:2]) < radius * 0.82) & (drum.points[:, 2] > height)
    drum = drum.painted(mouth, cloth_colour(rng, 0.15)).roughened(0.2, 0.1, 0.12, rng)
    return drum.turned(X, 90).grounded() if rng.random() < 0.25 else drum


def crate(rng: Generator) -> Solid:
    """A square bin, a cool box or a bench, with a lid."""
    size, colour = rng.uniform((0.3, 0.3, 0.25), (1, 0.55, 0.9)), cloth_colour(rng, 0.35)
    lid = _box(size * (1.08, 1.08, 0.06), colour if rng.random() < 0.6 else cloth_colour(rng))
    return joined([_box(size, colour), lid.moved(Z * size[2])]).roughened(0.2, 0.1, 0.1, rng)


def vent(rng: Generator) -> Solid:
    """A pipe with a cowl, on a square of flashing."""
    metal, radius, top = rng.uniform(0.2, 0.9), rng.uniform(0.06, 0.14), Z * rng.uniform(0.3, 0.8)
    flashing = _box(np.array([4, 4, 0.3]) * radius * rng.uniform(0.6, 1.3), rng.uniform(0.2, 0.8))
    cowl = ball(top, radius * rng.uniform(1.1, 1.9), metal, rng.uniform(0.2, 0.9))
    pipe = capsule(Z * 0, top, (radius, radius), metal)
    return joined([flashing, pipe, cowl]).roughened(0.15, 0.15, 0.12, rng)


def sheet(rng: Generator) -> Solid:
    """A towel, a tarpaulin or a plastic bag, which is flat or crumpled."""
    flat = _grid(X * rng.uniform(0.4, 1.3), Y * rng.uniform(0.3, 0.7))
    crumpling = rng.uniform(0.01, 0.1)
    points = flat + solid_noise(flat, 0.6, rng) * crumpling + Z * crumpling * 1.5
    cloth = Solid.of(points, flat * 0 + Z, cloth_colour(rng, 0.65))
    if rng.random() < 0.35:
        cloth = cloth.painted(np.sin(flat[:, 0] * rng.uniform(5, 40)) > 0, cloth_colour(rng))
    return cloth.roughened(0.22, crumpling * 8, crumpling, rng)


def litter(rng: Generator) -> Solid:
    """A few bottles, cans and scraps."""
    pieces = []
    for start in rng.normal(0, 0.22, (rng.integers(2, 6), 3)) * (X + Y) + Z * 0.04:
        end, radius = start + rng.normal(0, (0.1, 0.1, 0.01)), rng.uniform(0.03, 0.09)
        pieces.append(capsule(start, end, (radius, radius), cloth_colour(rng), roundness=0.4))
    heap = joined(pieces)
    return replace(heap, points=heap.points + solid_noise(heap.points, 0.15, rng) * 0.015)


PLANTS: tuple[Callable[[Generator], Solid], ...] = (bush, bush, tuft)
FLOTSAM: tuple[Callable[[Generator], Solid], ...] = (buoy, buoy, log, barrel, sheet, litter)
FIXTURES: tuple[Callable[[Generator], Solid], ...] = (stump, post, post, crate, vent)


def _box(size: np.ndarray, colour: np.ndarray | float) -> Solid:
    """A box that stands on the origin."""
    faces = []
    for axis in range(3):
        depth, *sides = np.roll(np.diag(size), -axis, axis=0)
        face = _grid(*sides) + Z * size[2] / 2
        faces += [
            Solid.of(face + way * depth / 2, face * 0 + way * depth, colour) for way in (-1, 1)
        ]
    return joined(faces)


def _grid(length: np.ndarray, width: np.ndarray) -> np.ndarray:
    """The points of a rectangle that is centred on the origin."""
    along, across = (
        np.linspace(-side / 2, side / 2, int(np.linalg.norm(side) / SPACING_M) + 2)
        for side in (length, width)
    )
    return (along[:, None] + across).reshape(-1, 3).astype(np.float32)


@cache
def _upper_directions() -> np.ndarray:
    """Evenly spread directions, without those that lead well under the ground."""
    up = np.linspace(-0.35, 1, 12000)
    angle, out = np.arange(len(up)) * np.pi * (3 - np.sqrt(5)), np.sqrt(1 - up**2)
    return np.column_stack([out * np.cos(angle), out * np.sin(angle), up]).astype(np.float32)
