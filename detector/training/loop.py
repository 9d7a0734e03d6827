"""The training run: steps until the budget is spent, keeping the best model on the way."""

import hashlib
import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import msgspec

from detector.inference.predictor import Predictor
from detector.labels.dataset import Dataset, LabelledImage
from detector.models.checkpoint import Model, save_model
from detector.training.data.batches import Batch, Loader
from detector.training.data.sampler import CropSampler
from detector.training.distillation import check_teacher
from detector.training.learner import Diverged, Learner
from detector.training.plan import Plan
from detector.training.process_group import ProcessGroup
from detector.training.resume import Position, restore_position, resume_file, save_position
from detector.training.scoring.evaluation import as_it_will_run, evaluate, with_scores
from detector.training.scoring.scores import Scores

SAVE_EVERY_S = 30.0
_FAILED_STEPS_LIMIT = 10
_DIVERGED = (
    "Training stopped because the loss is no longer a number. "
    "Repeat the command with --resume and a lower --rate."
)
_GPU_CACHE_BYTES = 4_000_000_000  # of the host's memory; a GPU outruns the decoding of pictures


@dataclass(frozen=True)
class TrainingData:
    """Everything here is already in terms of the model's classes."""

    datasets: Sequence[Dataset]
    shares: Sequence[float | None]
    held_out: Sequence[LabelledImage]
    """Chooses the checkpoint and its threshold."""
    test: Sequence[LabelledImage] = ()
    """Has no say in the run."""
    teacher: Model | None = None
    """Its view of each crop is learnt beside the labels."""
    watched: Sequence[LabelledImage] = ()
    """If nothing is held out, these are scored along the way. They have no say in the run."""
    kept_classes: int = 0
    """How many of the first classes the model knew before, and must not forget."""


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
    process_group: ProcessGroup,
    report: Report = lambda event: None,
    goes_on: Callable[[], bool] = lambda: True,
) -> Position:
    """Writes the best model to `out`. Continues from the resume file beside it if there is one.

    `goes_on` is asked before each step. It may end the run early, or wait without using its time.
    """
    window_px, scale = model.network.architecture.window_px, model.card.input_scale
    cache_bytes = 0 if process_group.device.type == "cpu" else _GPU_CACHE_BYTES
    sampler = CropSampler(data.datasets, data.shares, window_px, scale, plan, cache_bytes)
    if data.teacher:
        check_teacher(data.teacher, model)
    teacher = data.teacher.network if data.teacher else None
    learner = Learner(model.network, plan, process_group, teacher, data.kept_classes)
    averaged, saved = Model(learner.average, model.card), resume_file(out)
    position = restore_position(saved, learner, _identity(model, data, plan), process_group)
    if process_group.leads:
        save_position(saved, learner, position)  # an unwritable folder fails now, not later
    saved_at_s = position.elapsed_s
    failed_steps = failed_in_a_row = 0

    def progress(ahead: int = 0) -> float:
        crops = position.crops_seen + ahead * plan.batch_size * process_group.size
        epochs_done = crops / sampler.crops_per_epoch
        return plan.progress(position.elapsed_s, epochs_done, position.step + ahead)

    def order(ahead: int) -> tuple[int, float]:
        return (position.step + ahead) * process_group.size + process_group.rank, progress(ahead)

    with closing(Loader(sampler, process_group.device)) as loader:
        while progress() < 1 and goes_on():
            started_s = time.monotonic()
            batch, rate = loader.next_batch(order), plan.rate_at(progress())
            loss = _learn(learner, batch, position.step, rate, report)
            position.step += 1
            position.crops_seen += plan.batch_size * process_group.size
            position.elapsed_s += process_group.mean(time.monotonic() - started_s)
            if not math.isfinite(loss):
                failed_steps += 1
                failed_in_a_row += 1
                if failed_in_a_row >= _FAILED_STEPS_LIMIT:
                    raise Diverged(_DIVERGED)
                continue
            failed_in_a_row = 0
            if not process_group.leads:
                continue
            report(Step(position.step, progress(), position.elapsed_s, loss))
            due = int(progress() * plan.evaluations)
            if position.evaluations_done < due < plan.evaluations:
                _keep_if_best(averaged, data, position, out, process_group, report)
                position.evaluations_done = due
                saved_at_s = -SAVE_EVERY_S
            if position.elapsed_s - saved_at_s >= SAVE_EVERY_S or progress() == 1:
                save_position(saved, learner, position)
                saved_at_s = position.elapsed_s
    if 2 * failed_steps > position.step:
        raise Diverged(_DIVERGED)
    if process_group.leads:
        if failed_steps:
            report(f"{failed_steps} of {position.step} steps were skipped: the loss was no number.")
        _keep_if_best(averaged, data, position, out, process_group, report)
        saved.unlink()
    return position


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
    position: Position,
    out: Path,
    process_group: ProcessGroup,
    report: Report,
) -> None:
    # Watched pictures only draw a curve, which is not worth a conversion each time.
    scored = as_it_will_run(model) if data.held_out else model
    predictor = Predictor(scored, process_group.device, notify=report)
    if not data.held_out:
        if data.watched:
            report(evaluate(predictor, data.watched, model.card.classes, model.card.threshold))
        save_model(model, out)
        return
    scores = evaluate(predictor, data.held_out, model.card.classes, threshold=None)
    report(scores)
    if position.best is None or not out.exists() or scores.overall.ap >= position.best.overall.ap:
        save_model(with_scores(model, scores), out)
        position.best = scores


def _identity(model: Model, data: TrainingData, plan: Plan) -> str:
    """The budget, the batch and the rate may change between the parts of a run."""
    parts = [*(dataset.images for dataset in data.datasets), data.held_out]
    names = [[image.path.name for image in part] for part in parts]
    card = model.card
    facts = [card.architecture, card.classes, card.input_scale, plan.frozen_stages, plan.optimizer]
    teacher = data.teacher.card if data.teacher else None
    return hashlib.sha256(msgspec.json.encode([facts, names, teacher])).hexdigest()
