"""Converts between probabilities and log-odds."""

import numpy as np

_SUREST = 1 - 1e-4


def log_odds(probability: np.ndarray) -> np.ndarray:
    probability = np.clip(probability, 1 - _SUREST, _SUREST)
    return np.log(probability) - np.log1p(-probability)


def probability_of(odds: np.ndarray) -> np.ndarray:
    """Returns the probabilities that have those log-odds."""
    return 1 / (1 + np.exp(-odds))
