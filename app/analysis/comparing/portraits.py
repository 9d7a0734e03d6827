"""Compares an object with whatever another frame shows on its spot, under any light.

`evidence.py` says where the weights come from, and weighs the result.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.distance import cosine

from app.analysis.comparing.footprint import Footprint
from app.analysis.comparing.patches import Patch, Pyramid, logarithm, square_around
from app.registration.homography import magnification, project, translation
from detector.verification.crops import crop_around
from detector.verification.network import run_network

_LENGTH_PX, _SIDE_PX = 40, 88
_REACH_PX = np.array([10, 11])  # along and across; from the side, a roof lies beside its place
_DETOUR_PENALTY = 0.12
_SMOOTHING_PX, _MOST_BLUR_PX = 0.9, 4.0
_FAINT_EDGE, _FAINT_BAND, _PLAIN = 0.25, 0.5, 0.25
_ROOF = np.array([0.85, 0.75])  # of its length and width; its outline changes with the viewpoint
_PAINT, _GLASS = (0.55, 0.9), (0.03, 0.2)  # shares of its pixels, from the darkest
_DARK_PAINT = 0.15  # below the ground around it, as a logarithm
_UNSIGNED_CHANCE = 4.0  # the log-odds that unsigned edges gain on any two vehicles
_DARKEST, _BRIGHTEST = 20, 245
_EMBEDDING_MATTERS = (-9, 5)  # it could not overturn a shape's log-odds beyond these
_NUDGES_PX = [(x, y) for x in (-1, 0, 1) for y in (-2, -1, 0, 1, 2)]


class Likeness(NamedTuple):
    shape: float
    """The log-odds that the edges give for the same object, if both cameras stood in one place."""
    colour_penalty: float
    shift_px: np.ndarray
    """The way from where the rough homography puts it to its best match, in its own frame."""
    length_px: float
    homography: np.ndarray
    """From the object's frame to the other, such that it lies on its best match."""
    is_legible: bool
    """Whether the other frame shows the spot whole, and both are sharp and well exposed there."""


class _Aspect(NamedTuple):
    """What is compared of a patch."""

    colours: np.ndarray
    grey: np.ndarray
    """The strongest of each pixel's colours, in which red paint is as light as white."""
    along: np.ndarray
    """How that changes along the object."""
    edges: np.ndarray
    """The direction of each pixel's edge. Shadows and exposure change only its strength."""

    @classmethod
    def of(cls, patch: Patch, blur_px: float) -> "_Aspect":
        colours = cv2.GaussianBlur(logarithm(patch.pixels), (0, 0), blur_px)
        grey = np.maximum.reduce(cv2.split(colours))
        along, across = cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1)
        strengths = cv2.magnitude(along, across) + _FAINT_EDGE
        return cls(colours, grey, along, cv2.merge([along / strengths, across / strengths]))

    def unsigned(self) -> "_Aspect":
        """Forgets which side of each edge is the lighter."""
        return self._replace(along=np.abs(self.along), edges=np.abs(self.edges))

    def is_dark(self, area: tuple[slice, slice]) -> bool:
        return bool(np.median(self.grey[::4, ::4]) - np.median(self.grey[area]) > _DARK_PAINT)

    def bands(self, rows: int) -> np.ndarray:
        """Returns the edges that run across it, such as a windscreen's. Seen from one side or from
        the other, they stay where they are along it."""
        edges = cv2.blur(self.along, (1, rows | 1))
        return edges / (np.abs(edges) + _FAINT_BAND)

    def paint_and_glass(self, area: tuple[slice, slice]) -> list[np.ndarray]:
        """Returns the mean colours of its lighter and of its darkest pixels."""
        colours = self.colours[area].reshape(-1, 3)[np.argsort(self.grey[area], axis=None)]
        ranges = (np.multiply(shares, len(colours)).astype(int) for shares in (_PAINT, _GLASS))
        return [colours[start:end].mean(axis=0) for start, end in ranges]


