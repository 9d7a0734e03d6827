"""The training run: steps until the budget is spent, keeping the best model on the way."""

import hashlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import torch

from detector.errors import UserError
from detector.inference.predictor import Predictor
from detector.labels.dataset import Dataset, LabelledImage
from detector.models.checkpoint import Model, save_model
from detector.training.batches import Batch, CropSampler
from detector.training.evaluation import Scores, evaluate
from detector.training.learner import Learner
from detector.training.plan import Plan
from detector.training.resume import Position, restore_position, resume_file, save_position

SAVE_EVERY_S = 30.0
_FAILED_STEPS_LIMIT = 10


@dataclass(frozen=True)
class TrainingData:
    """Everything here is already in terms of the model's classes."""

    datasets: Sequence[Dataset]
    shares: Sequence[float | None]
    held_out: Sequence[LabelledImage]


@dataclass(frozen=True)
class Step:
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
    device: torch.device,
    report: Report = lambda event: None,
) -> Position:
    """Writes the best model to `out`. Continues from the resume file beside it if there is one."""
    if not (plan.minutes or plan.epochs):
        raise ValueError("the plan has no budget")
    sampler = CropSampler(data.datasets, data.shares, model.card.architecture.window_px, plan.seed)
    learner = Learner(model.network, plan, device)
    identity, saved = _identity(model, data, plan), resume_file(out)
    position = restore_position(saved, learner, identity) if saved.exists() else Position()
    save_position(saved, learner, position, identity)  # an unwritable folder fails now, not later
    saved_at_s = position.elapsed_s
    failed_steps = 0

    def progress() -> float:
        epochs_done = position.step * plan.batch_size / sampler.crops_per_epoch
        return plan.progress(position.elapsed_s, epochs_done)

    while progress() < 1:
        started_s = time.monotonic()
        crops = sampler.crops(position.step, plan.batch_size, plan.mosaic_share_at(progress()))
        loss = _learn(learner, Batch.of(crops, device), position.step, plan.rate_factor(progress()))
        position.step += 1
        position.elapsed_s += time.monotonic() - started_s
        if loss is None:
            failed_steps += 1
            _recover(learner, failed_steps, report)
            continue
        failed_steps = 0
        report(Step(position.step, progress(), position.elapsed_s, loss))
        due = int(progress() * plan.evaluations)
        if position.evaluations_done < due < plan.evaluations:
            _keep_if_best(Model(learner.average, model.card), data, position, out, device, report)
            position.evaluations_done = due
            saved_at_s = -SAVE_EVERY_S
        if position.elapsed_s - saved_at_s >= SAVE_EVERY_S or progress() == 1:
            save_position(saved, learner, position, identity)
            saved_at_s = position.elapsed_s
    _keep_if_best(Model(learner.average, model.card), data, position, out, device, report)
    saved.unlink()
    return position


def _learn(learner: Learner, batch: Batch, step: int, rate_factor: float) -> float | None:
    try:
        return learner.learn(batch, step, rate_factor)
    except (torch.OutOfMemoryError, MemoryError):
        raise UserError(
            "Training ran out of memory. Repeat the command with --resume and a smaller --batch."
        ) from None


def _recover(learner: Learner, failed_steps: int, report: Report) -> None:
    if learner.precision is not None:
        learner.precision = None
        report("The loss was not a number, so training continues in full precision.")
    elif failed_steps >= _FAILED_STEPS_LIMIT:
        raise UserError(
            "Training stopped because the loss is no longer a number. "
            "Repeat the command with --resume and a lower --rate."
        )


def _keep_if_best(
    model: Model,
    data: TrainingData,
    position: Position,
    out: Path,
    device: torch.device,
    report: Report,
) -> None:
    if not data.held_out:
        save_model(model, out)
        return
    predictor = Predictor(model, str(device), notify=report)
    scores = evaluate(predictor, data.held_out, model.card.classes)
    report(scores)
    if position.best is None or scores.ap >= position.best.ap:
        where = f"on {scores.images} held-out pictures"
        measured = {f"AP {where}": scores.ap, f"AP50 {where}": scores.ap50}
        card = msgspec.structs.replace(model.card, threshold=scores.best_threshold, scores=measured)
        save_model(Model(model.network, card), out)
        position.best = scores


def _identity(model: Model, data: TrainingData, plan: Plan) -> str:
    """What must not change between the parts of one run. The budget and the rate may."""
    names = [[image.path.name for image in dataset.images] for dataset in data.datasets]
    facts = [model.card.architecture, model.card.classes, names, plan.frozen_stages]
    return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()
