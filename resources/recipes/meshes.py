"""Builds low-polygon models in metres, with x forwards, y to the left and z up."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

Span = tuple[float, float]


class Material(IntEnum):
    PAINT = 0
    ROOF = 1
    GLASS = 2
    TRIM = 3
    LAMP = 4
    TAIL_LAMP = 5
    CARGO = 6
    METAL = 7
    ACCENT = 8


@dataclass(frozen=True)
class Faces:
    """Quadrilaterals whose corners run anticlockwise as seen from outside."""

    corners: np.ndarray
    materials: np.ndarray

    @classmethod
    def of(cls, corners: Sequence[object] | np.ndarray, material: Material) -> "Faces":
        return cls(np.array(corners, np.float32), np.full(len(corners), material))

    @classmethod
    def join(cls, parts: Sequence["Faces"]) -> "Faces":
        return cls(
            np.concatenate([part.corners for part in parts]),
            np.concatenate([part.materials for part in parts]),
        )

    def swung(self, pivot_x: float, angle: float) -> "Faces":
        """Turns the faces about an upright axis, as a trailer turns about its hitch."""
        pivot = np.array([pivot_x, 0, 0])
        return Faces((self.corners - pivot) @ turning(angle).T + pivot, self.materials)


class Mesh:
    """Sections that stand side by side, such as a cab and its load.

    The farthest section is painted first, and each one's faces in their own order. So within a
    section, whatever lies on or above something else must come after it.
    """

    def __init__(self, *sections: Sequence[Faces]) -> None:
        joined = [Faces.join(section) for section in sections]
        whole = Faces.join(joined)
        self.corners, self.materials = whole.corners, whole.materials
        self.section_of = np.repeat(np.arange(len(joined)), [len(s.materials) for s in joined])
        self.centres = np.array([s.corners.mean(axis=(0, 1)) * (1, 1, 0) for s in joined])
        first, second, third, fourth = self.corners.transpose(1, 0, 2)
        normals = np.cross(third - first, fourth - second)
        self.normals = normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9)
        self.length, self.width, _ = np.ptp(self.corners, axis=(0, 1)).tolist()


def turning(angle: float) -> np.ndarray:
    """Returns the matrix that turns points about the z axis."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def ring(x: Span, half_width: float, z: float, bulges: Span = (0.1, 0.1)) -> np.ndarray:
    """Returns 18 points around a rounded outline, whose rear and front bulge by so many metres."""
    (rear, front), (back, nose) = x, bulges
    middle, corner = (rear + front) / 2, min(0.16, (front - rear) / 10)
    left = [
        (front - nose * 0.25, 0.5), (front - nose, 0.87), (front - nose - corner, 0.98),
        (middle + 0.05, 1), (middle - 0.05, 1),
        (rear + back + corner, 0.98), (rear + back, 0.87), (rear + back * 0.25, 0.5),
    ]  # fmt: skip
    outline = [(front, 0), *left, (rear, 0), *((along, -side) for along, side in left[::-1])]
    return np.array([(along, side * half_width, z) for along, side in outline])


def skin(rings: Sequence[np.ndarray], material: Material) -> Faces:
    """Joins each ring to the next, from the lowest up."""
    stack = np.array(rings)
    onward = np.roll(stack, -1, axis=1)
    corners = np.stack([stack[:-1], onward[:-1], onward[1:], stack[1:]], axis=2)
    return Faces.of(corners.reshape(-1, 4, 3), material)


def dome(edge: np.ndarray, rise: float, material: Material) -> Faces:
    """Closes a ring with a gently curved top."""
    centre = edge.mean(axis=0)
    shrunk = [((1, 1, 1), 0), ((0.93, 0.74, 1), 0.7), ((0.6, 0, 1), 1)]
    return skin([centre + (edge - centre) * by + (0, 0, rise * up) for by, up in shrunk], material)


def plate(x: Span, y: Span, z: float, material: Material) -> Faces:
    return Faces.of([_rectangle(x, y, z)], material)


def block(x: Span, y: Span, z: Span, material: Material, top: Material | None = None) -> Faces:
    walls = skin([_rectangle(x, y, z[0]), _rectangle(x, y, z[1])], material)
    return Faces.join([walls, plate(x, y, z[1], material if top is None else top)])


def side_panels(x: Span, half_width: float, z: Span, material: Material) -> Faces:
    """Returns an upright rectangle on each side."""
    return _on_both_sides(
        [(x[0], z[0]), (x[0], z[1]), (x[1], z[1]), (x[1], z[0])], half_width, material
    )


def end_panel(x: float, y: Span, z: Span, material: Material) -> Faces:
    """Returns an upright rectangle that faces forwards, or backwards if `y` descends."""
    return Faces.of(
        [[(x, y[0], z[0]), (x, y[1], z[0]), (x, y[1], z[1]), (x, y[0], z[1])]], material
    )


def wheels(axles: Sequence[float], half_width: float, radius: float) -> Faces:
    """Returns a tyre and a hub on each side of each axle. A disc is two crossed squares."""
    squares = np.radians([[0, -90, -180, -270], [45, -45, -135, -225]])
    return Faces.join(
        [
            _on_both_sides(
                np.column_stack(
                    [x + size * np.cos(angles), radius + size * np.sin(angles)]
                ).tolist(),
                half_width,
                material,
            )
            for x in axles
            for size, material in ((radius * 1.15, Material.TRIM), (radius * 0.6, Material.METAL))
            for angles in squares
        ]
    )


def _rectangle(x: Span, y: Span, z: float) -> np.ndarray:
    return np.array([(x[0], y[0], z), (x[1], y[0], z), (x[1], y[1], z), (x[0], y[1], z)])


def _on_both_sides(xz: Sequence[Sequence[float]], half_width: float, material: Material) -> Faces:
    left = [(x, half_width, z) for x, z in xz]
    return Faces.of([left, [(x, -half_width, z) for x, z in xz[::-1]]], material)
