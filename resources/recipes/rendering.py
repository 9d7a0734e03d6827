"""Draws a solid as a drone would see it, lit by sun and sky, with the shadow that it casts."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from pasting import Sprite
from solids import Solid, Z

PX_PER_M = 54
STRAIGHT_DOWN_DEG = (82, 90)
_TILTED_DEG = (25, 75)
_GAMMA = 2.2
_SKY_TINT = np.array([0.92, 1, 1.14], np.float32)
_MARGIN_PX = 7
_SHADOW_CELL_M = 0.03
_CONTACT_HEIGHT_M = 0.25


@dataclass(frozen=True)
class View:
    """The camera and the light, which everything in one scene shares."""

    elevation_deg: float
    """At 90 the camera looks straight down."""
    sun: np.ndarray
    """A unit vector towards the sun."""
    sky_share: float
    """How much of the light on level ground comes from the sky. It is near 1 under cloud."""

    @classmethod
    def random(cls, rng: Generator) -> "View":
        elevation_deg = rng.uniform(*(STRAIGHT_DOWN_DEG if rng.random() < 0.5 else _TILTED_DEG))
        bearing, height = rng.uniform(0, 2 * np.pi), np.radians(rng.uniform(22, 72))
        sun = [np.cos(bearing) * np.cos(height), np.sin(bearing) * np.cos(height), np.sin(height)]
        sky_share = rng.uniform(0.07, 0.3) if rng.random() < 0.7 else rng.uniform(0.6, 1)
        return cls(elevation_deg, np.array(sun, np.float32), sky_share)

    @property
    def shadow_darkness(self) -> float:
        return 1 - self.sky_share ** (1 / _GAMMA)

    @property
    def shadow_reach(self) -> np.ndarray:
        """How far right and down the picture a shadow falls, for each unit of height."""
        return self.sun[:2] / self.sun[2] * (-1, np.sin(np.radians(self.elevation_deg)))


def render(solid: Solid, view: View, rng: Generator, clear_depth_m: float = 0) -> Sprite:
    """Draws the solid at a random heading. What is under z = 0 fades out over `clear_depth_m`."""
    solid = solid.turned(Z, rng.uniform(0, 360))
    camera = _camera(view, rng)
    heights = solid.points[:, 2]
    above = solid.points[heights >= 0]
    fallen = above - above[:, 2:] * (view.sun / view.sun[2])
    footprint = above[above[:, 2] < _CONTACT_HEIGHT_M] * np.array([1, 1, 0], np.float32)
    seen = np.flatnonzero((solid.normals @ camera[2] > -0.15) & (heights >= -2 * clear_depth_m))
    seen = seen[np.argsort(solid.points[seen] @ camera[2])]
    shape, (body, cast, contact) = _pixels(camera, solid.points[seen], fallen, footprint)

    nearest = np.full(shape[0] * shape[1], -1)
    nearest[body] = seen  # The last to be written is the nearest to the camera.
    covered = nearest >= 0
    surface = solid.where(nearest[covered])
    depth = np.maximum(-surface.points[:, 2:], 0)
    opacity = np.where(depth > 0, 0.7 * np.exp(-depth / max(clear_depth_m, 1e-3)), 1)
    rgba = np.zeros((len(nearest), 4), np.float32)
    rgba[covered] = np.hstack([_shaded(surface, solid, view) * opacity, opacity])

    cast_shadow = _stamped(cast, shape, 0.9) * view.shadow_darkness
    contact_shadow = _stamped(contact, shape, 2.5) * rng.uniform(0.25, 0.5)
    return Sprite(rgba.reshape(*shape, 4), 1 - (1 - cast_shadow) * (1 - contact_shadow))


def _camera(view: View, rng: Generator) -> np.ndarray:
    """The picture's right and down, and the way to the camera. They vary across a wide lens."""
    elevation, lean = np.radians(rng.normal((view.elevation_deg, 0), (6, view.elevation_deg / 10)))
    sine, cosine = np.sin(elevation), np.cos(elevation)
    return np.array([[1, 0, lean], [0, -sine, -cosine], [-lean, -cosine, sine]], np.float32)


def _pixels(camera: np.ndarray, *clouds: np.ndarray) -> tuple[tuple[int, int], list[np.ndarray]]:
    """The shape of a picture that holds all the clouds, and each point's flat index in it."""
    places = np.floor(camera[:2] @ np.concatenate(clouds).T * PX_PER_M).astype(np.int32)
    places -= places.min(axis=1, keepdims=True) - _MARGIN_PX
    width, height = (places.max(axis=1) + _MARGIN_PX + 1).tolist()
    ends = np.cumsum([len(cloud) for cloud in clouds])
    return (height, width), np.split(places[1] * width + places[0], ends[:-1])


def _shaded(surface: Solid, whole: Solid, view: View) -> np.ndarray:
    heights = np.maximum(surface.points[:, 2], 0)
    facing = np.maximum(surface.normals @ view.sun, 0) / max(view.sun[2], 0.6)
    sunlight = facing * _in_sun(surface.points, whole.points, view) * (1 - view.sky_share)
    openness = (0.62 + 0.38 * surface.normals[:, 2]) * np.minimum(0.5 + heights * 2.5, 1)
    skylight = openness * (view.sky_share + 0.08)
    light = sunlight[:, None] + skylight[:, None] * _SKY_TINT
    return (surface.colours * light ** (1 / _GAMMA)).clip(0, 1)


def _in_sun(points: np.ndarray, blockers: np.ndarray, view: View) -> np.ndarray:
    """Whether each of the points is about the highest of the blockers on its ray to the sun."""
    both = np.concatenate([points, blockers]).T
    rays = both[:2] - both[2] * (view.sun[:2, None] / view.sun[2])
    cells = ((rays - rays.min(axis=1, keepdims=True)) / _SHADOW_CELL_M).astype(np.int32)
    index = cells[0] * (cells[1].max() + 1) + cells[1]
    highest = np.full(index.max() + 1, -np.inf, np.float32)
    np.maximum.at(highest, index, np.ascontiguousarray(both[2]))
    return points[:, 2] > highest[index[: len(points)]] - 0.06


def _stamped(pixels: np.ndarray, shape: tuple[int, int], blur_px: float) -> np.ndarray:
    mask = np.zeros(shape, np.float32)
    mask.ravel()[pixels] = 1
    return cv2.GaussianBlur(mask, (0, 0), blur_px)
