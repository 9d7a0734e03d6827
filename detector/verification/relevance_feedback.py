"""Reranks candidates by how much they look like those that the operator has already judged."""

import numpy as np

from detector.verification.odds import log_odds

APPEARANCE_LENGTH = 384
MOST_EXAMPLES = 100
"""How many of the latest real examples count, and how many false ones."""
# docs/flights.md says how these were chosen.
_REACH = 0.08  # the cosine distance over which an example's weight falls by a factor of e
_HALF_WEIGHT_AT = 0.5  # the distance at which one example makes half of the largest shift
_LARGEST_SHIFT = 5.0  # in log-odds


def appearance_of(embeddings: np.ndarray) -> np.ndarray:
    """Returns the first half of each embedding. The second describes the class, and puts a faint
    person close to everything else that the verifier doubts."""
    return embeddings[..., : embeddings.shape[-1] // 2]


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9)


def reranked_log_odds(
    scores: np.ndarray, appearances: np.ndarray, real: np.ndarray, false: np.ndarray
) -> np.ndarray:
    """Returns each score's log-odds, raised near the real examples and lowered near the false.

    All three sets of appearances are rows of unit length, the latest examples last. A row of zeros
    is unlike everything.
    """
    for_it, against_it = (
        np.exp((appearances @ each[-MOST_EXAMPLES:].T - 1 + _HALF_WEIGHT_AT) / _REACH).sum(axis=1)
        for each in (real, false)
    )
    return log_odds(scores) + _LARGEST_SHIFT * (for_it - against_it) / (for_it + against_it + 1)
