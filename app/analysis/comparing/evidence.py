"""Weighs what the pixels say of an object into the log-odds that it is the same one.

The weights were fitted on simulated yards, and on real cars in neighbouring frames of VisDrone.
"""

from collections.abc import Sequence

import numpy as np

from app.analysis.comparing.portraits import Likeness

_MOST_SHAPE_LOG_ODDS = 5.0  # so that a twin of another colour is another vehicle
_FROM_THE_SIDE, _NOTHING_IN_COMMON = 0.8, 1.4  # view differences
_SHAPE_UNSEEN_LOG_ODDS = 1.9
_LEAST_PAIRS, _BEYOND_CHANCE, _LEAST_USUAL_LOG_ODDS = 6, 0.5, 3.5
_NEIGHBOURS, _LEAST_NEIGHBOURS = 5, 2
_USUAL_SHAPE_LOG_ODDS = 6.0
_NEUTRAL_SHIFT, _FAR_SHIFT, _SHIFT_WEIGHT = 0.04, 0.15, 25  # in lengths


def log_odds_among_neighbours(
    likenesses: Sequence[Likeness], view_differences: Sequence[float], points: np.ndarray
) -> list[float]:
    """Returns the log-odds for objects that were compared between the same two frames.

    Those that plainly stayed are a yardstick for the ones beside them. They show where a roof that
    has not moved lies in the other frame, which no vehicle that parks anew will hit. They also show
    how well the same object matches in this light.
    """
    pairs = list(zip(likenesses, view_differences, strict=True))
    has_stayed = np.array([_log_odds(*pair, 0) > 0 for pair in pairs])
    shapes = np.array([_shape_log_odds(*pair) for pair in pairs])
    shifts = np.array([each.shift_px for each in likenesses])
    result = []
    for index, (likeness, view_difference) in enumerate(pairs):
        nearest = np.argsort(np.linalg.norm(points - points[index], axis=1))
        beside = nearest[has_stayed[nearest] & (nearest != index)][:_NEIGHBOURS]
        bonus = 0.0
        if len(beside) >= _LEAST_NEIGHBOURS:
            moved_px = np.linalg.norm(shifts[index] - np.median(shifts[beside], axis=0))
            moved = min(moved_px / likeness.length_px, _FAR_SHIFT)
            bonus = _SHIFT_WEIGHT * (_NEUTRAL_SHIFT - moved)
            bonus += 0.5 * np.clip(_USUAL_SHAPE_LOG_ODDS - np.median(shapes[beside]), -2, 4)
        result.append(_log_odds(likeness, view_difference, bonus))
    return result


def combined(
    log_odds: Sequence[float], view_differences: Sequence[float], optimism: float
) -> float:
    """Returns the log-odds from several looks. One from a like viewpoint weighs most. So does a
    good match, by `optimism`, since much can spoil the match of the same object."""
    weights = np.exp(optimism * np.clip(log_odds, -8, 8) - 6 * np.minimum(view_differences, 2))
    return float(np.average(log_odds, weights=weights))


def recalibrated(log_odds: np.ndarray, has_its_colour: np.ndarray) -> np.ndarray:
    """Takes the log-odds of all pairs of objects that share a spot, and raises them if need be.

    A newcomer seldom has the colour of the one before it. So if most pairs agree in colour, most
    have stayed. If those match poorly all the same, the fault is with the light or the cameras.
    """
    if has_its_colour.sum() < _LEAST_PAIRS or has_its_colour.mean() < _BEYOND_CHANCE:
        return log_odds
    shortfall = max(_LEAST_USUAL_LOG_ODDS - float(np.median(log_odds[has_its_colour])), 0)
    return log_odds + shortfall * has_its_colour


def _shape_log_odds(likeness: Likeness, view_difference: float) -> float:
    """The more the viewpoints differ, the less the same object is expected to match."""
    return likeness.shape + 8 * min(view_difference, _FROM_THE_SIDE)


def _log_odds(likeness: Likeness, view_difference: float, bonus: float) -> float:
    shape = min(_shape_log_odds(likeness, view_difference) + bonus, _MOST_SHAPE_LOG_ODDS)
    # Seen from opposite sides, only its colour can be compared.
    blindness = np.interp(view_difference, (_FROM_THE_SIDE, _NOTHING_IN_COMMON), (0, 1))
    shape += blindness * max(_SHAPE_UNSEEN_LOG_ODDS - shape, 0)
    return float(shape - likeness.colour_penalty)
