"""Turns meshes and cut-outs into sprites, as one camera sees them under one sky."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from meshes import Material, Mesh, turning
from numpy.random import Generator

SUBPIXEL_BITS = 4
_FINE_BELOW_PX = 130  # A smaller sprite is painted at twice its size, to smooth its edges.
_CUTOUT_HEIGHT_M = 1.2
_GLOSS = np.array([1, 1, 1.5, 0.2, 1, 0.6, 0.25, 0.3, 0.3])[:, None]  # for each material
# Each paint has its colour and how common it is.
_PAINTS = np.array([
    (0.93, 0.93, 0.93, 17), (0.05, 0.055, 0.07, 16), (0.68, 0.71, 0.75, 18), (0.38, 0.41, 0.46, 13),
    (0.14, 0.15, 0.17, 9), (0.06, 0.1, 0.25, 6), (0.12, 0.27, 0.6, 4), (0.68, 0.08, 0.09, 5),
    (0.32, 0.06, 0.09, 4), (0.07, 0.2, 0.15, 3), (0.62, 0.57, 0.47, 3), (0.45, 0.58, 0.7, 3),
    (0.92, 0.75, 0.12, 2), (0.25, 0.17, 0.12, 2), (0.88, 0.4, 0.1, 1), (0.25, 0.58, 0.25, 1),
])  # fmt: skip
_PAINT_ODDS = _PAINTS[:, 3].cumsum() / _PAINTS[:, 3].sum()


@dataclass(frozen=True)
class View:
    """A parallel projection and its light."""

    projection: np.ndarray
    """The 2x3 matrix from metres to pixels."""
    sun: np.ndarray
    sunshine: float
    """The share of the light that comes straight from the sun."""
    sky: np.ndarray

    @classmethod
    def random(cls, px_per_m: float, tilt: float, rng: Generator) -> "View":
        """Even straight down, things lean away from the middle of a wide lens's picture."""
        lean = rng.normal(0, (0.2, 0.2 * np.cos(tilt) ** 4))
        projection = np.array([[1, 0, lean[0]], [0, np.cos(tilt), lean[1] - np.sin(tilt)]])
        elevation = np.radians(rng.uniform(18, 68))
        sun = turning(rng.uniform(0, 2 * np.pi)) @ (np.cos(elevation), 0, np.sin(elevation))
        sunshine = rng.uniform(0.3, 0.68) if rng.random() < 0.55 else rng.uniform(0, 0.12)
        sky = 1 - np.array([0.5, 0.28, 0]) * (sunshine + rng.uniform(0, 0.3))
        return cls(projection * px_per_m, sun, sunshine, sky)

    @property
    def px_per_m(self) -> float:
        return float(self.projection[0, 0])

    @cached_property
    def to_camera(self) -> np.ndarray:
        direction = np.cross(*self.projection)
        return direction / np.linalg.norm(direction)

    @cached_property
    def shadow_projection(self) -> np.ndarray:
        """The 2x3 matrix from a point to the pixel on which its shadow falls."""
        flat = self.projection[:, :2]
        return np.column_stack([flat, flat @ (-self.sun[:2] / self.sun[2])])


@dataclass(frozen=True)
class Sprite:
    """A picture of one object. Its places are in pixels from the point on which it stands."""

    rgba: np.ndarray
    """The colours are premultiplied."""
    corner: np.ndarray
    footprint: np.ndarray
    shadow: np.ndarray

    @classmethod
    def of(cls, rgba: np.ndarray, corner: np.ndarray, points: np.ndarray, view: View) -> "Sprite":
        """`points` are in metres, and their convex hull casts the shadow."""
        flat = points[:, :2] @ view.projection[:, :2].T
        cast = np.vstack([flat, points @ view.shadow_projection.T])
        footprint, shadow = (cv2.convexHull(each.astype(np.float32))[:, 0] for each in (flat, cast))
        return cls(rgba, corner, footprint, shadow)

    @cached_property
    def solid(self) -> np.ndarray:
        return self.rgba[..., 3] > 110

    @cached_property
    def box(self) -> np.ndarray:
        left, top, width, height = cv2.boundingRect(self.solid.view(np.uint8))
        return np.array([left, top, left + width, top + height]) + np.tile(self.corner, 2)


