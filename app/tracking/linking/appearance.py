"""Weighs how alike two tracks look, against how alike different objects look in this flight.

The logarithm of a distance between looks is taken as normal, with one mean for two views of one
object and another for two objects. Tracks that were in view together give the second mean, and the
two ends of a long track give the first. So where all look alike, as in uniform or in a thermal
picture, likeness counts for nothing.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from app.tracking.observations import colour_distance


class _Cue(NamedTuple):
    """The usual distances between looks, from footage of people and of traffic."""

    same: float
    different: float
    variance: float
    """Of the logarithm of a distance."""


_COLOUR = _Cue(same=0.17, different=0.5, variance=0.5)
_EMBEDDING = _Cue(same=0.17, different=0.25, variance=0.35)  # doubled, as it repeats the colour
_LEAST_DISTANCE = 0.05
_PRIOR_PAIRS = 5
_LONG_TRACK_S = 6.0
_MOST_AGAINST, _MOST_FOR = -7.0, 2.0  # two people may well dress alike


class Appearance:
    """Compares tracks, which are given as SUMMARY records in order of their first times."""

    def __init__(
        self, summaries: np.ndarray, embeddings: Mapping[int, np.ndarray], families: np.ndarray
    ) -> None:
        self._head_colours, self._tail_colours = (
            summaries[end][:, :3] / summaries[end][:, 3:] for end in ("head_colour", "tail_colour")
        )
        ids = summaries["id"].tolist()
        self.has_embedding = np.array([each in embeddings for each in ids], bool)
        # Row 0 is for the tracks that have none.
        self._embedding_rows = np.cumsum(self.has_embedding) * self.has_embedding
        own = [embeddings[each] for each in ids if each in embeddings] or [np.zeros(1)]
        self._embeddings = np.array([own[0] * np.nan, *own], np.float32)
        self._embeddings /= np.linalg.norm(self._embeddings, axis=1, keepdims=True).clip(min=1e-9)

        # For each track, the means for one object and for two that hold in its family.
        self._colour_means, self._embedding_means = np.zeros((2, len(ids), 2))
        is_long = summaries["last_s"] - summaries["first_s"] >= _LONG_TRACK_S
        for family in np.unique(families):
            rows = np.flatnonzero(families == family)
            overlap = summaries["last_s"][rows[:-1]] >= summaries["first_s"][rows[1:]]
            together, long = (rows[:-1][overlap], rows[1:][overlap]), rows[is_long[rows]]
            self._colour_means[rows] = (
                _mean_with_prior(self._colour_distances(long, long), _COLOUR.same),
                _mean_with_prior(self._colour_distances(*together), _COLOUR.different),
            )
            self._embedding_means[rows] = (
                np.log(_EMBEDDING.same),
                _mean_with_prior(self._embedding_distances(*together), _EMBEDDING.different),
            )

    def log_ratios(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        """Returns the log-likelihood ratio that each pair of rows is one object. Without the
        verifier's embeddings the picture may be of any kind, so colour can only count against."""
        by_colour = _log_ratios(
            self._colour_distances(earlier, later), _COLOUR, self._colour_means[later]
        )
        by_embedding = _log_ratios(
            self._embedding_distances(earlier, later), _EMBEDDING, self._embedding_means[later]
        )
        most = np.where(np.isnan(by_embedding), 0, _MOST_FOR)
        return (by_colour + np.nan_to_num(by_embedding)).clip(_MOST_AGAINST, most)

    def _colour_distances(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        distances = colour_distance(self._tail_colours[earlier], self._head_colours[later])
        return distances + _LEAST_DISTANCE

    def _embedding_distances(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        pairs = (self._embeddings[self._embedding_rows[rows]] for rows in (earlier, later))
        cosines = np.einsum("ij,ij->i", *pairs)
        return np.maximum(1 - cosines, _LEAST_DISTANCE)


def _mean_with_prior(distances: np.ndarray, usual: float) -> float:
    """Returns the mean of the logarithms, drawn towards the usual one where there are few."""
    logarithms = np.log(distances[np.isfinite(distances)])
    return (logarithms.sum() + _PRIOR_PAIRS * np.log(usual)) / (len(logarithms) + _PRIOR_PAIRS)


def _log_ratios(distances: np.ndarray, cue: _Cue, means: np.ndarray) -> np.ndarray:
    same, different = means.T
    # The ends of one track look more alike than two tracks do, so a flight can only lower this.
    separation = np.clip(different - same, 0, np.log(cue.different / cue.same))
    return separation / cue.variance * ((same + different) / 2 - np.log(distances))
