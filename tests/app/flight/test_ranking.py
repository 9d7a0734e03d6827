import numpy as np
import pytest

from app.flight.review.review import Review
from app.flight.store.embeddings import Look, save_looks
from detector.verification.verifier import Judgement
from tests.support.flights import rows_of


@pytest.fixture
def alike(flight):
    """The flight, in which the first two cars look the same, and nothing else does."""
    with Review(flight) as review, review.flight.database.transaction():
        first, second, *_ = rows_of(review, "car")
        looks = [
            Look(int(track), float(time_s), Judgement("car", "", 0.5, np.eye(768)[kind]))
            for (track, time_s), row in zip(
                review.sightings.tracks[["id", "first_s"]].tolist(),
                review.sightings.track_rows,
                strict=True,
            )
            for kind in [first if row == second else row]
        ]
        save_looks(review.flight.database, review.examination.id, looks)
    with Review(flight) as review:
        yield review, first, second


def waiting(review):
    return review.ranking.likeliest_first(review.sightings.listed(review.box_filter, "unreviewed"))


def test_a_dismissal_sinks_its_lookalike_but_uncounts_nothing_else(alike):
    review, first, second = alike
    totals, before = review.totals(), waiting(review).tolist()
    review.decide(first, "dismissed")
    assert waiting(review).tolist() == [*(r for r in before if r not in (first, second)), second]
    assert review.totals() == totals | {"car": totals["car"] - 1}
    assert review.ranking.suggestion(second) == ("dismissed", "", first)
    assert not any(map(review.ranking.suggestion, waiting(review)[:-1]))
    review.undo()
    assert waiting(review).tolist() == before and not review.ranking.suggestion(second)


def test_a_change_of_class_raises_its_lookalike_and_suggests_the_same(alike):
    review, first, second = alike
    review.decide(first, "confirmed", "truck")
    assert waiting(review)[0] == second and review.sightings.class_name(second) == "car"
    assert review.ranking.suggestion(second) == ("confirmed", "truck", first)
