"""Counts and identities do not depend on the frame rate, or on what the timestamps say of it."""

import numpy as np
import pytest

from app.registration.keyframe_graph import FramePose, KeyframeGraph
from app.tracking.observations import Observation
from app.tracking.tracker import Tracker
from tests.support import roads
from tests.support.counting import Counting, crossings_at_line
from tests.support.footage import detections


@pytest.fixture(scope="module")
def motorway():
    return roads.simulate(roads.SCENES["motorway"], seed=200, duration_s=10)


def ids_of(paths, fps, sides=(40, 20)):
    """Takes each frame's box corners, object by object, and returns their track ids likewise."""
    counting, ids = Counting(1), []
    for number, corners in enumerate(paths):
        boxes = np.hstack([corners, np.add(corners, sides)])
        found = detections(*((box, 0, 0.9) for box in boxes))
        ids.append(counting.see_boxes(number / fps, roads.SIZE, found).tolist())
    return ids


@pytest.mark.parametrize(("every", "fps"), [(6, 5), (15, 2), (6, 30), (15, 30), (6, 1)])
def test_a_motorway_is_counted_alike_at_any_rate_and_speed(motorway, every, fps):
    truth = roads.true_count(motorway)
    assert truth > 20
    assert crossings_at_line(roads.detected(motorway, every), fps) == pytest.approx(truth, abs=1)


@pytest.mark.parametrize(
    ("name", "every", "fps", "truth", "share"),
    [("26-2", 6, 30, 66, 0.02), ("48-1", 15, 2, 102, 0.08)],
)
def test_real_tracks_at_a_line(real_data, name, every, fps, truth, share):
    rows = roads.read_track_file(real_data / "tracks" / f"{name}.txt")
    assert roads.true_count(rows) == truth
    assert crossings_at_line(roads.detected(rows, every), fps) == pytest.approx(truth, share)


@pytest.mark.parametrize(("fps", "least", "most"), [(2, 1, 1.2), (30, 8, 20)])
def test_the_pace_is_taken_from_the_motion(motorway, fps, least, most):
    tracker = Tracker(1, 0.1, KeyframeGraph())
    for number, found in enumerate(roads.detected(motorway, 15)):
        colours = np.zeros((len(found), 3), np.uint8)
        tracker.update(Observation(number / fps, roads.SIZE, FramePose(), found, colours))
    assert least <= tracker.pace <= most


def test_a_new_car_is_expected_to_move_as_those_before_it_did():
    leader = [[(100 + 120 * n, 500)] for n in range(8)]
    # After one step of the first of a pair, the second is much nearer to where it was.
    pair = [[(220, 500)], [(340, 500), (180, 500)], [(460, 500), (300, 500)]]
    ids = ids_of([*leader, *pair], fps=2)
    assert [each[0] for each in ids[-3:]] == [2, 2, 2]


def test_a_car_that_drives_out_does_not_become_the_one_that_drives_in():
    leaving = [[(1380 + 120 * n, 500)] for n in range(5)]
    entering = [[(1870 - 120 * n, 530)] for n in range(3)]
    assert np.ravel(ids_of([*leaving, *entering], fps=2)).tolist() == [1] * 5 + [2] * 3


def test_tracks_survive_a_jolt_of_the_camera_that_was_not_registered():
    parked = np.random.default_rng(0).uniform(200, 900, (12, 2))
    ids = ids_of([np.add(parked, (70 * max(n - 5, 0), 0)) for n in range(9)], fps=5)
    assert ids[-1] == ids[0]


def test_a_row_of_parked_cars_is_not_shifted_by_a_bay_when_some_are_missed():
    row = [(300 + 24 * bay, 500) for bay in range(9)]
    ids = ids_of([row[:7]] * 8 + [row[3:]] + [row[:7]] * 2, fps=25, sides=(20, 40))
    assert ids[-1] == ids[0]
