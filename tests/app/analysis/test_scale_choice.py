import math

import numpy as np
import pytest

from app.analysis.feedback import Horizon
from app.analysis.scale_choice import ScaleChooser
from app.geo.camera import poses_of
from app.geo.resolution import pixels_per_metre
from app.geo.terrain import FlatGround
from app.telemetry.samples import blank
from detector.boxes import Detections

SIZE, RATE = (1920, 1080), 10


def scales(lengths_at, px_per_m=math.nan, class_id=0, lag_frames=0):
    """Returns six seconds' scales. `lengths_at` gives the boxes that a time and a scale show."""
    horizon, chosen = Horizon(lag_frames), []
    chooser = ScaleChooser(("person", "forklift"), horizon)
    for number in range(6 * RATE):
        time_s = number / RATE
        chosen.append(scale := chooser.suggest(time_s, SIZE, px_per_m=px_per_m))
        chooser.note_planned(time_s, SIZE, scale)
        horizon.note_planned(time_s)
        xyxy = np.array([(0, 0, 5, px) for px in lengths_at(time_s, scale)], np.float32)
        found = Detections(xyxy.reshape(-1, 4), np.full(len(xyxy), class_id), np.ones(len(xyxy)))
        chooser.note_found(time_s, SIZE, found)
    return np.reshape(chosen, (6, RATE))


def test_finding_nothing_never_lowers_the_scale_and_each_second_has_a_close_look():
    chosen = scales(lambda *_: [])
    assert (chosen[:, 0] == 1.5).all() and (chosen[:, 1:] == 1).all()


def test_large_people_lower_it_only_while_they_are_remembered():
    chosen = scales(lambda time_s, _: [150] if time_s < 1 else [])
    assert (chosen[1, 1:] == 1 / 3).all() and (chosen[5, 1:] == 1).all()


def test_tiny_things_that_only_a_close_look_finds_raise_it():
    chosen = scales(lambda time_s, scale: [150, *([9, 10] if time_s > 1.5 and scale > 1 else [])])
    assert chosen[1, 5] == 1 / 3 and (chosen[2:] == 1.5).all()


def test_a_class_of_unknown_size_does_not_lower_it():
    assert scales(lambda *_: [300], class_id=1).min() == 1


def test_telemetry_lowers_it_unless_what_is_found_says_otherwise():
    assert (scales(lambda *_: [], px_per_m=65)[:, 1:] == 0.5).all()
    assert (scales(lambda *_: [25], px_per_m=65)[:, 1:] == 1).all()


def test_it_ignores_the_frames_that_may_still_be_under_way():
    assert scales(lambda *_: [150], lag_frames=8)[0, 7:9].tolist() == [1, 1 / 3]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, 33.3),
        ({"pitch_deg": -30}, 16.6),
        ({"pitch_deg": -3}, math.nan),
        ({"pitch_deg": math.nan}, math.nan),
        ({"height_m": 8}, math.nan),
        ({"focal_35mm": math.nan}, math.nan),
    ],
)
def test_the_ground_scale_is_known_only_where_the_telemetry_is_sound(changes, expected):
    sample = blank(1)
    for name, value in ({"height_m": 40, "pitch_deg": -90, "focal_35mm": 24} | changes).items():
        sample[name] = value
    middle = np.divide([SIZE], 2)
    (px_per_m,) = pixels_per_metre(poses_of(sample), SIZE, FlatGround(), middle)
    assert px_per_m == pytest.approx(expected, abs=0.1, nan_ok=True)


def test_what_was_found_long_ago_is_forgotten():
    chooser = ScaleChooser(("person",), Horizon())
    found = Detections(np.float32([(0, 0, 5, 10)]), np.zeros(1, int), np.ones(1))
    for time_s in np.arange(0, 60, 1 / RATE):
        chooser.note_planned(time_s, SIZE, chooser.suggest(time_s, SIZE))
        chooser.note_found(time_s, SIZE, found)
    assert RATE < len(chooser._wanted_scales._values) < 4 * RATE
