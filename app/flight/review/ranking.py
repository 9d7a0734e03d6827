"""Orders the sightings that wait for a verdict by what the verdicts so far have taught.

It changes only the order, and suggests. What is listed and what counts never depend on it.
"""

from typing import NamedTuple

import numpy as np

from app.flight.review.appearances import Appearances
from app.flight.review.sightings import Sightings
from app.flight.store.edits import Standing
from detector.verification.relevance_feedback import MOST_EXAMPLES, reranked_log_odds


class SuggestedVerdict(NamedTuple):
    standing: Standing
    class_name: str
    """The class that its look-alike was changed to, if that is not its own already."""
    like: int
    """The row of that look-alike."""


class Ranking:
    """What the verdicts say of the other sightings. It holds until the next edit."""

    def __init__(self, sightings: Sightings, appearances: Appearances) -> None:
        self._sightings, self._appearances = sightings, appearances
        self._judged = sightings.in_order_of_judging()
        examples = self._judged[appearances.vectors[self._judged].any(axis=1)]
        self._real, self._false = (
            examples[sightings.having(standing)[examples]][-MOST_EXAMPLES:]
            for standing in ("confirmed", "dismissed")
        )

    def likeliest_first(self, rows: np.ndarray) -> np.ndarray:
        """Sorts rows: the operator's own, those with a verdict as it was given, the others from
        the likeliest, and last the clues. So a verdict on the first that waits leaves it there."""
        sightings, vectors = self._sightings, self._appearances.vectors
        rows = sightings.surest_first(rows)
        judged = self._judged[
            np.isin(self._judged, rows) & sightings.found_by_model()[self._judged]
        ]
        waiting = rows[(sightings.found_by_model() & sightings.having("unreviewed"))[rows]]
        if len(self._real) or len(self._false):
            scores, examples = sightings.records["score"], (self._real, self._false)
            ranks = reranked_log_odds(scores, vectors, *(vectors[each] for each in examples))
            waiting = waiting[np.argsort(-ranks[waiting], kind="stable")]
        own = rows[~(sightings.found_by_model() | sightings.is_clue)[rows]]
        return np.concatenate([own, judged, waiting, rows[sightings.is_clue[rows]]])

    def suggestion(self, row: int) -> SuggestedVerdict | None:
        """Returns the verdict of the judged sighting that looks most like one that has none, if
        the two look alike."""
        sightings, vectors = self._sightings, self._appearances.vectors
        examples = np.concatenate([self._real, self._false])
        if not len(examples) or sightings.decision(row).standing != "unreviewed":
            return None
        distances = 1 - vectors[examples] @ vectors[row]
        if distances.min() >= self._appearances.alike_within:
            return None
        like = int(examples[distances.argmin()])
        standing, name = sightings.decision(like).standing, sightings.class_name(like)
        if standing == "dismissed" or name == sightings.class_name(row):
            return SuggestedVerdict(standing, "", like)
        was_the_same = sightings.models_class_name(like) == sightings.class_name(row)
        return SuggestedVerdict(standing, name, like) if was_the_same else None
