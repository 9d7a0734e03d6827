"""Says how well a box fits a track, by its place, shape, class and score.

Each function takes a track's state for each pair. Lengths are in sizes of the object, and a gain is
the logarithm of a ratio of probabilities.
"""

import numpy as np

from app.registration.homography import extent, sides
from app.tracking import kalman
from app.tracking.observations import CARRIED

YOUNG_REACH = 9.0
TOP_SPEED = 18.0  # sizes a second
SIZE_NOISE = 0.25  # of the logarithm, when an object turns or is partly hidden
_PERSPECTIVE = 0.01  # what each size travelled adds to that logarithm
_STEADY_SHAPES = 0.8  # the share of boxes that only jitter
_JITTER_VARIANCE = 3.0  # times a box's: this much of the filter's variance is from the boxes' noise
_STEADY_VARIANCE = 0.15  # of the rest, which allows for hard braking
_JUMPS, _JUMP, _JUMP_VARIANCE = 0.15, 0.15, 2.0  # their share, and spread besides the filter's
_STANDING_SHARE = 0.5  # of new objects
_SPED_UP = 0.1  # the odds of a step that is too long for the timestamps
_CLEAR_SCORE = 0.3
_OTHER_CLASS_COST, _OTHER_SCORE_COST = 2.0, 4.0


def predicted_density(
    tracks: np.ndarray, variance: np.ndarray, error: np.ndarray, resized: np.ndarray
) -> np.ndarray:
    """Returns the probability density of each error in a track's prediction. Most are far smaller
    than the filter allows, and a few are far larger."""
    area, noise = extent(tracks["sides"]) ** 2, kalman.noise(tracks["sides"])
    # A box that gains or loses a part of its object moves by half of that part.
    slide = np.fmax(np.fmax(*resized.T), 0) ** 2 / 8
    jitter = np.minimum(variance, _JITTER_VARIANCE * noise)
    steady = (jitter + _STEADY_VARIANCE * (variance - jitter)) / area + slide
    jumping = _JUMP_VARIANCE * variance / area + _JUMP**2 + slide
    return (1 - _JUMPS) * normal_density(error, steady) + _JUMPS * normal_density(error, jumping)


def first_step_density(tracks: np.ndarray, step: np.ndarray, waited_s: np.ndarray) -> np.ndarray:
    """Returns the probability density of each step for an object of which nothing is known. It may
    stand. If it moves, each doubling of the step is as likely as the last, whatever the clock."""
    noise = 2 * kalman.noise(tracks["sides"]) / extent(tracks["sides"]) ** 2
    moving = 1 / (np.pi * (step**2 + noise) * np.log(1 + YOUNG_REACH**2 / noise))
    longest = TOP_SPEED * tracks["pace"] * waited_s + 2 * np.sqrt(noise)
    moving *= np.where(step > longest, _SPED_UP, 1)
    return _STANDING_SHARE * normal_density(step, noise) + (1 - _STANDING_SHARE) * moving


def size_changes(tracks: np.ndarray, xyxy: np.ndarray, cut: np.ndarray) -> np.ndarray:
    """Returns the change in the logarithm of each side, or NaN if the frame's edge explains it."""
    growth = np.log(np.maximum(sides(xyxy), 1) / np.maximum(tracks["sides"], 1))
    was_cut, is_cut = (each[:, :2] | each[:, 2:] for each in (tracks["cut"], cut))
    return np.where(np.where(growth > 0, was_cut, is_cut), np.nan, np.abs(growth))


def shape_gains(
    tracks: np.ndarray, resized: np.ndarray, step: np.ndarray, jitter: float
) -> np.ndarray:
    """Most boxes keep their shape closely, which tells neighbours apart. `jitter` is the mean of
    such changes in this footage. Perspective and whole pixels add to it."""
    scale = jitter + 0.01 + _PERSPECTIVE * step[:, None] + 0.3 / np.maximum(tracks["sides"], 1)
    is_known, resized = ~np.isnan(resized), np.fmax(resized, 0)
    if_steady = np.add(*(is_known * np.log(SIZE_NOISE / scale) - resized / scale).T)
    if_changed = -np.add(*resized.T**2) / SIZE_NOISE**2 / 2
    return np.logaddexp(np.log(_STEADY_SHAPES) + if_steady, np.log(1 - _STEADY_SHAPES) + if_changed)


def class_gains(tracks: np.ndarray, class_ids: np.ndarray) -> np.ndarray:
    votes = tracks["class_votes"]
    return _OTHER_CLASS_COST * (votes[np.arange(len(tracks)), class_ids] / votes.max(axis=1) - 1)


def score_gains(tracks: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """A clear object mostly gets clear boxes, and the false ones around it get faint ones."""
    return -_OTHER_SCORE_COST * np.abs(scores - mean_scores(tracks)) * (scores != CARRIED)


def chance_of_a_box(tracks: np.ndarray) -> np.ndarray:
    """Returns how likely each track is to be real, and to be found in just this frame."""
    # A new track's level has had no time to rise.
    if_new = mean_scores(tracks) / 2 * 0.4 ** tracks["misses"]
    return np.maximum(tracks["level"] + 0.05, if_new) / np.sqrt(1 + tracks["misses"])


def mean_scores(tracks: np.ndarray) -> np.ndarray:
    return tracks["weighted_score_sum"] / tracks["weight_sum"]


def is_clear(tracks: np.ndarray) -> np.ndarray:
    """Fainter tracks are too many, and too often false, to be sought from afar or to lead."""
    return mean_scores(tracks) >= _CLEAR_SCORE


def normal_density(offset: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Returns the density of a round normal distribution in the plane. An offset from its middle
    is a distance, or a complex number."""
    return np.exp(-(np.abs(offset) ** 2) / (2 * variance)) / (2 * np.pi * variance)
