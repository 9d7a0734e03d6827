"""Combines what all the stills that cover an object make of it into one score."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from app.analysis.surveys.second_looks import Miss
from detector.verification.odds import log_odds

NO_EVIDENCE_LOG_ODDS = -4.0
"""The odds of the faintest boxes. A view adds whatever it has above this, and a miss nothing."""
_CORRELATION = 0.7  # between views' errors, since a rock that fools one view tends to fool the next
_CUT_WEIGHT, _HIDDEN_WEIGHT = 0.3, 0.15
_MOVED_LOG_ODDS, _LEAST_VACATED = 1.0, 2  # rocks and posts do not come and go


def weights_of(views: np.ndarray) -> np.ndarray:
    return np.where(views["cut"], _CUT_WEIGHT, 1)


def voted_probability(views: np.ndarray, misses: Sequence[Miss]) -> float:
    """Returns how likely an object is to be real. With one view and no miss, it is that view's."""
    weights = weights_of(views)
    weights /= weights.max()
    evidence = (log_odds(views["probability"]) - NO_EVIDENCE_LOG_ODDS).clip(min=0)
    hits, absences = weights.sum(), sum(map(_weight_of_miss, misses))
    # A root mean square, since blur and branches spoil a view more often than luck improves one.
    typical = np.sqrt(weights @ evidence**2 / (hits + absences))
    independent_views = hits / (1 + (hits - 1) * _CORRELATION)
    total = NO_EVIDENCE_LOG_ODDS + typical * independent_views
    vacated = sum(miss.place.certainty == 1 for miss in misses)
    if not any(miss.presence for miss in misses) and vacated >= max(len(views), _LEAST_VACATED):
        total += _MOVED_LOG_ODDS
    return float(expit(total))


def _weight_of_miss(miss: Miss) -> float:
    """It counts in full if the thing is plainly there, a little if the place may be hidden, and not
    at all if the place is plainly empty."""
    return miss.presence if miss.place.is_recognised else _HIDDEN_WEIGHT


def findable_score(voted: float, best: float, lowest_score: float, threshold: float) -> float:
    """Returns the score to store. What is outvoted falls below the threshold, but stays within
    reach of lowering it, as far as its best view was."""
    squeezed = np.interp(voted, (0, threshold), (lowest_score, threshold))
    return max(voted, min(float(squeezed), best) if voted < threshold else 0)
