"""Splitting a sighting: undoing a link, cutting a track, and how that lasts."""

import pytest

from app.counting.lines_and_zones import LineOrZone
from app.flight.counts.counts import list_counted, trace_lines_and_zones
from app.flight.review.review import Review
from app.flight.review.splitting import split_from, split_off
from detector.errors import UserError
from tests.support.stored_flights import car, sightings_of, store_examination, store_flight

FPS = 4
CHAINED = {2: 1, 3: 1}


def in_turn(time_s):
    """Three tracks at three places, with a second between them, and a car that stays."""
    track = int(time_s // 3) + 1
    return [*([car(track, 100 * track, 100)] if time_s % 3 < 2 else []), car(9, 500, 300)]


def hopping(time_s, second_track=1):
    """At 4 s the box leaves one parked car for another."""
    return [car(1, 100, 100) if time_s < 4 else car(second_track, 200, 100), car(9, 500, 300)]


@pytest.fixture
def reviewing(tmp_path):
    reviews = []

    def opened(boxes_at, **options):
        reviews.append(Review(store_flight(tmp_path / "f", 9, FPS, boxes_at, **options)))
        return reviews[-1]

    yield opened
    reviews[0].close()


def examine_again(review, boxes_at, **options):
    store_examination(review.flight.folder, boxes_at, fps=FPS, model="2", **options)
    review.reload()


def number_at(review, time_s):
    """The number that is drawn on the upper car."""
    overlay = review.overlay(review.frame_near(time_s))
    (row,) = overlay.rows[overlay.boxes.xyxy[:, 1] < 200]
    return review.sightings.number(row)


def numbers(review, times_s=(1, 4, 7)):
    return [number_at(review, time_s) for time_s in times_s]


def split(review, make, time_s, seen_s=1):
    review.edit(make(review, review.sightings.row_of(number_at(review, seen_s)), time_s))


@pytest.mark.parametrize(
    ("make", "time_s", "expected"),
    [(split_from, 3, [1, 3, 3]), (split_from, 5.5, [1, 1, 3]), (split_off, 4, [1, 3, 1])],
)
def test_a_link_is_undone_and_no_other_number_changes(reviewing, make, time_s, expected):
    review = reviewing(in_turn, same=CHAINED)
    before = sightings_of(review)
    split(review, make, time_s)
    assert numbers(review) == expected and review.totals() == {"car": 3}
    assert review.sightings.number(review.sightings.row_of_track(9)) == 2
    with Review(review.flight.folder) as reopened:
        assert sightings_of(reopened) == sightings_of(review)
    review.undo()
    assert sightings_of(review) == before


def test_a_cut_track_is_two_sightings_and_its_hop_crosses_no_line(reviewing):
    review = reviewing(hopping)
    review.edit(LineOrZone("gate", 0, ((150, 0), (150, 200))))
    assert len(list_counted(review, trace_lines_and_zones(review))) == 1
    split(review, split_from, 4)
    assert numbers(review, (0, 3.75, 4, 8.75)) == [1, 1, 3, 3]
    records = review.sightings.records[[review.sightings.row_of(number) for number in (1, 3)]]
    assert records[["first_s", "last_s"]].tolist() == [(0, 3.75), (4, 8.75)]
    assert records["best_xyxy"][:, 0].tolist() == [80, 180]
    assert not list_counted(review, trace_lines_and_zones(review))
    split(review, split_from, 7, seen_s=5)
    split(review, split_from, 2)
    assert numbers(review, (0, 2, 4, 7)) == [1, 5, 3, 4]


def test_a_verdict_stays_with_its_picture_and_each_part_takes_its_own(reviewing):
    review = reviewing(hopping)
    review.decide(review.sightings.row_of(1), "confirmed", "van")
    split(review, split_from, 4)
    assert review.totals() == {"car": 2, "van": 1}
    review.decide(review.sightings.row_of(3), "dismissed")
    assert review.totals() == {"car": 1, "van": 1}


@pytest.mark.parametrize(
    ("boxes_at", "same"),
    [(hopping, {}), (lambda t: hopping(t, 2), {}), (lambda t: hopping(t, 2), {2: 1})],
    ids=["hops again", "does not hop", "links them"],
)
def test_a_cut_outlives_examining_again(reviewing, boxes_at, same):
    review = reviewing(hopping)
    split(review, split_from, 4)
    examine_again(review, boxes_at, same=same)
    assert numbers(review, (0, 3.75, 4, 8.75)) == [1, 1, 3, 3] and review.totals() == {"car": 3}


def test_an_undone_link_cuts_the_track_of_a_model_that_follows_straight_through(reviewing):
    review = reviewing(lambda time_s: hopping(time_s, 2), same={2: 1})
    split(review, split_from, 4)
    examine_again(review, hopping)
    assert numbers(review, (3.75, 4)) == [1, 3]


def test_a_merge_can_be_split_and_a_split_merged(reviewing):
    review = reviewing(in_turn)
    row_of = lambda number: review.sightings.row_of(number)  # noqa: E731
    for number in (1, 3, 4):
        review.decide(row_of(number), "confirmed")
    review.merge(row_of(1), row_of(3))
    review.merge(row_of(1), row_of(4))
    split(review, split_from, 3)
    assert numbers(review) == [1, 3, 3] and review.totals() == {"car": 3}
    assert review.sightings.decision(row_of(3)).standing == "confirmed"
    review.merge(row_of(3), row_of(1))
    assert numbers(review) == [1, 1, 1]
    split(review, split_from, 4)
    assert numbers(review, (1, 3.75, 4, 7)) == [1, 1, 5, 5] and review.totals() == {"car": 3}


@pytest.mark.parametrize(
    ("make", "time_s", "reason"),
    [
        (split_from, 0, "not seen before"),
        (split_from, 8.5, "not seen after"),
        (split_off, 2.5, "not in view"),
    ],
)
def test_a_split_that_would_leave_one_side_empty_says_why(reviewing, make, time_s, reason):
    with pytest.raises(UserError, match=reason):
        split(reviewing(in_turn, same=CHAINED), make, time_s)
