from dataclasses import replace
from functools import partial

import pytest
import torch

from detector.devices import CPU
from detector.errors import UserError
from detector.labels.formats import read_dataset
from detector.models.card import read_card
from detector.models.checkpoint import load_model
from detector.training import learner, loop
from detector.training.loop import Step, TrainingData, train
from detector.training.plan import Plan
from detector.training.process_group import ProcessGroup
from detector.training.resume import resume_file
from detector.training.scoring.scores import Figures, Scores
from tests.support.models import tiny_model

SHORT = Plan(epochs=0.12, batch_size=2)
narrow_model = partial(tiny_model, width=0.25, neck_channels=64)


@pytest.fixture
def run(dataset, tmp_path):
    source = read_dataset(dataset)

    def run(name="m", plan=SHORT, held_out=0, report=lambda event: None, **network):
        data = TrainingData([source], [None], source.images[:held_out])
        out = tmp_path / f"{name}.safetensors"
        return out, train(
            narrow_model(source.classes, **network), data, plan, out, ProcessGroup(CPU), report
        )

    return run


def stop_at(step):
    def report(event):
        if isinstance(event, Step) and event.step == step:
            raise KeyboardInterrupt

    return report


def test_random_weights_learn_to_find_cars(run):
    _, end = run(plan=Plan(epochs=10, batch_size=8, evaluations=1), held_out=6)
    assert end.best.classes["car"].ap50 > 0.4


@pytest.mark.parametrize("optimizer", ["muon", "sgd"])
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(run, monkeypatch, optimizer):
    run = partial(run, plan=replace(SHORT, optimizer=optimizer))
    monkeypatch.setattr(loop, "SAVE_EVERY_S", 0)
    unbroken, _ = run("a")
    with pytest.raises(KeyboardInterrupt):
        run("b", report=stop_at(4))
    steps = []
    resumed, _ = run("b", report=lambda event: steps.append(event.step), seed=9)
    assert steps[0] == 4 and not resume_file(resumed).exists()
    ours, theirs = (load_model(path).network.state_dict() for path in (resumed, unbroken))
    assert all(torch.equal(ours[name], theirs[name]) for name in theirs)


def test_another_runs_state_is_refused(run):
    with pytest.raises(KeyboardInterrupt):
        run(report=stop_at(1))
    with pytest.raises(UserError, match="other data, classes or network"):
        run(asff=False)


def test_the_best_model_is_kept_not_the_last(run, monkeypatch):
    results = iter([0.1, 0.5, 0.3])

    def evaluate(*_, threshold):
        ap = next(results)
        return Scores(Figures(1, *[ap] * 8), {}, {}, {}, threshold=ap, images=1)

    monkeypatch.setattr(loop, "evaluate", evaluate)
    out, end = run(plan=replace(SHORT, evaluations=3), held_out=1)
    assert end.best.overall.ap == read_card(out).threshold == 0.5


def test_frozen_stages_do_not_move(run):
    out, _ = run(plan=replace(SHORT, frozen_stages=1))
    before, after = narrow_model().network.backbone.stages, load_model(out).network.backbone.stages
    assert torch.equal(before[0][0].weight.half(), after[0][0].weight.half())
    assert torch.equal(before[0][1].running_mean, after[0][1].running_mean)
    assert not torch.equal(before[1][0].conv1.weight.half(), after[1][0].conv1.weight.half())


def test_nan_in_mixed_precision_continues_in_full(run, monkeypatch):
    real, kinds, notices = learner.decode, [], []

    def decode(maps, *rest):
        kinds.append(maps[0].dtype)
        return real([x * torch.nan for x in maps] if len(kinds) == 3 else maps, *rest)

    monkeypatch.setattr(learner, "mixed_precision_type", lambda device: torch.bfloat16)
    monkeypatch.setattr(learner, "decode", decode)
    out, _ = run(report=notices.append)
    assert kinds[:4] == [torch.bfloat16] * 3 + [torch.float32]
    assert any("full precision" in str(notice) for notice in notices)
    load_model(out)  # refuses weights that are not numbers


def test_lasting_nan_stops_cleanly(run, monkeypatch, tmp_path):
    real = learner.detection_loss
    monkeypatch.setattr(learner, "detection_loss", lambda *given: real(*given) * torch.nan)
    with pytest.raises(UserError, match="no longer a number") as refusal:
        run(plan=replace(SHORT, epochs=9))
    assert "lower --rate" in refusal.value.command_hint
    assert not (tmp_path / "m.safetensors").exists()


@pytest.mark.parametrize("steps", [1, 9])
def test_a_short_run_that_learnt_nothing_is_no_success(run, monkeypatch, tmp_path, steps):
    monkeypatch.setattr(learner.Learner, "learn", lambda *_: torch.nan)
    with pytest.raises(UserError, match="no longer a number"):
        run(plan=Plan(steps=steps, batch_size=2))
    assert not (tmp_path / "m.safetensors").exists()


def test_skipped_steps_are_counted_aloud(run, monkeypatch):
    monkeypatch.setattr(learner.Learner, "learn", lambda _, b, step, r: step or torch.nan)
    events = []
    run(plan=Plan(steps=3, batch_size=2), report=events.append)
    assert "1 of 3 steps were skipped" in events[-1]


@pytest.mark.parametrize(("overflows", "precision"), [(3, torch.float16), (99, None)])
def test_gradients_that_overflow_in_fp16_cost_no_step(run, monkeypatch, overflows, precision):
    """The loss stays a number. A few overflows are the scaler's search, and more are the card."""
    real, tries, moves = learner.Learner._find_gradients, [], []

    def find_gradients(self, pixels, rows):
        if self.precision is None:
            return real(self, pixels, rows)
        tries.append(self.precision)
        return torch.tensor([1.0, torch.nan if len(tries) <= overflows else 1.0])

    monkeypatch.setattr(learner, "mixed_precision_type", lambda device: torch.float16)
    monkeypatch.setattr(learner.Learner, "_find_gradients", find_gradients)
    monkeypatch.setattr(learner.Learner, "_move_weights", lambda self: moves.append(self.precision))
    run(plan=Plan(steps=2, batch_size=2))
    assert moves == [precision] * 2


def test_the_first_budget_to_run_out_ends_the_run():
    plan = Plan(minutes=2, epochs=10)
    assert [plan.progress(s, epochs, 0) for s, epochs in ((60, 1), (6, 8), (999, 0))] == [
        0.5,
        0.8,
        1,
    ]
    first, warm, last = map(Plan(learning_rate=1).rate_at, (0, 0.05, 1))
    assert first < 0.1 and warm > 0.95 and last < 0.1
