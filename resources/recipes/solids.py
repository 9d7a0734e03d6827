"""Builds solids as dense clouds of surface points, in metres, with z up."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

SPACING_M = 0.012
X, Y, Z = np.eye(3, dtype=np.float32)


@dataclass(frozen=True)
class Solid:
    """Each array has one row for each point. Colours are sRGB from 0 to 1, in full light."""

    points: np.ndarray
    normals: np.ndarray
    colours: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, normals: np.ndarray, colour: ArrayLike) -> "Solid":
        points = points.reshape(-1, 3).astype(np.float32)
        colours = np.broadcast_to(np.asarray(colour, np.float32), points.shape)
        return cls(points, unit(normals.reshape(-1, 3).astype(np.float32)), colours)

    def turned(self, axis: np.ndarray, angle_deg: float) -> "Solid":
        matrix = rotation(axis, angle_deg).T
        return Solid(self.points @ matrix, self.normals @ matrix, self.colours)

    def moved(self, offset: ArrayLike) -> "Solid":
        return replace(self, points=self.points + np.asarray(offset, np.float32))

    def grounded(self) -> "Solid":
        """Moves the solid up or down until it rests on the ground."""
        return self.moved(-Z * self.points[:, 2].min())

    def where(self, kept: np.ndarray) -> "Solid":
        return Solid(self.points[kept], self.normals[kept], self.colours[kept])

    def painted(self, chosen: np.ndarray, colour: ArrayLike) -> "Solid":
        colours = np.where(chosen[:, None], np.asarray(colour, np.float32), self.colours)
        return replace(self, colours=colours)

    def roughened(self, grain_m: float, bumps: float, stains: float, rng: Generator) -> "Solid":
        """Adds folds or bumps to the shading, and stains to the colour."""
        noise = solid_noise(self.points, grain_m, rng)
        colours = self.colours * (1 + stains * noise[:, :1])
        return Solid(self.points, unit(self.normals + bumps * noise), colours)


def joined(parts: Iterable[Solid]) -> Solid:
    columns = zip(*((part.points, part.normals, part.colours) for part in parts), strict=True)
    return Solid(*(np.concatenate(column) for column in columns))


def capsule(
    start: np.ndarray,
    end: np.ndarray,
    radii: tuple[float, float],
    colour: ArrayLike,
    *,
    widening: float = 1,
    roundness: float = 1,
) -> Solid:
    """A tapering tube with domed ends, which are flat at a `roundness` near 0.

    `widening` stretches it along y, which is from shoulder to shoulder on a person.
    """
    length = float(np.linalg.norm(end - start))
    along = (end - start) / length
    across = unit(Y + 0.01 * X - along * along[1])
    through = cv2.Rodrigues(along * np.pi / 2)[0] @ across
    widest = max(radii) * widening
    dome = np.linspace(0, np.pi / 2, int(widest * np.pi / 2 / SPACING_M) + 2)
    shaft = np.linspace(0, 1, int(length / SPACING_M) + 2)
    latitude = np.concatenate([dome - np.pi / 2, shaft * 0, dome])[:, None, None]
    share = np.concatenate([dome * 0, shaft, dome * 0 + 1])[:, None, None]
    angle = np.linspace(0, 2 * np.pi, int(widest * 2 * np.pi / SPACING_M) + 4)[:, None]
    wide, deep = np.cos(angle) * across, np.sin(angle) * through
    radius = radii[0] + (radii[1] - radii[0]) * share
    outward, endward = np.cos(latitude), np.sin(latitude) * along
    offsets = outward * (wide * widening + deep) + endward * roundness
    normals = outward * (wide / widening + deep) + endward / roundness
    return Solid.of(start + share * (end - start) + radius * offsets, normals, colour)


def ball(centre: np.ndarray, radius: float, colour: ArrayLike, roundness: float = 1) -> Solid:
    return capsule(centre, centre + Z * 0.01, (radius, radius), colour, roundness=roundness)


def solid_noise(points: np.ndarray, grain_m: float, rng: Generator) -> np.ndarray:
    """Three values for each point, mostly from -1 to 1, that change over `grain_m`."""
    waves = rng.normal(0, 2.5 / grain_m, (3, 16)) * rng.uniform(0.3, 1.4, 16)
    phases = rng.uniform(0, 2 * np.pi, 16).astype(np.float32)
    return np.sin(points @ waves.astype(np.float32) + phases) @ rng.normal(0, 0.21, (16, 3)).astype(
        np.float32
    )


def rotation(axis: np.ndarray, angle_deg: float) -> np.ndarray:
    return cv2.Rodrigues(axis * np.radians(angle_deg))[0].astype(np.float32)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors) + 1e-12)[..., None]
