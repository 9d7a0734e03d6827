"""What is counted at a junction when a tree hides a line, or the battery is changed."""

from dataclasses import replace

import numpy as np
import pytest

from app.counting.lines_and_zones import LineOrZone
from app.flight.counts.crossings import Doubt
from app.flight.counts.flight_counts import count_flight
from app.flight.counts.measurements import Measurements
from app.flight.review.review import Review
from app.flight.store.edits import KnownDistance
from app.operations import counting
from tests.support.stored_flights import car
from tests.support.stored_junctions import (
    ARMS,
    LEFT,
    RIGHT,
    drive,
    line_id,
    store_junction,
    study_of,
)


def crossings_of(study):
    return [(each.line, each.doubt) for each in study.whole.crossings]


@pytest.mark.parametrize(
    ("parts_s", "expected"),
    [
        ([(1.9, 99)], [(LEFT, Doubt.HIDDEN), (RIGHT, None)]),
        ([(0, 4.3)], [(LEFT, None), (RIGHT, Doubt.HIDDEN)]),
        ([(1.9, 3.2)], []),
        ([(0, 1.9), (2.1, 99)], [(LEFT, None), (RIGHT, None)]),
    ],
    ids=["entry", "exit", "no other end", "seen by another track"],
)
def test_a_hidden_crossing_counts_once_and_only_to_complete_a_movement(tmp_path, parts_s, expected):
    tracks = [drive(track, LEFT, RIGHT, 3, seen) for track, seen in enumerate(parts_s, 1)]
    with Review(store_junction(tmp_path / "flight", 12, *tracks)) as review:
        study = study_of(review)
    assert crossings_of(study) == expected
    assert study.whole.turning_matrix == ({(LEFT, RIGHT): 1} if expected else {})


def test_a_vehicle_that_was_past_the_line_when_the_video_began_did_not_cross_it(tmp_path):
    with Review(store_junction(tmp_path / "flight", 8, drive(1, LEFT, RIGHT, -1.9))) as review:
        assert crossings_of(study_of(review)) == [(RIGHT, None)]


def test_a_vehicle_that_slips_past_a_line_is_doubtful_though_it_was_in_the_first_frame(tmp_path):
    short = LineOrZone(LEFT, 0, ((240, 175), (240, 140)))
    vehicle, shapes = drive(1, LEFT, RIGHT, 0), (*ARMS[:3], short)
    with Review(store_junction(tmp_path / "flight", 8, vehicle, shapes=shapes)) as review:
        assert crossings_of(study_of(review)) == [(RIGHT, Doubt.NEVER_ENTERED)]


def test_an_added_crossing_is_not_given_to_a_car_that_was_already_past_the_line(tmp_path):
    with Review(store_junction(tmp_path / "flight", 12, drive(1, LEFT, RIGHT, -1.9))) as review:
        counts, left = study_of(review).flights[0], line_id(review, LEFT)
        counting.add_crossing(review, counts, left, 0.3, "van", forward=counts.flight.inward[LEFT])
        crossings = study_of(review).whole.crossings
    assert [(e.line, e.study_class, e.change, e.track) for e in crossings] == [
        (LEFT, "van", "added", 0),
        (RIGHT, "car", "", 1),
    ]


def test_an_uncounted_hidden_crossing_that_is_added_is_a_correction_and_is_not_sampled(tmp_path):
    hidden = drive(1, LEFT, RIGHT, 3, (1.9, 3.2))
    with Review(store_junction(tmp_path / "flight", 12, hidden)) as review:
        counts, left = study_of(review).flights[0], line_id(review, LEFT)
        inward = counts.flight.inward[LEFT]
        counting.add_crossing(review, counts, left, 4.5, "car", forward=inward, row=0)
        study = study_of(review)
        assert (study.corrections, study.audit.flights[0].crossings) == ({"added": 1}, [])
        counting.remove_crossings(review, study.flights[0], study.whole.crossings)
        assert crossings_of(study_of(review)) == []


def test_a_hidden_crossing_can_be_removed(tmp_path):
    hidden = drive(1, LEFT, RIGHT, 3, (1.9, 99))
    with Review(store_junction(tmp_path / "flight", 12, hidden)) as review:
        study = study_of(review)
        counting.remove_crossings(review, study.flights[0], study.doubtful)
        assert [line for line, _ in crossings_of(study_of(review))] == [RIGHT]


def test_checking_a_hidden_crossing_settles_its_doubt(tmp_path):
    with Review(store_junction(tmp_path / "a", 12, drive(1, LEFT, RIGHT, 3, (1.9, 99)))) as review:
        study = study_of(review)
        counting.confirm_crossings(review, study.flights[0], study.doubtful)
        assert crossings_of(study_of(review)) == [(LEFT, None), (RIGHT, None)]


@pytest.mark.parametrize(
    ("first_x", "waiting_x", "lines"),
    [(232, 250, [LEFT, RIGHT]), (237, 237, [LEFT, RIGHT]), (244, 244, [RIGHT])],
    ids=["rolls over", "waits just short", "waits just past"],
)
def test_a_car_that_waits_at_the_line_as_the_video_begins(tmp_path, first_x, waiting_x, lines):
    def boxes_at(time_s):
        return [car(1, np.interp(time_s, (0, 1, 5, 9), (first_x, waiting_x, waiting_x, 480)), 195)]

    with Review(store_junction(tmp_path / "flight", 9, boxes_at)) as review:
        assert [each.line for each in study_of(review).whole.crossings] == lines


@pytest.mark.parametrize("shapes", [ARMS, ARMS[1::2]], ids=["junction", "two lines"])
def test_nothing_is_counted_across_a_change_of_battery(tmp_path, shapes):
    """The second track begins where the first did, and was taken for the same car."""

    def turns(counts):
        return [(each.origin, each.destination) for each in counts.turns]

    tracks = drive(1, LEFT, RIGHT, 0), drive(2, LEFT, RIGHT, 8)
    with Review(store_junction(tmp_path / "a", 16, *tracks, shapes=shapes, same={2: 1})) as review:
        (unbroken,) = study_of(review).flights
    flight = replace(unbroken.flight, resumed_s=[7])
    broken = count_flight(flight, Measurements(unbroken.measurements.traces))
    assert turns(broken) == [(LEFT, RIGHT)] * 2 != turns(unbroken)


def test_a_car_that_is_going_under_a_tree_keeps_its_speed(tmp_path):
    def under_a_tree(time_s):
        """It does 50 pixels a second, and the tree begins at x=262."""
        rear = 50 * time_s
        return [(1, (rear, 170, min(rear + 70, 262), 190))] if rear < 250 else []

    folder = store_junction(tmp_path / "flight", 8, under_a_tree, fps=10)
    with Review(folder) as review:
        counting.set_known_distance(review, KnownDistance(0, ((0, 0), (100, 0)), 10))
        (crossing,) = study_of(review).whole.crossings
    assert crossing.speed_km_h == pytest.approx(18, rel=0.1)
