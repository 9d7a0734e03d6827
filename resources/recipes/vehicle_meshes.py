"""Builds cars, vans, lorries and buses of random proportions, each centred on the origin."""

import numpy as np
from meshes import (
    Faces,
    Material,
    Mesh,
    Span,
    block,
    dome,
    end_panel,
    plate,
    ring,
    side_panels,
    skin,
    wheels,
)  # fmt: skip
from numpy.random import Generator

# Each style has a length and a height in metres, and then the shares of its length, from the rear,
# at which the rear window starts, the roof starts, the roof ends and the windscreen ends.
_STYLES = {
    "saloon": (4.6, 1.43, 0.12, 0.28, 0.58, 0.76),
    "hatchback": (4.0, 1.48, 0.03, 0.15, 0.58, 0.79),
    "estate": (4.65, 1.48, 0.025, 0.12, 0.59, 0.76),
    "suv": (4.6, 1.72, 0.025, 0.1, 0.6, 0.75),
    "people carrier": (4.5, 1.7, 0.02, 0.08, 0.63, 0.85),
    "city car": (3.4, 1.5, 0.02, 0.11, 0.6, 0.83),
    "pickup": (5.4, 1.8, 0.33, 0.37, 0.63, 0.76),
    "van": (5.4, 2.2, 0.005, 0.02, 0.73, 0.87),
}
CAR_STYLES = tuple(_STYLES)
_PILLARS = [2, 4, 6, 11, 13, 15]  # These are faces of a ring.
_BEHIND_THE_DOORS = slice(4, 14)
_HEADLAMPS, _TAIL_LAMPS = [1, 16], [7, 10]
_LORRY_HALF_WIDTH = 1.25


def car(style: str, rng: Generator) -> Mesh:
    length, height, *shares = np.multiply(_STYLES[style], rng.normal(1, [0.06, 0.04] + [0.025] * 4))
    rear, front, belt = -length / 2, length / 2, min(height * 0.64, 1.2)
    half = (0.55 + 0.076 * length) * rng.uniform(0.96, 1.05)
    cabin_rear, roof_rear, roof_front, cabin_front = rear + length * np.array(shares)
    parts = [_car_body((rear, front), half, belt, cabin_front, rng)]
    parts.append(wheels((rear + 0.19 * length, front - 0.19 * length), half, 0.32))
    if style == "pickup":
        bed = rng.choice([Material.TRIM, Material.TRIM, Material.METAL, Material.CARGO])
        parts.append(plate((rear + 0.15, cabin_rear), (0.17 - half, half - 0.17), belt, bed))
    mirror = rng.choice([Material.PAINT, Material.TRIM])
    parts.append(
        plate((cabin_front - 0.62, cabin_front - 0.48), (-half - 0.14, half + 0.14), belt, mirror)
    )
    roof_half = half * (rng.uniform(0.8, 0.88) if style == "van" else rng.uniform(0.63, 0.76))
    curve = rng.uniform(0.15, 0.35)
    back = 0.03 if style in ("van", "pickup") else curve * 0.7
    waist = ring((cabin_rear, cabin_front), half * 0.92, belt, (back, curve))
    eaves = ring((roof_rear, roof_front), roof_half, height - 0.07, (back / 2, curve / 2))
    windows = skin([waist, eaves], Material.GLASS)
    windows.materials[_PILLARS] = Material.PAINT
    if style == "van" and rng.random() < 0.65:
        windows.materials[_BEHIND_THE_DOORS] = Material.PAINT
    parts += [windows, dome(eaves, rng.uniform(0.04, 0.1), Material.ROOF)]
    return Mesh(parts + _roof_fittings(style, (roof_rear, roof_front), roof_half, height, rng))


