"""The default planner searches few frames, and follows what it finds between them."""

import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest

from app.analysis.planning import ADAPTIVE, EVERY_FRAME, FIRST_PASS, Sampling
from app.flight.ingest.detection_sources import DetectionSource
from app.flight.review.review import Review
from app.flight.store.examination import Method
from app.flight.store.flight import Flight
from app.operations import analyzing, examination_pass
from app.operations.model_choice import ExaminationSettings
from app.registration.homography import centres, project
from app.system.threads.progress import Progress
from detector.boxes import Detections
from detector.errors import Cancelled
from tests.support.flights import examine_with, fail, make_flight, write_timed_video

SIZE, RATE, FRAMES = (320, 192), 30, 135
# When each person is there, where they start on the ground, and their speed in pixels a second.
STANDING, RUNNING = (0, 9, (330, 330), (0, 0)), (0, 9, (200, 270), (42, 0))
BRIEF = (1.1, 2.15, (250, 350), (0, -20))


def to_picture(time_s):
    """The camera drifts, and at 3 s it suddenly turns by 70 degrees."""
    angle_deg = np.interp(time_s, (3, 3.4), (0, 70))
    matrix = cv2.getRotationMatrix2D((300 + 4 * time_s, 300), angle_deg, 1)
    matrix[:, 2] += np.divide(SIZE, 2) - (300 + 4 * time_s, 300)
    return np.vstack([matrix, (0, 0, 1)])


def place_of(person, time_s):
    return project(to_picture(time_s), np.add(person[2], np.multiply(person[3], time_s)))


def red_things(pixels, *_):
    is_red = pixels[..., 0].astype(int) - pixels[..., 1] > 70
    stats = cv2.connectedComponentsWithStats(is_red.astype(np.uint8))[2][1:, :4]
    xyxy = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:]]).astype(np.float32)
    return Detections(xyxy, np.zeros(len(xyxy), int), np.full(len(xyxy), 0.8, np.float32))


METHOD = Method(name="red", weights="red", classes=("person",), threshold=0.4, lowest_score=0.2)
SOURCE = DetectionSource(METHOD, red_things, find_in_mosaic=red_things)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    noise = np.random.default_rng(0).integers(0, 256, (3, 600, 600)).astype(np.float32)
    layers = (cv2.GaussianBlur(each, None, 2**n) * 2**n for n, each in enumerate(noise, 1))
    ground = cv2.normalize(sum(layers), None, 20, 230, cv2.NORM_MINMAX).astype(np.uint8)
    times_s, pictures = np.arange(FRAMES) / RATE, []
    for time_s in times_s:
        picture = np.dstack([cv2.warpPerspective(ground, to_picture(time_s), SIZE)] * 3)
        for person in (STANDING, RUNNING, BRIEF):
            if person[0] <= time_s < person[1]:
                cv2.circle(
                    picture, place_of(person, time_s).round().astype(int), 7, (255, 0, 0), -1
                )
        pictures.append(picture)
    return write_timed_video(tmp_path_factory.mktemp("planned") / "a.mp4", pictures, times_s)


@pytest.fixture(scope="module")
def planned(video):
    return make_flight(video.with_name("flight"), [video], SOURCE)


def results(folder):
    with Flight(folder) as flight:
        shown = flight.shown_examination()
        frames = itertools.chain(*shown.pages(with_skipped=True))
        rows = [(f.number, f.scale, f.frame_pose.pose.tobytes(), f.boxes.tobytes()) for f in frames]
        return rows, shown.tracks().tobytes()


def test_few_frames_are_searched_and_nobody_is_lost_or_broken_in_two(planned):
    with Review(planned) as review:
        assert review.examination.passes() == [ADAPTIVE] and not review.unexamined()
        assert review.totals() == {"person": 3} and len(review.examination.tracks()) == 3
        frames = list(review.examination.frames())
    searched_s = [frame.time_s for frame in frames if frame.scale]
    assert len(searched_s) < FRAMES / 8 and len(frames) < FRAMES / 2
    assert np.diff([*searched_s, FRAMES / RATE]).max() <= 1


def test_a_runner_has_a_true_box_on_every_frame(planned):
    with Review(planned) as review:
        for time_s in np.arange(3 * RATE) / RATE:
            middles = centres(review.frame_near(time_s).boxes["xyxy"])
            assert np.linalg.norm(middles - place_of(RUNNING, time_s), axis=1).min() < 3


def test_a_run_that_is_stopped_and_has_more_workers_gives_the_same(
    video, planned, tmp_path, monkeypatch
):
    monkeypatch.setattr(examination_pass, "SAVE_EVERY_S", 0)
    calls = itertools.count(1)

    def stopping(pixels, _):
        if next(calls) % 9 == 0:
            raise Cancelled
        return red_things(pixels)

    folder, source = make_flight(tmp_path, [video]), replace(SOURCE, workers=3)
    for _ in range(3):
        with pytest.raises(Cancelled):
            examine_with(folder, replace(source, find_in_mosaic=stopping))
    examine_with(folder, source)
    assert results(folder) == results(planned)


def test_a_first_pass_is_shown_and_then_replaced_and_a_range_can_be_looked_at_harder(
    video, planned, tmp_path, monkeypatch
):
    folder, shown_meanwhile = make_flight(tmp_path, [video]), set()

    def watching(pixels, _):
        with Flight(folder) as flight:
            shown_meanwhile.add(tuple(flight.shown_examination().passes()))
        return red_things(pixels)

    source = replace(SOURCE, find_in_mosaic=watching)
    monkeypatch.setattr(analyzing, "_FIRST_PASS_FROM_S", 4)
    monkeypatch.setattr(analyzing, "choose_detection_source", lambda *_: source)
    analyzing.examine_flight(folder, ExaminationSettings(), fail, Progress())
    assert shown_meanwhile == {(FIRST_PASS,)} and results(folder) == results(planned)

    def cancel(*_):
        raise Cancelled

    with pytest.raises(Cancelled):  # which must not hold up a shorter look
        examine_with(folder, replace(SOURCE, find=cancel), planner=EVERY_FRAME)
    part = Sampling(from_s=1, to_s=2)
    analyzing.examine_flight(folder, ExaminationSettings(planner=part), fail, Progress())
    with Review(folder) as review:
        assert review.examination.passes() == [ADAPTIVE, part] and review.totals() == {"person": 3}
        frames = list(review.examination.frames(1, 1.99))
        assert len(frames) == RATE and all(frame.scale for frame in frames)
        for frame in frames:
            to_first = review.keyframe_graph.between(frame.frame_pose, frames[0].frame_pose)
            moved = project(to_first, place_of(STANDING, frame.time_s))
            assert moved == pytest.approx(place_of(STANDING, 1), abs=1)


def test_every_frame_is_never_given_up_for_the_planner(video, tmp_path):
    folder = make_flight(tmp_path, [video])
    examine_with(folder, SOURCE, planner=EVERY_FRAME)
    examine_with(folder, replace(SOURCE, find=fail))
    with Flight(folder) as flight:
        assert flight.shown_examination().passes() == [EVERY_FRAME]
