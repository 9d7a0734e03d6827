"""Measures how alike sightings look, by the verifier's embeddings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from app.flight.review.sightings import Sightings
from app.flight.store.embeddings import StoredAppearances
from app.video.files import SAME_TIME_S
from detector.verification.relevance_feedback import unit_length

_ALIKE_WITHIN = 0.15  # a cosine distance; docs/flights.md says how it was set


class Appearances(NamedTuple):
    """A unit vector for each row of a flight's sightings, or zeros for one that has none."""

    vectors: np.ndarray
    alike_within: float = _ALIKE_WITHIN

    @classmethod
    def of(cls, sightings: Sightings, stored: StoredAppearances) -> "Appearances":
        """Averages what the examination stored for each sighting's tracks."""
        rows, tracks = sightings.rows_of_tracks(stored.tracks), sightings.tracks
        looks = np.flatnonzero(rows >= 0)
        # A track that was cut keeps its id, but its later looks are of another object.
        ends_s = tracks["last_s"][np.searchsorted(tracks["id"], stored.tracks[looks])]
        looks = looks[stored.times_s[looks] <= ends_s + SAME_TIME_S]
        shape = len(sightings.records), len(rows)
        members = csr_array((np.ones(len(looks), np.float32), (rows[looks], looks)), shape)
        return cls(unit_length(members @ stored.vectors.astype(np.float32)))

    @property
    def known(self) -> np.ndarray:
        return np.asarray(self.vectors.any(axis=1))

    def distances_to(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """Returns each sighting's cosine distance to the nearest of those rows. It is 1 where
        there is nothing to compare."""
        return 1 - (self.vectors @ self.vectors[rows].T).max(axis=1, initial=0)

    def like(self, examples: np.ndarray, candidates: np.ndarray, real: np.ndarray) -> np.ndarray:
        """Returns the candidates that look like an example, and more so than like any of the rows
        that are known to be real. The most alike comes first."""
        distances = self.distances_to(examples)[candidates]
        limits = self.distances_to(real)[candidates].clip(max=self.alike_within)
        is_alike = distances < limits
        return candidates[is_alike][np.argsort(distances[is_alike], kind="stable")]
