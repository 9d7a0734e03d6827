import queue
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
import wakepy

from app import cli
from app.live.detector_worker import DetectorWorker
from app.live.feeds.recorder import Recorder
from app.live.records import Frame
from app.operations.jobs import Job, JobQueue
from app.retraining import child
from app.system.threads import awake
from tests.support.waiting import wait_until


@pytest.fixture
def holds(monkeypatch):
    """The requests to stay awake that are in force."""
    held = []

    @contextmanager
    def running(on_fail):
        held.append(on_fail)
        yield
        held.pop()

    monkeypatch.setattr(awake, "POLL_S", 0.005)
    monkeypatch.setattr(wakepy.keep, "running", running)
    yield held
    wait_until(lambda: not held)


@pytest.mark.parametrize(
    "arguments", [["analyze", "--out", "x"], ["record", "--out", "x"], ["retrain"]]
)
def test_a_command_keeps_the_computer_awake(holds, monkeypatch, arguments):
    monkeypatch.setattr(
        getattr(cli, arguments[0]), "run", lambda _: wait_until(lambda: holds) and 5
    )
    assert cli.main(arguments) == 5


def test_jobs_keep_it_awake_only_while_there_are_any(holds):
    jobs = JobQueue("examining", lambda job: None)
    job = jobs.add(Job(lambda progress: len(wait_until(holds.copy))))
    wait_until(lambda: job.succeeded and not holds)
    jobs.stop()
    assert job.result == 1


def test_a_recorder_keeps_it_awake(holds, tmp_path):
    recorder = Recorder(lambda: tmp_path, 0, pytest.fail)
    recorder.start()
    assert wait_until(holds.copy) == ["pass"]
    recorder.stop()


def test_examining_a_feed_keeps_it_awake_and_an_idle_detector_does_not(holds):
    worker = DetectorWorker("cpu", 0.1, pytest.fail)
    worker.add_feed(1, lambda result: None)
    worker.start()
    threading.Event().wait(0.05)
    assert not holds
    worker.submit(Frame(1, 0, 0, 0, np.zeros((2, 2, 3), np.uint8)))
    assert wait_until(holds.copy) == ["pass"]
    worker.stop()


def test_training_keeps_it_awake_unless_paused(holds, monkeypatch, tmp_path):
    class Process:
        def __init__(self, *_):
            self._lines = queue.SimpleQueue()
            self.stderr, self.stdin = iter(self._lines.get, None), None

        def __enter__(self):
            return self

        def __exit__(self, *_):
            pass

        def kill(self):
            self._lines.put(None)

    monkeypatch.setattr(child, "start_command", Process)
    monkeypatch.setattr(child, "CurveWriter", lambda run: None)
    run = SimpleNamespace(number=1, read=lambda: SimpleNamespace(options=None, state="promoted"))
    training = child.TrainingChild(run, "cpu", lambda: None)
    for paused in (False, True, False):
        training.pause(paused)
        assert wait_until(lambda paused=paused: bool(holds) != paused)
    training.stop()


def test_a_desktop_that_hangs_or_fails_does_not_hold_up_the_work(monkeypatch):
    asked, answer = threading.Event(), threading.Event()

    def running(on_fail):
        asked.set()
        answer.wait()
        raise OSError("the session bus has gone")

    monkeypatch.setattr(awake, "POLL_S", 0.005)
    monkeypatch.setattr(wakepy.keep, "running", running)
    with awake.staying_awake():
        assert asked.wait(60)
    answer.set()


@pytest.mark.parametrize("available", [True, False])
def test_wakepy_itself_is_entered_and_left_without_a_word(monkeypatch, capfd, recwarn, available):
    monkeypatch.setattr(awake, "POLL_S", 0.005)
    monkeypatch.setenv("WAKEPY_FAKE_SUCCESS" if available else "WAKEPY_FORCE_FAILURE", "1")
    with awake.staying_awake():
        (mode,) = wait_until(wakepy.global_modes)
        assert mode.active == available
    wait_until(lambda: not wakepy.global_modes())
    assert capfd.readouterr() == ("", "") and not recwarn
