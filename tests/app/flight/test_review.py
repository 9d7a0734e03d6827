from collections import Counter

import numpy as np
import pytest

from app.counting.lines_and_zones import LineOrZone
from app.flight.counts.counts import list_counted, trace_lines_and_zones
from app.flight.review.activity import most_in_view
from app.flight.review.review import Review
from app.flight.sites.placing import carry_shapes
from app.flight.store.edits import Bookmark, Removal
from app.tracking.box_filter import BoxFilter
from detector.boxes import Detections
from detector.errors import UserError
from tests.support.flights import (
    CAR_PARK,
    EAST,
    RATE,
    WEST,
    examine_with,
    make_flight,
    rows_of,
    true_detections,
    write_timed_video,
)

EVERYTHING = {"person": 1, "car": 4, "bus": 1}


def counts(review):
    return Counter(
        tuple(category) for _, category in list_counted(review, trace_lines_and_zones(review))
    )


def test_the_threshold_changes_without_examining_again(review, junction_frames):
    assert review.totals() == EVERYTHING and not review.unexamined()
    overlay = review.overlay(review.frame_near(3.0))
    assert sorted(overlay.boxes.xyxy.tolist()) == sorted(junction_frames[30].truth.xyxy.tolist())
    review.box_filter = BoxFilter(0.6, frozenset({"person"}))
    assert review.totals() == {"car": 4} and len(review.overlay(review.frame_near(3.0)).rows) == 4
    review.save_filter()
    with Review(review.flight.folder) as again:
        assert again.totals() == {"car": 4}


def test_counts_follow_verdicts_and_undo(review):
    (bus,), (person,), cars = (rows_of(review, name) for name in ("bus", "person", "car"))
    numbers = review.sightings.records["sighting"].tolist()
    review.box_filter = BoxFilter(0.6)
    steps = [
        (lambda: review.decide(bus, "confirmed"), EVERYTHING),
        (lambda: review.decide(person, "dismissed"), {"car": 4, "bus": 1}),
        (lambda: review.decide(cars[0], "confirmed", "van"), {"car": 3, "bus": 1, "van": 1}),
        (lambda: review.merge(cars[1], cars[2]), {"car": 2, "bus": 1, "van": 1}),
    ]
    for act, totals in steps:
        act()
        assert review.totals() == totals
    assert set(review.sightings.records["sighting"]) < set(numbers)
    for _, totals in steps[-2::-1]:
        review.undo()
        assert review.totals() == totals
    review.undo(redo=True)
    with Review(review.flight.folder) as again:
        assert again.totals() == {"car": 4, "bus": 1}
    review.edit(Bookmark(1, "ends the redoing"))
    assert review.undo(redo=True) is None


def test_verdicts_outlive_another_model_even_one_that_misses_the_object(review, junction_frames):
    review.decide(rows_of(review, "person")[0], "confirmed")
    review.write_note(review.sightings.anchor(rows_of(review, "person")[0]), "red jacket")
    review.decide(rows_of(review, "bus")[0], "confirmed", "truck")
    dismissed_s = review.sightings.anchor(rows_of(review, "car")[0]).time_s
    review.decide(rows_of(review, "car")[0], "dismissed")
    review.edit(WEST)

    def blind_to_people(found, number):
        kept = found[(found.class_ids > 0) & (number != round(dismissed_s * RATE) + 1)]
        return Detections(kept.xyxy[::-1] + 1, kept.class_ids[::-1], kept.scores[::-1])

    examine_with(review.flight.folder, true_detections(junction_frames, "other", blind_to_people))
    review.reload()
    assert review.examination.method.name == "other"
    assert review.totals() == {"person": 1, "car": 3, "truck": 1}
    (person,) = rows_of(review, "person")
    assert review.sightings.decision(person).note == "red jacket"
    assert review.crop(person).startswith(b"\xff\xd8")
    assert counts(review)["line", "west", "rightward", "truck"] == 1
    review.decide(person, "dismissed")
    assert "person" not in review.totals()


def test_lines_and_zones_count_by_class_direction_and_turn(review):
    for line_or_zone in (WEST, EAST, CAR_PARK):
        review.edit(line_or_zone)
    expected = {("zone", "car park", "present", "car"): 2}
    for name in ("west", "east"):
        expected |= {
            ("line", name, *rest): 1
            for rest in (("rightward", "car"), ("rightward", "bus"), ("leftward", "car"))
        }
    expected |= {("turn", "west", "to east", name): 1 for name in ("car", "bus")}
    assert counts(review) == expected | {("turn", "east", "to west", "car"): 1}
    review.decide(rows_of(review, "bus")[0], "dismissed")
    review.edit(Removal(min(review.lines_and_zones)))
    assert {key[1::2] for key in counts(review)} == {("east", "car"), ("car park", "car")}
    with pytest.raises(UserError, match="already"):
        review.edit(EAST)


def test_a_marker_stays_on_the_ground_while_the_drone_drifts_and_turns(review, junction_frames):
    def parked(frame):
        return frame.truth.xyxy[:2].reshape(2, 2, 2).mean(axis=1)

    review.edit(
        LineOrZone("between the cars", 0, tuple(map(tuple, parked(junction_frames[0]).tolist())))
    )
    (line_or_zone,) = review.overlay(review.frame_near(5.9)).lines_and_zones
    assert np.abs(parked(junction_frames[0]) - parked(junction_frames[59])).max() > 20
    assert np.abs(line_or_zone.points - parked(junction_frames[59])).max() < 1.5


def test_lines_are_copied_to_a_flight_that_faces_the_other_way(review, junction_frames, tmp_path):
    pictures = [frame.pixels[::-1, ::-1].copy() for frame in junction_frames[20:30]]
    video = write_timed_video(tmp_path / "b.mp4", pictures, np.arange(10) / RATE)
    review.edit(WEST)
    (expected,) = review.overlay(review.frame_near(2.0)).lines_and_zones
    with Review(make_flight(tmp_path / "b", [video], true_detections(junction_frames))) as other:
        other.edit(*carry_shapes(review, other, [WEST], lambda share: None))
        (copy,) = other.overlay(other.frame_near(0)).lines_and_zones
    assert np.abs(np.add(copy.points, expected.points) - (480, 272)).max() < 2


def test_counts_over_time_match_the_frames(review, junction_frames):
    most = most_in_view(review, np.arange(7.0))
    in_frames = np.array([np.bincount(f.truth.class_ids, minlength=4) for f in junction_frames])
    assert np.array_equal(most, in_frames.reshape(6, RATE, 4).max(axis=1).T)
    assert np.array_equal(most_in_view(review, np.array([5.99, 6]))[:, 0], in_frames[-1])


def test_dismissing_keeps_the_operators_class(review):
    car = rows_of(review, "car")[0]
    review.decide(car, "confirmed", "forklift")
    review.decide(car, "dismissed")
    review.decide(car, "confirmed")
    assert review.totals()["forklift"] == 1
