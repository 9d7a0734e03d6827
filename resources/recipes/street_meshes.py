"""Builds what stands in streets and yards and is not a vehicle, each centred on the origin."""

import numpy as np
from meshes import (
    Material,
    Mesh,
    block,
    dome,
    end_panel,
    plate,
    ring,
    side_panels,
    skin,
    wheels,
)
from numpy.random import Generator
from vehicle_meshes import clutter, ribs

_STOREY_M = 3.0


def building(rng: Generator) -> Mesh:
    """A house or a block, with rows of windows, and a pitched roof or a flat one."""
    front, half = rng.uniform((4, 3.5), (16, 8))
    x, y, height = (-front, front), (-half, half), _STOREY_M * int(rng.integers(1, 6))
    parts = [block(x, y, (0, height), Material.CARGO, Material.METAL)]
    pane, step = rng.uniform((1, 2.6), (2.2, 4))
    for z in np.arange(1, height, _STOREY_M).tolist():
        for at in np.arange(0.8 - front, front - pane, step).tolist():
            parts.append(side_panels((at, at + pane), half, (z, z + 1.4), Material.GLASS))
        for at in np.arange(0.8 - half, half - pane, step).tolist():
            parts.append(end_panel(front, (at, at + pane), (z, z + 1.4), Material.GLASS))
            parts.append(end_panel(-front, (at + pane, at), (z, z + 1.4), Material.GLASS))
    if rng.random() < 0.4:
        eaves = plate(x, y, height, Material.PAINT).corners[0]
        ridge = eaves * (rng.choice([1, 0.6]), 0, 1) + (0, 0, half * 0.5)
        parts.append(skin([eaves, ridge], Material.PAINT))
        top = height + half * 0.25
    else:
        roof = rng.choice([Material.PAINT, Material.TRIM, Material.METAL])
        parts.append(plate((0.3 - front, front - 0.3), (0.3 - half, half - 0.3), height, roof))
        top = height
    if rng.random() < 0.4:
        parts += ribs(x, half, top, rng.uniform(0.7, 4), Material.METAL)
    if rng.random() < 0.6:  # a row of skylights, dormers or solar panels
        length, width, gap, rise = rng.uniform((0.7, 1, 0.2, 0.05), (2.2, 3.4, 3, 0.9))
        material = rng.choice([Material.GLASS, Material.METAL, Material.CARGO])
        for at in np.arange(1 - front, front - 1 - length, length + gap).tolist():
            parts.append(
                block(
                    (at, at + length),
                    (0.3, 0.3 + width),
                    (top, top + rise),
                    Material.METAL,
                    material,
                )
            )
    return Mesh(parts + clutter(x, half - 0.5, top, int(rng.integers(10)), rng))


def container(rng: Generator) -> Mesh:
    front = rng.choice([1.5, 3.03, 3.03, 6.1])
    box = block((-front, front), (-1.22, 1.22), (0, 2.6), Material.PAINT)
    lines = rng.choice([Material.METAL, Material.TRIM, Material.ROOF])
    return Mesh([box, *ribs((-front, front), 1.1, 2.6, rng.uniform(0.3, 0.6), lines)])


def skip(rng: Generator) -> Mesh:
    front, half = rng.uniform((1, 0.7), (3, 1.2))
    inside = plate((0.1 - front, front - 0.1), (0.1 - half, half - 0.1), 1.2, Material.TRIM)
    walls = block((-front, front), (-half, half), (0, 1.2), Material.PAINT)
    return Mesh([walls, inside, *clutter((-front, front), half, 1, int(rng.integers(7)), rng)])


def kiosk(rng: Generator) -> Mesh:
    """A kiosk, a shed or a bus shelter."""
    front, half = rng.uniform((1, 0.7), (4, 1.7))
    x, y = (-front, front), (-half, half)
    roof = rng.choice([Material.PAINT, Material.GLASS, Material.METAL, Material.CARGO])
    parts = [block(x, y, (0, 2.4), rng.choice([Material.GLASS, Material.CARGO]), Material.METAL)]
    parts.append(dome(ring(x, half, 2.4, (0.01, 0.01)), rng.uniform(0, 0.5), roof))
    if rng.random() < 0.5:
        parts += ribs(x, half, 2.5, rng.uniform(0.6, 1.5), Material.METAL, 0.07)
    return Mesh(parts + clutter(x, half, 2.5, int(rng.integers(2)), rng))


def heap(rng: Generator) -> Mesh:
    """A tarpaulin, a tank, a bush or a bank of snow, which is as smooth as a car."""
    front, half, height = rng.uniform((0.5, 0.5, 0.4), (1.8, 1.5, 1.4))
    rings = [
        ring((-front * share, front * share), half * share, z, (front / 3, front / 3))
        + rng.normal(0, 0.06, (18, 3))
        for share, z in ((1, 0), (0.8, height))
    ]
    return Mesh([skin(rings, Material.PAINT), dome(rings[-1], 0.3, Material.PAINT)])


def pallets(rng: Generator) -> Mesh:
    front, half = rng.uniform((0.5, 0.4), (2.5, 1.3))
    return Mesh(clutter((-front, front), half, 0, int(rng.integers(1, 7)), rng))


def lamp_post(rng: Generator) -> Mesh:
    height, reach = rng.uniform((4, 0.5), (9, 2.5))
    post = block((-0.07, 0.07), (-0.07, 0.07), (0, height), Material.METAL)
    arm = plate((0, reach), (-0.04, 0.04), height, Material.METAL)
    return Mesh([post, arm, plate((reach, reach + 0.7), (-0.15, 0.15), height, Material.CARGO)])


def person(rng: Generator) -> Mesh:
    """Somebody on foot or on two wheels."""
    parts = []
    if rng.random() < 0.3:
        half = rng.uniform(0.04, 0.22)
        parts += [
            wheels((-0.6, 0.6), 0.05, 0.32),
            block((-0.9, 0.9), (-half, half), (0.5, 0.8), Material.ACCENT),
        ]
    legs = block((-0.1, rng.uniform(0.1, 0.35)), (-0.16, 0.16), (0, 0.85), Material.TRIM)
    coat = [ring((-0.16, 0.16), 0.26, z) for z in (0.85, 1.45)]
    head = block(
        (-0.08, 0.1), (-0.08, 0.08), (1.5, 1.72), rng.choice([Material.TRIM, Material.ACCENT])
    )
    return Mesh(
        [*parts, legs, skin(coat, Material.PAINT), dome(coat[-1], 0.08, Material.PAINT), head]
    )
