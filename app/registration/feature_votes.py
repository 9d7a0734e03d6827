"""Guesses how two pictures lie when only a few in a hundred of their features match.

A feature has a size and a direction, so a single match already says how the pictures are turned,
scaled and shifted. The matches that say the same vote for each other (Lowe 2004, section 7.3).
"""

from typing import NamedTuple

import cv2
import numpy as np

from app.registration.homography import project
from app.registration.thumbnail import Thumbnail

_FEATURES, _SHRINK, _LEAST_CONTRAST = 900, 0.6, 0.01
_CONTRAST_PX, _NOISE_LEVELS = 41, 2.0
_VOTERS = 300
# These are loose enough for a tilted view against an upright one.
_MOST_TURN_RAD, _MOST_LOG_SCALE, _MOST_MISS, _MOST_MISS_PX = 0.45, 0.45, 0.25, 4.0
_NEAREST_PX = 8.0  # one spot can hold several features, which must not vote for each other
_TOLERANCE_PX = 7.0
_LEAST_VOTES = 5
_GUESSES = 3


class Guess(NamedTuple):
    votes: int
    homography: np.ndarray
    """From the second picture's pixels to the first's."""


class Features:
    """The SIFT features of a thumbnail, taken from its shade as much as from its sunlight."""

    def __init__(self, thumbnail: Thumbnail) -> None:
        detail = thumbnail.grey.astype(np.float32) - 128
        detail /= cv2.blur(np.abs(detail), (_CONTRAST_PX,) * 2) + _NOISE_LEVELS
        small = cv2.resize(detail, None, fx=_SHRINK, fy=_SHRINK, interpolation=cv2.INTER_AREA)
        sift = cv2.SIFT.create(_FEATURES, contrastThreshold=_LEAST_CONTRAST)
        keys, found = sift.detectAndCompute((128 + 32 * small).clip(0, 255).astype(np.uint8), None)
        self.from_picture = thumbnail.from_picture
        self.points = np.array([complex(*key.pt) / _SHRINK for key in keys])
        self.arrows = np.array([key.size * np.exp(1j * np.radians(key.angle)) for key in keys])
        """Each one's size and direction, as a complex number."""
        descriptors = np.array(found if keys else [], np.float32).reshape(-1, 128)
        self.descriptors = np.sqrt(descriptors / (descriptors.sum(axis=1, keepdims=True) + 1))


def guess_poses(known: Features, other: Features) -> list[Guess]:
    """Returns up to three different guesses, best first, since rows of bays also match the wrong
    rows."""
    if min(len(known.points), len(other.points)) < _LEAST_VOTES:
        return []
    own, theirs = _best_matches(known, other)
    targets, sources = known.points[own], other.points[theirs]
    agree = _agreement(targets, sources, known.arrows[own] / other.arrows[theirs])
    guesses = []
    for _ in range(_GUESSES):
        voters = agree[agree.sum(axis=1).argmax()].copy()
        if voters.sum() < _LEAST_VOTES:
            break
        agree[:, voters] = agree[voters] = False
        affine, _ = cv2.estimateAffine2D(
            _xy(sources[voters]), _xy(targets[voters]), ransacReprojThreshold=_TOLERANCE_PX
        )
        if affine is None or np.linalg.det(affine[:, :2]) <= 0:
            continue
        warp = np.vstack([affine, (0, 0, 1)])
        fits = np.linalg.norm(project(warp, _xy(sources)) - _xy(targets), axis=1) < _TOLERANCE_PX
        if (votes := len(np.unique(targets[fits].round()))) >= _LEAST_VOTES:
            homography = np.linalg.inv(known.from_picture) @ warp @ other.from_picture
            guesses.append(Guess(votes, homography))
    return sorted(guesses, key=lambda guess: -guess.votes)


def _best_matches(known: Features, other: Features) -> tuple[np.ndarray, np.ndarray]:
    """Returns the rows in each of the matches that stand out most from their next best."""
    likeness = other.descriptors @ known.descriptors.T
    rows, own = np.arange(len(likeness)), likeness.argmax(axis=1)
    best = likeness[rows, own]
    likeness[rows, own] = 0
    theirs = np.argsort((1 - best) / (1 - likeness.max(axis=1) + 1e-6))[:_VOTERS]
    return own[theirs], theirs


def _agreement(targets: np.ndarray, sources: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """Marks, for each match, the matches that lie where its own turn and scale would put them."""
    apart = targets - targets[:, None]
    misses_px = np.abs(turns[:, None] * (sources - sources[:, None]) - apart)
    distances_px, log_scales = np.abs(apart), np.log(np.abs(turns))
    directions = turns / np.abs(turns)
    agree = (misses_px < _MOST_MISS * distances_px + _MOST_MISS_PX) & (distances_px > _NEAREST_PX)
    agree &= (directions * directions[:, None].conj()).real > np.cos(_MOST_TURN_RAD)
    agree &= np.abs(log_scales - log_scales[:, None]) < _MOST_LOG_SCALE
    return agree | np.eye(len(turns), dtype=bool)


def _xy(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points.real, points.imag]).astype(np.float32)