def random_paint(rng: Generator) -> np.ndarray:
    return _PAINTS[_PAINT_ODDS.searchsorted(rng.random()), :3] * rng.normal(
        rng.uniform(0.85, 1.1), 0.025, 3
    )


def palette(rng: Generator, *, liveried: bool, snowy: bool) -> np.ndarray:
    """Returns a colour for each material. A livery is brighter than most cars' paint."""
    paint = _PAINTS[rng.integers(len(_PAINTS)), :3] if liveried else random_paint(rng)
    white = rng.normal(rng.uniform(0.68, 1), 0.015, 3)
    colours = np.empty((len(Material), 3))
    colours[Material.PAINT] = white if liveried and rng.random() < 0.3 else paint
    colours[Material.ROOF] = colours[Material.PAINT] if rng.random() < 0.92 else random_paint(rng)
    colours[Material.GLASS] = np.multiply((0.8, 1, 1.12), rng.uniform(0.02, 0.17))
    colours[Material.TRIM] = rng.uniform(0.04, 0.17)
    colours[Material.LAMP] = (paint + 0.7) / 2
    colours[Material.TAIL_LAMP] = np.add(paint, (0.9, 0.1, 0.1)) / 3
    colours[Material.CARGO] = (
        white if rng.random() < 0.65 else _PAINTS[rng.integers(len(_PAINTS)), :3]
    )
    colours[Material.METAL] = rng.uniform(0.4, 0.75)
    colours[Material.ACCENT] = rng.uniform(0.15, 0.7) + rng.normal(0, 0.1, 3)
    if snowy:
        colours[[Material.ROOF, Material.CARGO]] = 0.92
    haze = rng.uniform(0, 0.13)  # Dust and the air keep even a black car from being black.
    return colours * (1 - haze) + haze * np.array([0.9, 1, 1.1])


def painted(mesh: Mesh, colours: np.ndarray, heading: float, view: View, rng: Generator) -> Sprite:
    turn = turning(heading)
    normals, points = mesh.normals @ turn.T, mesh.corners.reshape(-1, 3) @ turn.T
    order = np.argsort((mesh.centres @ turn.T @ view.to_camera)[mesh.section_of], kind="stable")
    order = order[normals[order] @ view.to_camera > 0.03]
    pixels = points @ view.projection.T
    corner = np.floor(pixels.min(axis=0)).astype(int) - 1
    width, height = (np.ceil(pixels.max(axis=0)).astype(int) + 1 - corner).tolist()
    fine = 2 if max(width, height) < _FINE_BELOW_PX else 1
    # A filled polygon is half a pixel too large all round, which matters most to the smallest.
    fine *= 2 if view.px_per_m * mesh.length < 36 else 1
    polygons = (
        (((pixels - corner) * fine - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32).reshape(-1, 4, 2)
    )
    shades = _shaded(normals[order], mesh.materials[order], colours, view, rng)
    canvas = np.zeros((height * fine, width * fine, 4), np.uint8)
    for polygon, shade in zip(polygons[order], shades.tolist(), strict=True):
        cv2.fillConvexPoly(canvas, polygon, (*shade, 255), cv2.LINE_8, SUBPIXEL_BITS)
    rgba = cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA)
    return Sprite.of(_weathered(rgba, view, rng), corner, points, view)