def lorry(rng: Generator) -> Mesh:
    """A rigid lorry, from a light one with a van's bonnet to a heavy one."""
    length = rng.uniform(5.5, 10.5)
    half, front = min(0.7 + length * 0.06, _LORRY_HALF_WIDTH), length / 2
    cab_rear = front - rng.uniform(1.7, 2.4)
    cab = _cab((cab_rear, front), half * rng.uniform(0.88, 1), 1.5 + length * 0.15, rng)
    return Mesh(
        cab, _load((-front, cab_rear - rng.uniform(0.1, 0.5)), half, 2 + length * 0.16, rng)
    )


def lorry_with_trailer(rng: Generator) -> Mesh:
    half, front = _LORRY_HALF_WIDTH, rng.uniform(6.5, 9)
    cab = _cab((front - 2.3, front), half, rng.uniform(3, 3.7), rng)
    bend, start = rng.normal(0, 0.12) * (rng.random() < 0.4), front - rng.uniform(2.5, 3.2)
    if rng.random() < 0.75:
        trailer = _load((-front, start), half, 3.9, rng)
        return Mesh(cab, [faces.swung(start - 1, bend) for faces in trailer])
    trailer = [faces.swung(-0.5, bend) for faces in _load((-front, -1.5), half, 3.6, rng)]
    return Mesh(cab, _load((-0.5, start), half, 3.6, rng), trailer)


def bus(rng: Generator) -> Mesh:
    front = rng.choice([rng.uniform(3.7, 5), rng.uniform(5.5, 6.8)], p=(0.25, 0.75))
    return Mesh(_bus_section((-front, front), rng.uniform(2.8, 3.5), rng))


def articulated_bus(rng: Generator) -> Mesh:
    front, joint, height = rng.uniform(8.6, 9.3), rng.uniform(-2.2, -1.2), 3.0
    bend = rng.normal(0, 0.25) * (rng.random() < 0.4)
    cloth = rng.choice([Material.TRIM, Material.METAL])
    bellows = [block((joint - 0.9, joint + 0.9), (-1.15, 1.15), (0.4, height - 0.1), cloth)]
    bellows += ribs((joint - 0.8, joint + 0.8), 1.15, height - 0.1, 0.3, Material.TRIM)
    tail = [faces.swung(joint, bend) for faces in _bus_section((-front, joint - 0.7), height, rng)]
    return Mesh(_bus_section((joint + 0.7, front), height, rng), bellows, tail)


def _car_body(x: Span, half: float, belt: float, bonnet_x: float, rng: Generator) -> Faces:
    bulges = (rng.uniform(0.1, 0.35), rng.uniform(0.15, 0.55))
    levels = [
        (0.04, 0.97, 0.2),
        (0, 1, belt * 0.6),
        (0.04, 0.98, belt * 0.85),
        (0.14, 0.9, belt - 0.04),
    ]
    rings = [
        ring((x[0] + inset, x[1] - inset * 1.5), half * share, z, bulges)
        for inset, share, z in levels
    ]
    slope = rng.uniform(0.08, 0.2) / (x[1] - bonnet_x)
    for each in rings[2:]:
        each[:, 2] -= (each[:, 0] - bonnet_x).clip(min=0) * slope
    bumper, shoulder = skin(rings[:3], Material.PAINT), skin(rings[2:], Material.PAINT)
    bumper.materials[[18, 35]] = Material.TRIM  # the grille
    if rng.random() < 0.3:
        bumper.materials[:18] = Material.TRIM
    shoulder.materials[_HEADLAMPS] = Material.LAMP
    shoulder.materials[_TAIL_LAMPS] = Material.TAIL_LAMP
    return Faces.join([bumper, shoulder, dome(rings[-1], rng.uniform(0.04, 0.1), Material.PAINT)])


