import math
import subprocess
import sys

import pytest
import torch

from app.home.model_library import find_model, installed_models
from app.retraining.efforts import CROPS
from app.retraining.runs import Run
from detector.training.learner import Learner
from detector.training.resume import resume_file
from tests.support.disks import files_limited_to
from tests.support.waiting import wait_until

QUICKLY = ("--model", "starter-fast", "--minutes", "0.02", "--steps", "30")


@pytest.fixture
def nothing_changes():
    before = find_model(), installed_models()
    yield
    assert (find_model(), installed_models()) == before


def test_a_killed_run_resumes_and_a_worse_model_is_refused(
    skytally, dataset, tmp_path, monkeypatch, nothing_changes
):
    command = [sys.executable, "-m", "app", "retrain", dataset, *QUICKLY, "--owned"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        wait_until(lambda: Run.all() and Run.all()[0].points())
        process.stdin.close()  # as when the window dies
        assert process.wait(10) == 1
    (run,) = Run.all()
    assert resume_file(run.candidate).exists() and not run.is_being_worked_on()

    learn = Learner.learn

    def learn_that_nothing_is_there(self, batch, step, rate):
        batch.rows[0, :, 1], batch.rows[1] = 6, -1
        return learn(self, batch, step, 30 * rate)

    monkeypatch.setattr(Learner, "learn", learn_that_nothing_is_there)
    result = skytally("retrain", "--resume", "--json").json
    assert not result["promoted"] and result["model"] == str(run.candidate)
    assert result["after"]["ap"] < result["before"]["ap"] and "fell from" in result["reason"]
    assert not run.scratch.exists() and "none to continue" in skytally("retrain", "--resume").err


def test_a_run_that_its_minutes_cut_short_says_so_and_trains_longer_from_there(
    skytally, dataset, monkeypatch, nothing_changes
):
    starts = []

    def learn_nothing(self, batch, step, rate):
        bias = self.average.heads[0].predict.bias
        starts.extend([float(bias[-1])] * (step == 0))
        bias[-1] += 0.05 * (step == 0)
        return 1.0

    monkeypatch.setattr(Learner, "learn", learn_nothing)
    result = skytally(
        "retrain", dataset, "--model", "starter-fast", "--minutes", 0.01, "--json"
    ).json
    assert result["cut_short"] and "retrain --longer --run 1" in result["advice"]
    monkeypatch.setitem(CROPS, "first", 12)
    result = skytally("retrain", "--longer", "--effort", "first", "--json").json
    assert not result["cut_short"] and starts[1] == pytest.approx(starts[0] + 0.05, abs=0.01)


def test_a_loss_that_is_not_a_number_changes_nothing(
    skytally, dataset, monkeypatch, nothing_changes
):
    monkeypatch.setattr(Learner, "learn", lambda *_: math.nan)
    result = skytally("retrain", dataset, *QUICKLY)
    assert result.status == 1 and "broke down" in result.err
    assert "broke down" in Run.all()[0].read().reason


def test_short_memory_halves_the_batch_until_nothing_fits(
    skytally, dataset, monkeypatch, nothing_changes
):
    sizes = []

    def no_room(self, pixels, rows):
        sizes.append(len(pixels))
        torch.empty(10**15)

    monkeypatch.setattr(Learner, "_find_gradients", no_room)
    result = skytally("retrain", dataset, *QUICKLY, "--device", "cpu")
    assert sizes == [6, 3, 1] and result.status == 1 and "memory is full" in result.err


def test_a_full_disk_leaves_a_run_that_can_be_continued(skytally, dataset, nothing_changes):
    with files_limited_to(1_000_000):
        result = skytally("retrain", dataset, *QUICKLY)
    assert result.status == 1 and "Free some space" in result.err
    assert Run.all()[0].read().state == "unfinished"
    assert not list(Run.all()[0].folder.glob(".*.partial"))


def test_what_cannot_be_retrained_is_refused_at_once(skytally, dataset, tmp_path):
    (tmp_path / "other.onnx").touch()
    assert "not retrained" in skytally("retrain", dataset, "--model", tmp_path / "other.onnx").err
    assert "no flight, dataset or video" in skytally("retrain", tmp_path / "absent").err
    assert "none to go back to" in skytally("models", "rollback").err and not Run.all()


def test_rollback_returns_to_the_parent(skytally, dataset, tmp_path):
    out = tmp_path / "child.safetensors"
    skytally("train", dataset, "--from", "starter-fast", "--steps", 1, "--holdout", 0, "--out", out)
    skytally("models", "use", out)
    assert find_model().stem == "child"
    assert skytally("models", "rollback").status == 0 and find_model().stem == "starter-fast"
