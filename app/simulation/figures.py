"""Draws vehicles and people as seen from above."""

import math

import cv2
import numpy as np

from app.simulation.traffic import Actor, Colour
from detector.images import Picture

_GLASS: Colour = (28, 36, 48)
_SUBPIXEL_BITS = 4
_ANGLES = np.linspace(0, 2 * math.pi, 24, endpoint=False)
_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)

# (rear, front, half width, roundness, colour or a factor on the actor's own), in an outline that
# runs from -1 to 1 on both axes. The first part is the whole outline.
_Part = tuple[float, float, float, float, Colour | float]
_PARTS: dict[str, tuple[_Part, ...]] = {
    "car": (
        (-1, 1, 1, 0.35, 1.0),
        (-0.72, 0.48, 0.84, 0.4, _GLASS),
        (-0.48, 0.16, 0.74, 0.3, 1.08),
    ),
    "van": ((-1, 1, 1, 0.22, 1.0), (0.42, 0.7, 0.86, 0.3, _GLASS), (-0.94, 0.46, 0.84, 0.2, 1.06)),
    "bike": ((-1, 1, 0.45, 0.8, 0.3), (-0.4, 0.25, 1, 1, 1.0), (-0.1, 0.25, 0.45, 1, _GLASS)),
    "truck": (
        (-1, 1, 1, 0.12, 0.9),
        (0.74, 0.9, 0.85, 0.3, _GLASS),
        (0.42, 0.5, 1, 0.1, _GLASS),
        (-1, 0.42, 1, 0.06, (206, 208, 204)),
    ),
    "bus": (
        (-1, 1, 1, 0.12, 1.0),
        (0.88, 0.97, 0.86, 0.3, _GLASS),
        (-0.15, 0.3, 0.6, 0.2, (214, 216, 218)),
        (-0.7, -0.56, 0.4, 0.1, 0.6),
        (0.52, 0.66, 0.4, 0.1, 0.6),
    ),
    "person": ((-1, 1, 1, 1, 1.0), (-0.5, 0.7, 0.42, 1, (44, 32, 26))),
}


def draw_actor(
    picture: Picture, actor: Actor, centre_px: np.ndarray, ground_to_picture: np.ndarray
) -> np.ndarray:
    """Draws an actor, given the 2x2 matrix from metres to pixels, and returns its bounding box."""
    cos, sin = math.cos(actor.heading_rad), math.sin(actor.heading_rad)
    to_picture = ground_to_picture @ np.array([[cos, -sin], [sin, cos]]) * actor.size_m / 2
    shapes = [_shape(part) @ to_picture.T + centre_px for part in _PARTS[actor.kind]]
    _fill(picture, shapes[0] + ground_to_picture @ (0.25, 0.25), (44, 46, 50))  # its shadow
    for shape, (*_, paint) in zip(shapes, _PARTS[actor.kind], strict=True):
        colour = paint if isinstance(paint, tuple) else [min(c * paint, 255) for c in actor.colour]
        _fill(picture, shape, tuple(colour))
    return np.concatenate([shapes[0].min(axis=0), shapes[0].max(axis=0)])


def _shape(part: _Part) -> np.ndarray:
    rear, front, half_width, roundness, _ = part
    squircle = np.sign(_CIRCLE) * np.abs(_CIRCLE).round(9) ** roundness
    return squircle * ((front - rear) / 2, half_width) + ((front + rear) / 2, 0)


def _fill(picture: Picture, shape: np.ndarray, colour: tuple[float, ...]) -> None:
    # OpenCV puts whole coordinates at the middle of a pixel; boxes put them at its corner.
    points = ((shape - 0.5) * 2**_SUBPIXEL_BITS).round().astype(np.int32)
    cv2.fillConvexPoly(picture, points, colour, cv2.LINE_AA, _SUBPIXEL_BITS)
