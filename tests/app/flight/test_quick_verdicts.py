"""Most verdicts are applied in place. They must give what opening the flight anew does."""

import pytest

from app.flight.review.review import Review
from app.flight.store.edits import Bookmark
from app.flight.store.labels import FrameLabels, Label, LabelLog
from tests.support.stored_flights import car, sightings_of, store_flight


@pytest.fixture
def review(tmp_path):
    cars = [car(track, 100 * track, 100) for track in (1, 2, 3)]
    with Review(store_flight(tmp_path / "flight", 1, 4, lambda time_s: cars)) as opened:
        yield opened


def assert_as_if_reopened(review):
    with Review(review.flight.folder) as fresh:
        assert sightings_of(review) == sightings_of(fresh)


def test_ordinary_verdicts_notes_and_bookmarks_rebuild_nothing(review):
    sightings = review.sightings
    review.decide(0, "confirmed", "person")
    review.decide(1, "confirmed")
    review.edit(Bookmark(0, "here"))
    review.decide(1, "dismissed")
    review.write_note(sightings.anchor(2), "red")
    assert review.sightings is sightings and review.totals() == {"person": 1, "car": 1}
    assert_as_if_reopened(review)
    review.undo()
    assert review.totals() == {"person": 1, "car": 1} and not review.sightings.decision(2).note


def test_another_threads_verdict_is_taken_in_with_the_next_edit(review):
    with Review(review.flight.folder) as other:
        other.decide(0, "dismissed")
    review.decide(1, "dismissed")
    assert review.totals() == {"car": 1}


@pytest.mark.parametrize("standing", ["confirmed", "dismissed"])
def test_a_verdict_under_a_drawn_box(review, standing):
    drawn = Label((81, 91, 121, 111), "car")
    LabelLog(review.flight.database).add(FrameLabels(0, (drawn,)))
    review.reload_drawn()
    for row in range(3):
        review.decide(row, standing)
        assert_as_if_reopened(review)