def _roof_fittings(style: str, x: Span, half: float, z: float, rng: Generator) -> list[Faces]:
    (rear, front), parts = x, []
    if style == "van" and rng.random() < 0.5:
        for y in np.linspace(-0.6, 0.6, rng.integers(3, 7)) * half:
            parts.append(
                plate((rear + 0.2, front - 0.7), (y - 0.015, y + 0.015), z, Material.METAL)
            )
    if rng.random() < 0.25:
        start = max(front - rng.choice([0.7, 0.7, 1.4]), rear + 0.1)
        parts.append(plate((start, front - 0.28), (-half * 0.65, half * 0.65), z, Material.GLASS))
    if style != "saloon" and rng.random() < 0.35:
        rail = rng.choice([Material.TRIM, Material.METAL])
        for y in (-half * 0.85, half * 0.85):
            parts.append(plate((rear + 0.15, front - 0.3), (y - 0.02, y + 0.02), z, rail))
    if rng.random() < 0.08:
        parts += ribs((rear + 0.3, front - 0.3), half, z + 0.1, 0.8, Material.TRIM)
    if rng.random() < 0.08:  # a taxi's sign or a roof box
        back, side = (0.65, 0.25) if rng.random() < 0.6 else (1.9, 0.35)
        parts.append(
            block((front - back, front - 0.5), (-side, side), (z, z + 0.2), Material.ACCENT)
        )
    return parts


def _cab(x: Span, half: float, height: float, rng: Generator) -> list[Faces]:
    (rear, front), belt = x, height * 0.58
    bonnet = rng.uniform(0.4, 0.8) if rng.random() < 0.35 else 0.03
    body = [ring(x, half, z, (0.02, 0.12 + bonnet / 4)) for z in (0.4, belt)]
    waist = ring((rear, front - bonnet), half * 0.98, belt, (0.02, 0.14))
    eaves = ring((rear, front - bonnet - rng.uniform(0.2, 0.5)), half * 0.88, height, (0.02, 0.1))
    windows = skin([waist, eaves], Material.GLASS)
    windows.materials[_BEHIND_THE_DOORS] = Material.PAINT
    mirrors_x = front - bonnet - 0.4
    parts = [
        block((rear - 1.2, rear), (-half * 0.7, half * 0.7), (0.5, 1), Material.TRIM),
        skin(body, Material.PAINT),
        dome(body[-1], 0.05, Material.PAINT),
        end_panel(front, (-half * 0.6, half * 0.6), (0.6, belt * 0.8), Material.TRIM),
        wheels([front - 1.1], half, 0.45),
        plate((mirrors_x - 0.1, mirrors_x), (-half - 0.25, half + 0.25), belt, Material.TRIM),
        windows,
        dome(eaves, rng.uniform(0.05, 0.3), Material.PAINT),
    ]
    if rng.random() < 0.4:
        hatch = rng.choice([Material.TRIM, Material.METAL])
        parts.append(plate((rear + 0.35, rear + 0.8), (-0.3, 0.3), height + 0.1, hatch))
    return parts


