"""Measures how alike sightings look, by the verifier's embeddings.

Only the first half of an embedding is compared. It describes appearance, whereas the second half
describes the class, and puts a faint person close to everything else that the verifier doubts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from app.flight.review.review import Review
from app.flight.store.pictures import decode_jpeg
from app.system.threads.progress import OnProgress
from app.video.files import SAME_TIME_S
from detector.verification.crops import CROP_PX
from detector.verification.network import run_network

_APPEARANCE_LENGTH = 384
# The cosine distances within which two sightings are alike. docs/flights.md says how they were set.
_ALIKE_STORED, _ALIKE_FROM_CROPS = 0.15, 0.11


class Appearances(NamedTuple):
    """A unit vector for each row of a flight's sightings, or zeros for one that has none."""

    vectors: np.ndarray
    alike_within: float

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


def stored_appearances(review: Review) -> Appearances:
    """Averages the embeddings that the examination stored for each sighting's tracks."""
    sightings = review.sightings
    sums = np.zeros((len(sightings.records), _APPEARANCE_LENGTH), np.float32)
    looks = review.examination.looks() if review.examination else []
    rows = sightings.rows_of_tracks(np.array([look.track for look in looks], int))
    # A track that was cut keeps its id, but its later looks are of another object.
    ends_s = dict(sightings.tracks[["id", "last_s"]].tolist())
    for look, row in zip(looks, rows.tolist(), strict=True):
        if row >= 0 and look.time_s <= ends_s[look.track] + SAME_TIME_S:
            sums[row] += look.judgement.embedding[:_APPEARANCE_LENGTH]
    return Appearances(_unit_length(sums), _ALIKE_STORED)


def appearances_from_crops(review: Review, rows: np.ndarray, progress: OnProgress) -> Appearances:
    """Runs the verifier on those rows' stored crops, for sightings that it never looked at. A crop
    has its box drawn in, so these vectors cannot be compared with stored ones."""
    vectors = np.zeros((len(review.sightings.records), _APPEARANCE_LENGTH), np.float32)
    for done, row in enumerate(rows.tolist()):
        progress(done / len(rows))
        if jpeg := review.crop(row):
            crop = cv2.resize(decode_jpeg(jpeg), (CROP_PX, CROP_PX), interpolation=cv2.INTER_AREA)
            vectors[row] = run_network([np.asarray(crop, np.uint8)])[1][0, :_APPEARANCE_LENGTH]
    return Appearances(_unit_length(vectors), _ALIKE_FROM_CROPS)


def _unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)