@dataclass(frozen=True)
class Portrait:
    """An object and the ground beside it, turned so that it lies level."""

    footprint: Footprint
    patch: Patch
    blur_px: float
    """The blur of its frame, in the patch's pixels."""

    @classmethod
    def of(cls, frame: Pyramid, xyxy: np.ndarray) -> "Portrait":
        footprint = Footprint.of(frame, xyxy)
        blur_px = frame.blur_px * _LENGTH_PX / abs(footprint.along)
        return cls(footprint, frame.cut(_to_frame(footprint), _SIDE_PX), blur_px)

    def compare(
        self, frame: Pyramid, homography: np.ndarray, rough: np.ndarray, *, embed: bool
    ) -> Likeness:
        """Takes a homography that is right for the ground there, and the rough one that all objects
        of its frame share. `embed` allows the verifier to help."""
        to_frame = _to_frame(self.footprint)
        patch = frame.cut(homography @ to_frame, _SIDE_PX)
        scale = float(magnification(homography @ to_frame, np.full(2, _SIDE_PX / 2)))
        blurs_px = np.minimum([self.blur_px, frame.blur_px / scale], 2 * _MOST_BLUR_PX)
        # The sharper of the two is blurred to match the other.
        added_px = np.sqrt(blurs_px.max() ** 2 - blurs_px**2 + _SMOOTHING_PX**2)
        own, other = _Aspect.of(self.patch, added_px[0]), _Aspect.of(patch, added_px[1])
        half = np.array([_LENGTH_PX // 2, round(_LENGTH_PX * self.footprint.width / 2)])
        shape, shift = _match_shapes(own, other, half)
        seen = (self.patch.valid & patch.valid)[::2, ::2]
        changes = (other.colours - own.colours)[::2, ::2][seen]
        light = np.median(changes, axis=0) if len(changes) else np.zeros(3)
        penalty = _colour_penalty(own, other, half, shift, light)
        if embed and _EMBEDDING_MATTERS[0] < shape - penalty < _EMBEDDING_MATTERS[1]:
            shape -= _embedding_penalty(self.patch, patch, half, shift)
        is_sharp = blurs_px.max() <= max(_MOST_BLUR_PX, 1.5 * blurs_px.min())
        is_exposed = _is_exposed(self.patch) and _is_exposed(patch)
        is_legible = bool(is_sharp and is_exposed and patch.valid[_area(half)].all())
        moved = homography @ to_frame @ translation(shift) @ np.linalg.inv(to_frame)
        middle, along, _ = self.footprint
        shift_px = project(np.linalg.inv(rough) @ moved, middle) - middle
        return Likeness(shape, penalty, shift_px, abs(along), moved, is_legible)


def _to_frame(footprint: Footprint) -> np.ndarray:
    return square_around(footprint.middle, footprint.along / _LENGTH_PX, _SIDE_PX)


def _is_exposed(patch: Patch) -> bool:
    darkest, lightest = np.quantile(patch.pixels[::4, ::4], (0.05, 0.95))
    return bool(lightest > _DARKEST and darkest < _BRIGHTEST)


def _area(half: np.ndarray, shift: np.ndarray | int = 0) -> tuple[slice, slice]:
    """Returns the rectangle of a patch that has that half width and height, around its middle."""
    (left, top), (right, bottom) = (_SIDE_PX // 2 + shift + sign * half for sign in (-1, 1))
    return slice(top, bottom), slice(left, right)


def _roof(half: np.ndarray) -> np.ndarray:
    return np.round(_ROOF * half).astype(int)


def _match_shapes(own: _Aspect, other: _Aspect, half: np.ndarray) -> tuple[float, np.ndarray]:
    """Returns the log-odds that the edges give, and the shift at which they agree best."""
    shift = _best_shift(own, other, half)
    log_odds = _shape_log_odds(own, other, half, shift)
    # Glass that mirrors the sky turns from darker than dark paint to lighter.
    if own.is_dark(_area(_roof(half))) and other.is_dark(_area(_roof(half), shift)):
        own, other = own.unsigned(), other.unsigned()
        unsigned_shift = _best_shift(own, other, half)
        unsigned = _shape_log_odds(own, other, half, unsigned_shift) - _UNSIGNED_CHANCE
        if unsigned > log_odds:
            return unsigned, unsigned_shift
    return log_odds, shift


def _best_shift(own: _Aspect, other: _Aspect, half: np.ndarray) -> np.ndarray:
    """Returns the shift at which the edges agree best."""
    correlations = sum(
        cv2.matchTemplate(
            other.edges[_area(part + _REACH_PX)], own.edges[_area(part)], cv2.TM_CCORR_NORMED
        )
        / 2
        for part in (half, _roof(half))
    )
    along, across = (np.linspace(-1, 1, 2 * reach + 1) ** 2 for reach in _REACH_PX)
    merits = correlations - _DETOUR_PENALTY * (along + across[:, None])
    y, x = np.unravel_index(merits.argmax(), merits.shape)
    return np.array([x, y]) - _REACH_PX


def _shape_log_odds(own: _Aspect, other: _Aspect, half: np.ndarray, shift: np.ndarray) -> float:
    own_bands = own.bands(half[1])[_area(np.array([half[0], 4]))]
    other_bands = other.bands(half[1])[_area(np.array([half[0] + 3, 6]), shift)]
    bands = max(
        cv2.matchTemplate(other_bands, own_bands[[row]], cv2.TM_CCORR_NORMED).max()
        for row in (1, 4, 7)
    )
    outline, roof = (
        _agreement(own.edges[_area(part)], other.edges[_area(part, shift)])
        for part in (half, _roof(half))
    )
    residual = _residual(own, other, half, shift)
    return float(3.5 * outline + 10 * roof + 5 * bands - 20 * residual - 11.7)


def _residual(own: _Aspect, other: _Aspect, half: np.ndarray, shift: np.ndarray) -> float:
    """Returns how much the edges down its middle differ, when each small part may move a little,
    as parts of different heights do. What remains is detail that one lacks, such as a sunroof."""
    window = np.array([17, np.clip(round(0.45 * half[1]), 2, 6) + 3])
    edges = own.edges[_area(window)]
    differences = [
        cv2.blur((edges - other.edges[_area(window, shift + nudge)]) ** 2, (7, 7))
        for nudge in _NUDGES_PX
    ]
    return float(np.sum(differences, axis=-1).min(axis=0)[3:-3, 3:-3].mean())


def _agreement(edges: np.ndarray, other: np.ndarray) -> float:
    """Returns a correlation in which two plain surfaces agree too, as in SSIM."""
    return float((2 * np.mean(edges * other) + _PLAIN) / (np.mean(edges**2 + other**2) + _PLAIN))


def _colour_penalty(
    own: _Aspect, other: _Aspect, half: np.ndarray, shift: np.ndarray, light: np.ndarray
) -> float:
    """Returns the log-odds that are lost for other colours, once the change of light is taken out.
    Each difference is free up to what shadows and reflections commonly cause."""
    inner = _roof(half) - (0, 1)
    paint, glass = own.paint_and_glass(_area(inner))
    other_paint, other_glass = np.subtract(other.paint_and_glass(_area(inner, shift)), light)
    brightness = other_paint.max() - paint.max()
    contrast = brightness - (other_glass.max() - glass.max())
    tints = [each - each.mean() for each in (paint, other_paint)]
    saturation = np.linalg.norm(tints, axis=1).max()  # a strong colour varies more with the light
    hue = np.linalg.norm(tints[0] - tints[1]) / (0.12 + 0.35 * saturation)
    excess = (np.abs([brightness, contrast, hue]) - (0.2, 0.35, 0.6)).clip(min=0)
    return float(excess @ (6.5, 3, 3))


def _embedding_penalty(own: Patch, other: Patch, half: np.ndarray, shift: np.ndarray) -> float:
    """The crops are turned alike, which the embeddings that were stored with the tracks are not."""
    box = _SIDE_PX / 2 + np.concatenate([-half, half])
    crops = [crop_around(own.pixels, box), crop_around(other.pixels, box + np.tile(shift, 2))]
    return float(np.clip(15 * (cosine(*run_network(crops)[1]) - 0.11), -1.5, 3))