def _load(x: Span, half: float, height: float, rng: Generator) -> list[Faces]:
    (rear, front), y = x, (-half, half)
    kind = rng.choice(["box", "open", "tank"], p=(0.58, 0.3, 0.12))
    axles = rear + 1.3 + 1.2 * np.arange(1 + (front - rear) // 5)
    parts = [
        block(x, (-half * 0.9, half * 0.9), (0.6, 1.1), Material.TRIM),
        wheels(axles.tolist(), half, 0.48),
    ]
    if kind == "tank":
        levels = ((0.6, 1.1), (0.97, 1.9), (0.85, 2.5), (0.55, 2.9))
        rings = [ring(x, half * share, z, (0.3, 0.3)) for share, z in levels]
        parts += [skin(rings, Material.CARGO), dome(rings[-1], 0.15, Material.CARGO)]
        return parts + ribs((rear + 1, front - 0.5), 0.3, 3.05, 1.6, Material.TRIM, 0.4)
    if kind == "open":
        top, inner = rng.uniform(1.4, height), (0.1 - half, half - 0.1)
        floor = rng.choice([Material.TRIM, Material.METAL, Material.ACCENT, Material.CARGO])
        parts.append(block(x, y, (1.1, top), rng.choice([Material.PAINT, Material.CARGO])))
        parts.append(plate((rear + 0.1, front - 0.1), inner, top, floor))
        return parts + clutter(x, half - 0.1, top, int(rng.integers(6)), rng)
    parts.append(block(x, y, (1.1, height), Material.CARGO, Material.METAL))
    parts.append(
        plate((rear + 0.06, front - 0.06), (0.06 - half, half - 0.06), height, Material.CARGO)
    )
    if rng.random() < 0.5:
        parts.append(
            side_panels((rear + 0.7, front - 0.7), half, (1.8, height - 0.6), Material.ACCENT)
        )
    if rng.random() < 0.45:
        parts += ribs(x, half, height, rng.uniform(0.5, 1.5), Material.METAL)
    return parts


def _bus_section(x: Span, height: float, rng: Generator) -> list[Faces]:
    (rear, front), half = x, rng.uniform(1.18, 1.28)
    bulges = (rng.uniform(0.05, 0.15), rng.uniform(0.1, 0.3))
    sill, waist = (ring(x, half, z, bulges) for z in (0.3, 1.3))
    eaves = ring((rear + 0.08, front - rng.uniform(0.1, 0.5)), half * 0.96, height - 0.35, bulges)
    edge = ring((rear + 0.2, eaves[0, 0] - 0.15), half * 0.86, height - 0.08, bulges)
    parts = [skin([sill, waist], Material.PAINT), skin([waist, eaves], Material.GLASS)]
    parts.append(wheels((rear + 2.6, front - 2.4), half, 0.48))
    for at in np.arange(rear + 0.3, front - 1, 1.45).tolist():
        parts.append(side_panels((at, at + 0.1), half * 0.98, (1.3, height - 0.35), Material.PAINT))
    roof = rng.choice([Material.PAINT, Material.CARGO])
    parts += [skin([eaves, edge], Material.PAINT), dome(edge, 0.08, roof)]
    at = rear + rng.uniform(0.4, 1.5)
    while at < front - 2:  # hatches, air conditioning and gas tanks
        is_hatch = rng.random() < 0.55
        length, side, rise = (
            (0.7, 0.35, 0.06) if is_hatch else rng.uniform((1.2, 0.6, 0.15), (3, 1, 0.35))
        )
        span = (at, min(at + length, front - 0.9))
        top = rng.choice(
            [Material.METAL, Material.CARGO, Material.TRIM, roof], p=(0.4, 0.3, 0.15, 0.15)
        )
        parts.append(block(span, (-side, side), (height, height + rise), Material.METAL, top))
        if not is_hatch and rng.random() < 0.6:
            parts += ribs(
                (at + 0.3, span[1] - 0.3), side * 0.4, height + rise, 0.6, Material.TRIM, 0.35
            )
        at += length + rng.uniform(0.4, 2.8)
    if rng.random() < 0.2:  # a trolleybus's poles
        parts += [
            plate((rear, rear + 5), (y, y + 0.05), height + 0.6, Material.TRIM) for y in (-0.3, 0.3)
        ]
    return parts


def clutter(x: Span, half: float, z: float, count: int, rng: Generator) -> list[Faces]:
    """Returns boxes of any size that stand on a flat top."""
    parts = []
    for _ in range(count):
        length, width, height = rng.uniform(0.3, (min(x[1] - x[0], 2.5), min(2 * half, 2), 0.8))
        at, side = rng.uniform((x[0], -half), (x[1] - length, half - width))
        material = rng.choice([Material.METAL, Material.CARGO, Material.ACCENT, Material.TRIM])
        parts.append(block((at, at + length), (side, side + width), (z, z + height), material))
    return parts


def ribs(
    x: Span, half: float, z: float, step: float, material: Material, thickness: float = 0.04
) -> list[Faces]:
    starts = np.arange(*x, step).tolist()
    return [plate((at, at + thickness), (-half, half), z, material) for at in starts]
