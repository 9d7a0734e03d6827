import threading
from collections import Counter

import numpy as np
import pytest

from app.home.settings import read_settings
from app.live.channel import Listeners
from app.live.feeds.feed import FeedState
from app.live.feeds.sources import FeedSource, simulated_source, source_from
from app.live.records import Frame
from app.live.run import LiveRun
from app.live.scheduler import FeedScheduler
from app.video.reader import TimedPicture
from detector.boxes import Detections
from detector.inference.predictor import Predictor
from tests.support.footage import share_found, simulated_frames
from tests.support.waiting import wait_until


@pytest.fixture
def notices():
    return []


@pytest.fixture
def start(notices):
    runs = []

    def start(**options):
        runs.append(LiveRun(Listeners(lambda: None, notices.append), **options))
        return runs[-1]

    yield start
    assert all(run.close(30) for run in runs)


def view_where(run, condition):
    return wait_until(lambda: (view := run.channels[-1].take_view()) and condition(view) and view)


def test_a_file_waits_for_the_model_and_ends_with_its_last_frame_boxed(start, clip, notices):
    run = start()
    run.open(source_from(str(clip)))
    assert view_where(run, lambda view: view.classes).frame.number <= 10
    truth = simulated_frames(50)[-1].truth.xyxy
    view_where(run, lambda v: v.frame.number == 49 and share_found(truth, v.detections.xyxy) > 0.8)
    wait_until(lambda: run.channels[-1].state is FeedState.ENDED)
    assert run.channels[-1].delay_s > 0 and notices == []


def test_the_latest_frame_wins_and_video_goes_on_meanwhile(start, monkeypatch):
    examined, busy, finish = [], threading.Event(), threading.Event()

    def predict(self, frames, min_score, scales):
        examined.append(int(frames[0][0, 0, 0]))
        busy.set()
        finish.wait(60)
        return [Detections.empty()]

    def read(stopped):
        for number in range(100):
            yield TimedPicture(0, np.full((32, 32, 3), number, np.uint8))
            busy.wait(60)

    monkeypatch.setattr(Predictor, "predict", predict)
    run = start()
    run.open(FeedSource("counter", read)).feed.release()
    view_where(run, lambda view: view.frame.number == 99)
    wait_until(lambda: run.channels[-1].state is FeedState.ENDED)
    finish.set()
    wait_until(lambda: len(examined) == 2)
    assert examined == [0, 99]


def test_switching_models_while_video_runs(start, tiny_file, notices):
    run = start()
    run.open(simulated_source())
    view_where(run, lambda view: len(view.detections))
    run.use_model(tiny_file)
    view_where(run, lambda view: view.classes == ("forklift", "pallet"))
    assert read_settings().model == "yard" and notices == []


def test_a_damaged_model_leaves_the_old_one_running(start, tiny_file, notices):
    run = start()
    run.open(simulated_source())
    shown = view_where(run, lambda view: view.classes).frame.number
    tiny_file.write_bytes(b"junk")
    run.use_model(tiny_file)
    wait_until(lambda: notices)
    view_where(run, lambda view: view.frame.number > shown + 20 and len(view.detections))
    assert "damaged" in notices[0] and read_settings().model == "starter"


def test_a_bad_model_or_device_at_the_start_falls_back(start, notices):
    run = start(model="nonesuch", device="cuda:99")
    wait_until(lambda: not run.status().loading_model)
    assert run.status().model.path.stem == "starter"
    assert "cuda:99" in notices[0] and "nonesuch" in notices[1] and "Using starter" in notices[1]


def test_video_plays_on_when_the_model_breaks(start, clip, notices, monkeypatch):
    monkeypatch.setattr(Predictor, "predict", lambda *_: 1 / 0)
    run = start()
    run.open(source_from(str(clip)))
    assert view_where(run, lambda view: view.frame.number == 49).classes == ()
    assert run.status().model is None and len(notices) == 1


def test_rapid_switching_shows_only_the_last_source(start, clip, notices):
    run = start()
    for _ in range(8):
        run.open(simulated_source())
        run.open(source_from(str(clip)))
    assert view_where(run, lambda view: True).frame.pixels.shape == (432, 768, 3)
    view_where(run, lambda view: len(view.detections))
    assert notices == []


def test_four_feeds_share_the_detector_fairly_whatever_their_rates():
    turns, served = FeedScheduler(threading.Event()), Counter()
    for feed in range(4):
        turns.add(feed)
    for tick in range(600):
        for feed, every in enumerate((1, 1, 2, 5)):
            if tick % every == 0:
                turns.put(Frame(feed, tick, 0, 0, None))
        if tick % 3 == 0:
            frame = turns.take()
            assert frame.number > tick - 5
            served[frame.feed_id] += 1
    assert list(served.values()) == [50] * 4
