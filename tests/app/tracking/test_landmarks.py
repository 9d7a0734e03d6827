"""A spot on the ground stands for a parked car, but not for one that only waited there."""

import numpy as np

from app.tracking.tracker import Tracker
from tests.support.linking import CLASSES, WHITE, Path, frames_of, one_keyframe

SPOT = (600, 300)


def car(first_s, last_s, start, end):
    return Path(first_s, last_s, start, end, WHITE, "car")


def sightings_of(*paths):
    """Of the track that has each path's last box."""
    tracker, track_of, sighting_of = Tracker(len(CLASSES), 0.2, one_keyframe()), {}, {}
    for seen, numbers in frames_of(paths):
        track_of |= dict(zip(numbers.tolist(), tracker.update(seen).tolist(), strict=True))
        sighting_of |= dict(tracker.take_tracks()[["id", "sighting"]].tolist())
    sightings = [sighting_of[track_of[number]] for number in sorted(track_of)]
    return np.unique(sightings, return_inverse=True)[1].tolist()


def test_after_a_change_of_battery_a_parked_car_is_the_same_and_a_waiting_one_is_another():
    waits = car(3.2, 6, SPOT, SPOT)
    drives_up = car(0, 3, (300, 300), SPOT)
    assert sightings_of(waits, car(100, 102, SPOT, SPOT)) == [0, 0]
    assert sightings_of(drives_up, waits, car(100, 102, SPOT, SPOT)) == [0, 0, 1]
    assert sightings_of(drives_up, waits, car(16, 18, SPOT, SPOT)) == [0, 0, 0]


def test_a_car_that_is_seen_to_drive_on_is_not_also_the_next_one_on_its_spot():
    stands, again = car(0, 2, SPOT, SPOT), car(10, 12, SPOT, SPOT)
    drives_on = car(12.2, 18, SPOT, (1000, 300))
    assert sightings_of(stands, again, drives_on, car(15, 18, SPOT, SPOT)) == [0, 0, 0, 1]