def laid(cutout: np.ndarray, length_m: float, heading: float, view: View, rng: Generator) -> Sprite:
    """Lays a cut-out, whose length runs across its picture, on the ground."""
    width_m = length_m * len(cutout) / cutout.shape[1] * rng.uniform(0.93, 1.07)
    size = np.maximum(np.array([length_m, width_m]) * view.px_per_m, 2).round().astype(int)
    level = cv2.resize(
        cutout,
        size.tolist(),
        interpolation=cv2.INTER_AREA if size[0] < cutout.shape[1] else cv2.INTER_LINEAR,
    )
    turn = turning(heading)
    linear = view.projection[:, :2] @ turn[:2, :2] / view.px_per_m * (1, rng.choice([-1, 1]))
    reach = np.ceil(np.abs(linear) @ size / 2).astype(int) + 1
    matrix = np.column_stack([linear, reach - linear @ (size - 1) / 2])
    rgba = cv2.warpAffine(level, matrix, (2 * reach + 1).tolist())
    sides = np.array([(1, 0.6), (0.85, 1), (-0.85, 1), (-1, 0.6)]) * (length_m / 2, width_m / 2)
    base = np.column_stack([np.vstack([sides, -sides]), np.zeros(8)])
    top = base * (0.7, 0.85, 0) + (0, 0, _CUTOUT_HEIGHT_M)
    return Sprite.of(rgba, -reach, np.vstack([base, top]) @ turn.T, view)


def recoloured(cutout: np.ndarray, rng: Generator) -> np.ndarray:
    """Changes a cut-out's hue and contrast. A white car may be repainted in any colour."""
    mix = np.eye(3)[rng.permutation(3)] if rng.random() < 0.3 else np.eye(3)
    *colour, alpha = cv2.mean(cutout)
    if min(colour) > 0.55 * alpha and rng.random() < 0.5:
        mix *= 0.25 + 0.75 * random_paint(rng)[:, None]
    gain = rng.uniform(0.8, 1.35)
    matrix = np.eye(4)
    matrix[:3, :3] = mix * gain
    matrix[:3, 3] = rng.uniform(-0.2, 0.02) * gain * mix.sum(axis=1)
    return cv2.transform(cutout, matrix)


def _shaded(
    normals: np.ndarray, materials: np.ndarray, colours: np.ndarray, view: View, rng: Generator
) -> np.ndarray:
    """Returns each face's colour: its own under sun and sky, and what it mirrors of both."""
    facing = normals @ view.to_camera
    mirrored = 2 * facing[:, None] * normals - view.to_camera
    direct = (normals @ view.sun).clip(min=0) / max(view.sun[2], 0.6)
    light = (1 - view.sunshine) * (0.55 + 0.45 * normals[:, 2]) + view.sunshine * direct
    clouds = 1 + 0.7 * np.sin(mirrored @ rng.normal(0, 1.8, 3) + rng.uniform(0, 7))
    fresnel = rng.uniform(0.04, 0.16) + 0.35 * (1 - facing) ** 2
    sky = fresnel * clouds * (mirrored[:, 2] * 2 + 0.9).clip(0.1, 1)
    glint = (mirrored @ view.sun).clip(min=0) ** 40 * view.sunshine * 1.3
    sheen = (sky[:, None] * view.sky + glint[:, None]) * _GLOSS[materials]
    own = colours[materials] * light[:, None]
    return (own + sheen * (1 - own).clip(min=0.2)).clip(0, 1) * 255


def _weathered(rgba: np.ndarray, view: View, rng: Generator) -> np.ndarray:
    """Softens the facets, and mottles them as dirt and reflections do."""
    height, width = rgba.shape[:2]
    cells = (np.array([height, width]) / view.px_per_m / rng.uniform(0.3, 1.2)).astype(int) + 2
    coarse = rng.normal(128, rng.uniform(2, 11), cells).astype(np.uint8)
    mottle = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    if view.sunshine > 0.2 and rng.random() < 0.5:
        rgba = _glinting(rgba, view, rng)
    soft = cv2.GaussianBlur(rgba, (0, 0), 0.3 + view.px_per_m * rng.uniform(0.005, 0.025))
    return cv2.multiply(soft, cv2.merge([mottle] * 3 + [np.full_like(mottle, 128)]), scale=1 / 128)


def _glinting(rgba: np.ndarray, view: View, rng: Generator) -> np.ndarray:
    """Adds a few spots at which a curved edge mirrors the sun."""
    spots = np.zeros_like(rgba)
    for centre in rng.integers(0, rgba.shape[1::-1], (3, 2)).tolist():
        cv2.circle(spots, centre, int(view.px_per_m * rng.uniform(0.03, 0.14)), (255, 255, 255), -1)
    return cv2.add(rgba, cv2.min(spots, cv2.merge([rgba[..., 3]] * 4)))
