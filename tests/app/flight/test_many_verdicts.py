import pytest

from app.flight.review import review as review_module
from app.flight.review import saving
from app.flight.review.review import Review
from app.flight.store.edits import Bookmark
from detector.errors import UserError
from tests.support.stored_flights import car, sightings_of, store_flight


@pytest.fixture
def folder(tmp_path):
    cars = [car(track, 60 * track, 100) for track in range(1, 9)]
    return store_flight(tmp_path / "f", 1, 5, lambda _: cars)


@pytest.mark.parametrize("most_in_place", [1, 100])
def test_verdicts_that_were_given_together_are_one_step(folder, monkeypatch, most_in_place):
    monkeypatch.setattr(saving, "_MOST_APPLIED_IN_PLACE", most_in_place)
    with Review(folder) as review:
        review.decide(0, "dismissed")
        review.decide_all([1, 2, 3], "dismissed")
        review.decide_all([4, 5], "confirmed", "person")
        review.edit(Bookmark(0, ""))
        assert review.totals() == {"person": 2, "car": 2}
        in_place = sightings_of(review)
    with Review(folder) as review:
        assert sightings_of(review) == in_place
        undone = [review.undo() and review.totals()["car"] for _ in range(5)]
        assert undone == [2, 4, 7, 8, None]
        redone = [review.undo(redo=True) and review.totals()["car"] for _ in range(5)]
        assert redone == [7, 4, 2, 2, None]


def test_too_many_at_once_are_refused_whole(folder, monkeypatch):
    monkeypatch.setattr(review_module, "MOST_VERDICTS_AT_ONCE", 2)
    with Review(folder) as review:
        with pytest.raises(UserError, match="at most 2"):
            review.decide_all([0, 1, 2], "dismissed")
        assert review.undo() is None
