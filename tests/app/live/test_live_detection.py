import threading
import time
from contextlib import closing

import numpy as np
import pytest

from app.analysis import real_time_planner
from app.analysis.planning import FrameFacts
from app.flight.ingest.thermal_hint import ThermalHint, looks_thermal
from app.home.model_library import find_model, model_for_live, remember_model
from app.home.settings import change_settings
from app.live.detector_worker import DetectorWorker
from app.live.records import Frame, View
from app.simulation.flight import SimulatedFlight
from app.system.threads.pipelining import overlapped
from detector.images import read_picture
from detector.inference.predictor import Predictor
from tests.support.footage import detections
from tests.support.waiting import wait_until

HD, FULL_HD, UHD = (720, 1280, 3), (1080, 1920, 3), (2160, 3840, 3)


def scale_for(planner, shape, feeds=1):
    planner.feed_count = feeds
    return planner.scale_for(FrameFacts(0, 1, shape[1::-1]))


def paced(full_hd_s, planner=None):
    planner = planner or real_time_planner.RealTimePlanner()
    for _ in range(7):
        planner.record_timing(full_hd_s, 1920 * 1080)
    return planner


@pytest.mark.parametrize(
    ("full_hd_s", "shape", "feeds", "width"),
    [
        (0.2, FULL_HD, 1, 1920),
        (0.2, FULL_HD, 4, 1280),
        (0.2, UHD, 1, 2560),
        (0.4, UHD, 1, 1920),
        (9, UHD, 1, 1280),
        (9, HD, 4, 1280),
    ],
)
def test_frames_shrink_only_as_far_as_they_must(full_hd_s, shape, feeds, width):
    assert scale_for(paced(full_hd_s), shape, feeds) * shape[1] == pytest.approx(width)


def test_the_size_does_not_flicker():
    planner = paced(0.2)
    planner.record_timing(5, 1920 * 1080)
    assert scale_for(planner, FULL_HD) == 1
    scales = [scale_for(paced(each_s, planner), FULL_HD) for each_s in (0.55, 0.45, 0.3)]
    assert scales == pytest.approx([2 / 3, 2 / 3, 1])


def test_shrunk_searches_are_glances_between_full_ones_that_fit_in_time():
    def scales(full_hd_s):
        planner = paced(full_hd_s)
        return [planner.scale_for(FrameFacts(n / 2, n, (1920, 1080))) for n in range(14)]

    assert [n for n, scale in enumerate(scales(0.9)) if scale == 1] == [1, 7, 13]
    assert max(scales(3)) == 2 / 3


@pytest.fixture
def worker(tiny_file):
    worker = DetectorWorker("cpu", 0.1, pytest.fail)
    worker.load(lambda: tiny_file)
    yield worker
    worker.stop()


def test_a_shrunk_frame_is_gone_over_whole_when_it_stays(worker, monkeypatch):
    def whole_picture(self, frames, min_score, scales):
        return [detections(((0, 0, *frame.shape[1::-1]), 0, 0.9)) for frame in frames]

    monkeypatch.setattr(Predictor, "predict", whole_picture)
    monkeypatch.setattr(real_time_planner, "ROUND_S", 0)
    results, pixels = [], np.zeros(FULL_HD, np.uint8)

    def submit(result=None):
        results.extend(filter(None, [result]))
        if len(results) < 4:
            worker.submit(Frame(0, len(results), 0, time.monotonic(), pixels))

    worker.add_feed(0, submit)
    submit()
    worker.start()
    wait_until(lambda: len(results) == 5)
    assert [(each.frame.number, each.scale) for each in results[2:]] == [(2, 1), (3, 2 / 3), (3, 1)]
    assert all(each.detections.xyxy.tolist() == [[0, 0, 1920, 1080]] for each in results)


def test_a_window_keeps_hold_of_what_a_shrunk_search_cannot_see(worker, monkeypatch):
    def in_the_first_window(self, mosaic, min_score):
        rows, columns = np.nonzero(mosaic[:64, :64, 0] > 127)
        return detections(((columns.min(), rows.min(), columns.max() + 1, rows.max() + 1), 0, 0.8))

    monkeypatch.setattr(Predictor, "predict", lambda _, frames, *__: [detections()] * len(frames))
    monkeypatch.setattr(Predictor, "predict_unscaled", in_the_first_window)
    monkeypatch.setattr(real_time_planner.RealTimePlanner, "scale_for", lambda *_: 0.5)
    results, pixels = [], np.zeros(HD, np.uint8)
    pixels[302:318, 503:511] = 255
    frame = Frame(0, 0, 0, time.monotonic(), pixels)
    worker.add_feed(0, results.append)
    worker.start()
    wait_until(lambda: worker.model)
    shown = detections(((500, 300, 508, 316), 0, 0.6))
    worker.note_view(View(frame, shown, worker.model.card.classes))
    worker.submit(frame)
    wait_until(lambda: results)
    assert results[0].detections.xyxy[0] == pytest.approx([503, 302, 511, 318], abs=1)


def test_feeds_are_examined_together_where_batches_pay(worker, monkeypatch):
    batches, results = [], {}

    def brightness(self, frames, min_score, scales):
        batches.append(len(frames))
        return [detections(((0, 0, 1, 1), 0, frame[0, 0, 0])) for frame in frames]

    monkeypatch.setattr(Predictor, "predict", brightness)
    monkeypatch.setattr(Predictor, "gains_from_batches", True)
    for feed in range(3):
        worker.add_feed(feed, lambda result, feed=feed: results.update({feed: result}))
        worker.submit(Frame(feed, 0, 0, 0, np.full((8, 8, 3), feed, np.uint8)))
    worker.start()
    wait_until(lambda: len(results) == 3)
    assert batches == [3] and all(results[feed].detections.scores == feed for feed in range(3))


def test_overlapped_work_keeps_its_order_reads_little_ahead_and_fails_in_turn():
    read, both = [], threading.Barrier(2, timeout=30)

    def numbers():
        for number in range(8):
            read.append(number)
            yield number
        raise OSError

    def work(number):
        both.wait()
        return -number

    with closing(overlapped(numbers(), work, 2, 3)) as done:
        for number in range(8):
            assert next(done) == -number and len(read) <= number + 4
        with pytest.raises(OSError):
            next(done)


def test_the_starter_suits_the_computer_until_the_operator_chooses():
    change_settings(alert_classes=("car",))
    chosen = [model_for_live(*each).stem for each in ((2, False), (8, False), (2, True))]
    assert chosen == ["starter-fast", "starter", "starter"] and find_model().stem == "starter"
    remember_model(find_model("starter"))
    assert model_for_live(2, False).stem == "starter"


def test_the_thermal_model_is_suggested_once_for_grey_pictures():
    colour = SimulatedFlight(size=(384, 224)).frame_at(3).pixels
    grey, blank = colour[..., [1, 1, 1]], np.full_like(colour, 90)
    for name, pictures, count in (
        ("starter", [colour, blank, blank * 0], 0),
        ("starter", [colour, grey, grey], 1),
        ("starter-thermal", [grey], 0),
    ):
        hint = ThermalHint(find_model(name), (notices := []).append)
        for picture in pictures:
            hint.look_at(picture)
        assert sum("starter-thermal" in notice for notice in notices) == count


def test_real_thermal_and_colour_pictures_are_told_apart(real_data):
    for folder, thermal in (("hit-uav/train", True), ("visdrone/train/images", False)):
        paths = sorted((real_data / folder).glob("*.jpg"))[::30]
        assert {looks_thermal(read_picture(path)) for path in paths} == {thermal}
