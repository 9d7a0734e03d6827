from dataclasses import replace

import numpy as np
import pytest

from app.registration.homography import centres, project
from app.simulation.flight import Camera, SimulatedFlight
from app.simulation.traffic import Actor
from app.tracking.tracks import group_tracks
from detector.boxes import Detections
from tests.support.counting import (
    ROUTES,
    SIZE,
    Counting,
    fly,
    sloppy,
    through,
)
from tests.support.footage import detections

CAR = Actor("car", (232, 232, 230), (4.4, 1.9), (0, 0), np.pi / 2, 0)


def distinct(scene, duration_s, change=lambda time_s: None, lens_covered=lambda time_s: False):
    counting, rng = Counting(), np.random.default_rng(0)
    for time_s in np.arange(0, duration_s, 0.1):
        change(time_s)
        frame = scene.frame_at(time_s)
        found, _ = sloppy(frame.truth.xyxy, frame.truth.class_ids, SIZE, rng)
        covered = (frame.pixels * 0, Detections.empty())
        counting.see(time_s, *(covered if lens_covered(time_s) else (frame.pixels, found)))
    return len(set(counting.owners().values()))


def ten_parked_cars():
    route, duration_s = through((54, 56, 0, 48), (118, 56, 0, 48), (54, 56, 40, 54), speed=18)
    scene = SimulatedFlight(1, SIZE, route)
    scene.actors = [replace(CAR, start_m=(53.5 + 3 * i, 55)) for i in range(10)]
    return scene, duration_s


def test_pan_over_ten_parked_cars_leave_and_return():
    assert distinct(*ten_parked_cars()) == 10


def test_the_ground_is_recognised_after_the_picture_was_lost():
    assert distinct(*ten_parked_cars(), lens_covered=lambda time_s: 2.6 < time_s < 4.6) == 10


def test_another_car_in_the_same_bay_is_another_car():
    scene, duration_s = ten_parked_cars()

    def swap(time_s):
        if time_s > duration_s / 2:
            scene.actors[0] = replace(scene.actors[0], colour=(176, 36, 36))

    assert distinct(scene, duration_s, swap) == 11


def test_cars_that_wait_in_turn_at_one_stop_line_are_each_counted():
    scene = SimulatedFlight(1, SIZE, lambda time_s: Camera(40, 40, 0, 48))

    def queue(time_s):
        late_s = time_s % 10  # it brakes at 5 m/s² for 3 s, waits, and pulls away as hard
        x = min(32 - 2.5 * max(3 - late_s, 0) ** 2 + 2.5 * max(late_s - 5, 0) ** 2, 80)
        scene.actors = [replace(CAR, start_m=(x, 42.5), heading_rad=0)]

    assert distinct(scene, 30, queue) == 3


@pytest.mark.parametrize(
    ("route", "settings"), [("turning round", {"speed": 18, "seed": 2}), ("loop", {"speed": 20})]
)
def test_routes_with_traffic(route, settings):
    outcome = fly(ROUTES[route], **settings)
    assert outcome.parked >= 6 and outcome.passes >= 10
    assert (
        outcome.parked_twice + outcome.parked_missed + outcome.passes_split + outcome.confused <= 1
    )


def test_a_hovering_camera_does_not_drift():
    def sway(time_s):
        return Camera(40 + 9 * np.sin(time_s), 40 + 3 * np.sin(2 * time_s), np.sin(time_s) / 2, 48)

    scene, counting, fixes = SimulatedFlight(1, SIZE, sway), Counting(), []
    for time_s in np.linspace(0, 8 * np.pi, 200):
        counting.see(time_s, scene.frame_at(time_s).pixels, Detections.empty())
        fixes.append(counting.frame_pose)
    points = np.array([(100.0, 80), (540, 280)])
    assert (
        np.abs(project(counting.keyframe_graph.between(fixes[-1], fixes[0]), points) - points).max()
        < 2
    )


def test_class_is_voted_and_a_flicker_is_no_sighting():
    counting = Counting()
    for number in range(30):
        rows = [((100 + number, 100, 140 + number, 120), 2 if number % 4 == 0 else 1, 0.8)]
        rows += [((300, 200, 320, 220), 0, 0.99)] * (number in (5, 6, 20))
        counting.see_boxes(number / 30, SIZE, detections(*rows))
    (sighting,), _ = group_tracks(counting.tracks)
    assert sighting["class_id"] == 1 and sighting["score"] == pytest.approx(0.8)


def test_one_lucky_moment_does_not_make_a_bush_a_car():
    counting = Counting()
    for number in range(600):
        score = 0.6 if 300 < number < 330 else 0.25
        counting.see_boxes(number / 30, SIZE, detections(((100, 100, 140, 120), 1, score)))
    assert counting.tracks["score"].tolist() == [pytest.approx(0.33, abs=0.02)]


@pytest.mark.parametrize("step_s", [2, 8])
def test_one_look_is_enough_when_looks_are_seconds_apart(step_s):
    counting = Counting()
    for number in range(6):
        rows = [((100, 100, 110, 120), 0, 0.9)] * (number == 4)
        counting.see_boxes(number * step_s, SIZE, detections(*rows))
    assert len(counting.owners()) == 1


def test_a_passing_car_keeps_its_track_when_optical_flow_sticks_to_the_road():
    ground, counting, ids = SimulatedFlight(3, SIZE).frame_at(0).pixels, Counting(2), set()
    for n in (0, 1, 2, 3, 4, 5, 8, 11, 14, 15, 17, 20):
        found = detections(((20 + 10 * n, 100, 52 + 10 * n, 115), 1, 0.9))
        hint = centres(found.xyxy) - (30 * (n == 14), 0) if n else None
        ids |= set(counting.see(n / 10, ground, found, hint).tolist())
    assert len(ids) == 1
