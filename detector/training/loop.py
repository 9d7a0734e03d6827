"""Runs the training loop until its budget is spent, and keeps the best model on the way."""

import hashlib
import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import msgspec
import psutil

from detector.inference.predictor import Predictor
from detector.labels.dataset import Dataset, LabelledImage
from detector.models.checkpoint import Model, save_model
from detector.training.data.batches import Batch, Loader
from detector.training.data.sampler import CropSampler
from detector.training.distillation import check_teacher
from detector.training.learner import Diverged, Learner
from detector.training.plan import Plan
from detector.training.process_group import ProcessGroup
from detector.training.resume import RunState, restore_run_state, resume_file, save_run_state
from detector.training.scoring.evaluation import as_if_saved, evaluate, with_scores
from detector.training.scoring.scores import Scores

SAVE_EVERY_S = 30.0
_FAILED_STEPS_LIMIT = 10
_DIVERGED = (
    "Training stopped because the loss is no longer a number.",
    "Repeat the command with --resume and a lower --rate.",
)
_GPU_CACHE_SHARE = 0.25  # of the host's free memory; a GPU outruns the decoding of pictures


@dataclass(frozen=True)
class TrainingData:
    """The pictures of a training run, with their labels already in the model's classes."""

    datasets: Sequence[Dataset]
    shares: Sequence[float | None]
    held_out: Sequence[LabelledImage]
    """The pictures on which the best checkpoint and its threshold are chosen."""
    test: Sequence[LabelledImage] = ()
    """The pictures that are scored only at the end, and have no say in the run."""
    teacher: Model | None = None
    """A model to distil from, beside learning the labels."""
    watched: Sequence[LabelledImage] = ()
    """If nothing is held out, these are scored along the way. They have no say in the run."""
    old_class_count: int = 0
    """How many of the first classes the model knew before, and must not forget."""


@dataclass(frozen=True)
class Step:
    """A report of one training step."""

    step: int
    progress: float
    elapsed_s: float
    loss: float


Report = Callable[[Step | Scores | str], None]


def train(
    model: Model,
    data: TrainingData,
    plan: Plan,
    out: Path,
    process_group: ProcessGroup,
    report: Report = lambda event: None,
    goes_on: Callable[[], bool] = lambda: True,
) -> RunState:
    """Writes the best model to `out`. Continues from the resume file beside it if there is one.

    `goes_on` is asked before each step. It may end the run early, or wait without using its time.
    """
    window_px, scale = model.network.architecture.window_px, model.card.input_scale
    cache_share = 0 if process_group.device.type == "cpu" else _GPU_CACHE_SHARE / process_group.size
    cache_bytes = int(cache_share * psutil.virtual_memory().available)
    sampler = CropSampler(data.datasets, data.shares, window_px, scale, plan, cache_bytes)
    if data.teacher:
        check_teacher(data.teacher, model)
    teacher = data.teacher.network if data.teacher else None
    learner = Learner(model.network, plan, process_group, teacher, data.old_class_count)
    averaged, saved = Model(learner.average, model.card), resume_file(out)
    state = restore_run_state(saved, learner, _identity(model, data, plan), process_group)
    if process_group.is_leader:
        save_run_state(saved, learner, state)  # an unwritable folder fails now, not later
    saved_at_s = state.elapsed_s
    failed_steps = failed_in_a_row = 0

    def progress(ahead: int = 0) -> float:
        crops = state.crops_seen + ahead * plan.batch_size * process_group.size
        epochs_done = crops / sampler.crops_per_epoch
        return plan.progress(state.elapsed_s, epochs_done, state.step + ahead)

    def order(ahead: int) -> tuple[int, float]:
        return (state.step + ahead) * process_group.size + process_group.rank, progress(ahead)

    with closing(Loader(sampler, process_group.device)) as loader:
        while progress() < 1 and goes_on():
            started_s = time.monotonic()
            batch, rate = loader.next_batch(order), plan.rate_at(progress())
            loss = _learn(learner, batch, state.step, rate, report)
            state.step += 1
            state.crops_seen += plan.batch_size * process_group.size
            state.elapsed_s += process_group.mean(time.monotonic() - started_s)
            if not math.isfinite(loss):
                failed_steps += 1
                failed_in_a_row += 1
                if failed_in_a_row >= _FAILED_STEPS_LIMIT:
                    raise Diverged(*_DIVERGED)
                continue
            failed_in_a_row = 0
            if not process_group.is_leader:
                continue
            report(Step(state.step, progress(), state.elapsed_s, loss))
            due = int(progress() * plan.evaluations)
            if state.evaluations_done < due < plan.evaluations:
                _keep_if_best(averaged, data, state, out, process_group, report)
                state.evaluations_done = due
                saved_at_s = -SAVE_EVERY_S
            if state.elapsed_s - saved_at_s >= SAVE_EVERY_S or progress() == 1:
                save_run_state(saved, learner, state)
                saved_at_s = state.elapsed_s
    if 2 * failed_steps > state.step:
        raise Diverged(*_DIVERGED)
    if process_group.is_leader:
        if failed_steps:
            report(f"{failed_steps} of {state.step} steps were skipped: the loss was no number.")
        _keep_if_best(averaged, data, state, out, process_group, report)
        saved.unlink()
    return state


def _learn(learner: Learner, batch: Batch, step: int, rate: float, report: Report) -> float:
    """Takes one step. If that fails in 16 bits, it is taken again in 32, as all later ones are."""
    loss = learner.learn(batch, step, rate)
    if math.isfinite(loss) or learner.precision is None:
        return loss
    learner.use_precision(None)
    report("The loss was not a number, so training continues in full precision.")
    return learner.learn(batch, step, rate)


def _keep_if_best(
    model: Model,
    data: TrainingData,
    state: RunState,
    out: Path,
    process_group: ProcessGroup,
    report: Report,
) -> None:
    # Watched pictures only draw a curve, which is not worth a conversion or the verifier.
    scored = as_if_saved(model) if data.held_out else Model(model.network, model.card.unverified())
    predictor = Predictor(scored, process_group.device, notify=report)
    if not data.held_out:
        if data.watched:
            report(evaluate(predictor, data.watched, model.card.classes, model.card.threshold))
        save_model(model, out)
        return
    scores = evaluate(predictor, data.held_out, model.card.classes, threshold=None)
    report(scores)
    if state.best is None or not out.exists() or scores.overall.ap >= state.best.overall.ap:
        save_model(with_scores(model, scores), out)
        state.best = scores


def _identity(model: Model, data: TrainingData, plan: Plan) -> str:
    """Returns a digest of what must not change when a run resumes. The budget and rate may."""
    parts = [*(dataset.images for dataset in data.datasets), data.held_out]
    names = [[image.path.name for image in part] for part in parts]
    card = model.card
    facts = [card.architecture, card.classes, card.input_scale, plan.frozen_stages, plan.optimizer]
    teacher = data.teacher.card if data.teacher else None
    return hashlib.sha256(msgspec.json.encode([facts, names, teacher])).hexdigest()
