"""A flight can be examined in passes, in any order, and each adds to the last."""

import threading
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from app.analysis.planning import EVERY_FRAME, Sampling
from app.flight.review.review import Review
from app.flight.store.flight import Flight
from app.flight.store.footage import Footage
from app.operations import examination_pass
from app.simulation.flight import SimulatedFlight
from detector.errors import Cancelled
from tests.support.counting import sloppy, through
from tests.support.flights import (
    SIZE,
    examine_with,
    make_flight,
    true_detections,
    write_timed_video,
)
from tests.support.footage import detections

TENTHS, RANGE = Sampling(every=10), Sampling(from_s=1.45, to_s=2.25)
FRAME_COUNT = 36


class Scene:
    """A flight that leaves some ground and returns to it, with a detector that errs."""

    def __init__(self, folder):
        route, _ = through((62, 56, 0, 48), (98, 60, 20, 48), (62, 56, 40, 48), speed=20)
        scene, times_s = SimulatedFlight(1, SIZE, route), np.arange(FRAME_COUNT) / 10
        frames = [scene.frame_at(time_s) for time_s in times_s]
        self.video = write_timed_video(folder / "a.mp4", [f.pixels for f in frames], times_s)
        self.detected, self.stops = Counter(), {}
        self.source = true_detections(frames, change=self._erring)
        self.one_pass = results(make_flight(folder / "whole", [self.video], self.source))

    def new_flight(self, folder):
        self.detected.clear()
        return make_flight(folder / "flight", [self.video])

    def _erring(self, found, number):
        if stop := self.stops.pop(number, None):
            raise stop
        self.detected[number] += 1
        return sloppy(found.xyxy, found.class_ids, SIZE, np.random.default_rng(number))[0]


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return Scene(tmp_path_factory.mktemp("passes"))


def results(folder):
    with Flight(folder) as flight:
        shown = flight.shown_examination()
        tracks = shown.tracks()
        return {
            "frames": [
                (f.time_s, f.end_s, f.number, f.frame_pose.pose.tobytes(), f.boxes.tobytes())
                for f in shown.frames()
            ],
            "keyframes": [
                (time_s, shown.keyframe_thumbnail(each.id)) for time_s, each in shown.keyframes()
            ],
            "tracks": tracks.tobytes(),
            "crops": [shown.crop(track) for track in tracks["id"].tolist()],
            "spans": shown.spans(),
        }


@pytest.mark.parametrize("order", [(TENTHS, RANGE, EVERY_FRAME), (RANGE, TENTHS, EVERY_FRAME)])
def test_passes_in_any_order_end_as_one_pass_over_every_frame(scene, tmp_path, order):
    folder = scene.new_flight(tmp_path)
    for planner in order:
        examine_with(folder, scene.source, planner=planner)  # any notice of damage fails it
    assert len(scene.one_pass["keyframes"]) > 2 and len(scene.one_pass["crops"]) > 5
    assert results(folder) == scene.one_pass
    assert scene.detected == Counter(range(1, FRAME_COUNT + 1))
    with Flight(folder) as flight:
        assert flight.shown_examination().passes() == list(order)
        assert len(flight.examinations()) == 2


def test_stopped_passes_keep_their_work_and_leave_the_last_result_on_show(
    scene, tmp_path, monkeypatch
):
    monkeypatch.setattr(examination_pass, "SAVE_EVERY_S", 0)
    folder = scene.new_flight(tmp_path)

    def stop_at(number, stop, planner):
        scene.stops[number] = stop
        with pytest.raises(stop):
            examine_with(folder, scene.source, planner=planner)

    stop_at(11, Cancelled, TENTHS)
    stop_at(21, SystemExit, RANGE)
    examine_with(folder, scene.source, planner=RANGE)
    shown = results(folder)
    assert [frame[2] for frame in shown["frames"]] == [1, *range(16, 24)]
    stop_at(14, SystemExit, EVERY_FRAME)
    stop_at(30, Cancelled, EVERY_FRAME)
    stop_at(31, Cancelled, TENTHS)
    assert results(folder) == shown
    scene.detected.clear()
    examine_with(folder, scene.source)
    assert results(folder) == scene.one_pass and sorted(scene.detected) == list(range(30, 37))


def test_skipped_frames_are_no_gap_until_they_last_over_a_second(scene, tmp_path):
    folder = scene.new_flight(tmp_path)
    examine_with(folder, scene.source, planner=RANGE)
    with Review(folder) as review:
        end_s = review.flight.duration_s
        assert np.ravel(review.unexamined()) == pytest.approx([0, 1.5, 3.2, end_s])
    examine_with(folder, scene.source, planner=TENTHS)
    with Review(folder) as review:
        assert not review.unexamined() and not review.gaps()
        assert review.examination.totals()[0] == 11 and review.examination.skips_frames


def test_a_frame_is_examined_again_only_more_closely_and_no_other_is_decoded(
    scene, tmp_path, monkeypatch
):
    scales, decoded, shot_at = [], [], Footage.shot_at

    def whole_picture(pixels, number, lowest_score, scale):
        scales.append(scale)
        return detections(((0, 0, *pixels.shape[1::-1]), 0, 0.9))

    monkeypatch.setattr(Footage, "shot_at", lambda f, t: decoded.append(t) or shot_at(f, t))
    folder, source = scene.new_flight(tmp_path), replace(scene.source, find=whole_picture)
    for scale in (0.5, 0.25, 2):
        examine_with(folder, source, planner=Sampling(every=FRAME_COUNT, scale=scale))
    with Flight(folder) as flight:
        (frame,) = flight.shown_examination().frames()
    assert scales == [0.5, 2] and decoded == [0]
    assert frame.scale == 2 and frame.boxes["xyxy"].tolist() == [[0, 0, *SIZE]]


def test_the_planner_knows_the_pose_and_later_frames_are_registered_during_detection(
    scene, tmp_path, monkeypatch
):
    poses, planned_next = {}, threading.Event()

    def note_pose(planner, frame):
        poses[frame.number] = frame.frame_pose
        if frame.number == 2:
            planned_next.set()
        return float(frame.number == 1)

    def wait_and_stop(*_):
        assert planned_next.wait(30)
        raise Cancelled

    monkeypatch.setattr(Sampling, "scale_for", note_pose)
    with pytest.raises(Cancelled):
        examine_with(scene.new_flight(tmp_path), replace(scene.source, find=wait_and_stop))
    assert poses[2].pose.tobytes() == scene.one_pass["frames"][1][3] != np.eye(3).tobytes()
