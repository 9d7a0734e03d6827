"""A spot on the ground stands for a parked car, but not for one that only waited there."""

import numpy as np
import pytest

from app.tracking.linking.departures import without_stale_landmarks
from app.tracking.linking.linker import joined_sightings
from app.tracking.linking.summaries import TrackSummaries
from app.tracking.tracker import Tracker
from app.tracking.tracks import LINK
from tests.support.linking import CLASSES, WHITE, Path, frames_of, one_keyframe, tracks_of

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


@pytest.mark.parametrize(("went_to", "expected"), [(1100, [1, 1, 3, 3]), (610, [1, 1, 1, 1])])
def test_a_landmark_lapses_once_its_car_is_linked_to_one_that_drove_away(went_to, expected):
    paths = [car(0, 2, SPOT, SPOT), car(3, 8, (610, 300), (went_to, 300))]
    paths += [car(20, 22, SPOT, SPOT), car(30, 32, SPOT, SPOT)]
    summaries, tracks = TrackSummaries(0.4), tracks_of(paths)
    for seen, track_ids in frames_of(paths):
        summaries.add(seen, track_ids)
    tracks["sighting"] = 1, 2, 1, 1
    links = np.array([(2, 1, 0.9), (3, 1, 0.95), (4, 1, 0.95)], LINK)
    kept = without_stale_landmarks(tracks, links, summaries, one_keyframe())
    assert joined_sightings(*kept).tolist() == expected
