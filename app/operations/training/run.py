"""Trains one model, from its settings to its scores."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from pathlib import Path

from app.operations.training.data import training_data
from app.operations.training.settings import DEFAULT_MINUTES, TrainingSettings, with_preset
from app.operations.training.starting_model import find_parent, open_own_model, starting_model
from detector.devices import describe_device
from detector.errors import UserError
from detector.inference.loading import open_to_run
from detector.inference.predictor import Predictor
from detector.labels.dataset import LabelledImage
from detector.labels.subsets import FAR
from detector.models.checkpoint import save_model
from detector.training.loop import Report, train
from detector.training.plan import Plan
from detector.training.process_group import ProcessGroup
from detector.training.quantization import calibrate_int8
from detector.training.resume import RunState, resume_file
from detector.training.scoring.evaluation import evaluate, with_scores
from detector.training.scoring.scores import Scores


def train_model(
    datasets: Sequence[Path],
    out: Path,
    settings: TrainingSettings,
    process_group: ProcessGroup,
    report: Report,
    goes_on: Callable[[], bool] = lambda: True,
) -> tuple[RunState, Scores | None]:
    """Trains a model and writes it to `out`. Returns where the run ended, and the best model's
    scores on the test part if there is one. Only the leading process reports."""
    settings, saved = with_preset(settings), resume_file(out)
    if process_group.is_leader:
        _check_destination(out, settings)
    resuming = settings.resume and saved.exists()
    given = {field.name: getattr(settings, field.name) for field in fields(Plan)}
    plan = Plan(**{name: value for name, value in given.items() if value is not None})
    if not plan.has_budget:
        plan = replace(plan, minutes=DEFAULT_MINUTES)
    report = report if process_group.is_leader else lambda event: None

    parent = find_parent(settings)
    data, aliases = training_data(datasets, settings, parent[1].card if parent else None, report)
    if settings.teacher:
        data = replace(data, teacher=open_own_model(settings.teacher)[1])
    pictures = (image for dataset in data.datasets for image in dataset.images)
    if settings.preset and plan.far_share and not any(FAR in image.subsets for image in pictures):
        plan = replace(plan, far_share=0)
        report("No training picture is far, so there is no far phase. --far-px sets the limit.")
    # The other processes take the leader's weights, and a resumed run its own.
    needs_weights = process_group.is_leader and not resuming
    model = starting_model(settings, parent, data, aliases, report if needs_weights else None)
    if needs_weights:
        saved.unlink(missing_ok=True)
    report(
        f"{'Resuming' if resuming else 'Training'} {model.network.architecture.name} from "
        f"{model.card.parent or 'random weights'} on {process_group.size} x "
        f"{describe_device(process_group.device)}, "
        f"with {len(data.held_out)} pictures held out"
    )
    end = train(model, data, plan, out, process_group, report, goes_on)
    if process_group.is_leader and goes_on():
        learnt_from = [image for dataset in data.datasets for image in dataset.images]
        if calibrate_int8(out, learnt_from, data.held_out):
            report("It is as good in eight bits, which a CPU runs faster.")
            end.best = _score_again(out, data.held_out, process_group, report)
    if not (process_group.is_leader and any(len(image.labels) for image in data.test)):
        return end, None
    best = Predictor(open_to_run(out), str(process_group.device), notify=report)
    return end, evaluate(best, data.test, best.card.classes, best.card.threshold)


def _score_again(
    path: Path, held_out: Sequence[LabelledImage], process_group: ProcessGroup, report: Report
) -> Scores:
    """Brings the card's scores and threshold up to date with the way the model now runs."""
    model = open_to_run(path)
    predictor = Predictor(model, str(process_group.device), notify=report)
    scores = evaluate(predictor, held_out, model.card.classes, threshold=None)
    save_model(with_scores(model, scores), path)
    report(scores)
    return scores


def _check_destination(out: Path, settings: TrainingSettings) -> None:
    saved = resume_file(out)
    if out.suffix != ".safetensors" or out.is_dir():
        raise UserError(f"--out {out} should name a file that ends in .safetensors.")
    if settings.overwrite or (settings.resume and saved.exists()):
        return
    if saved.exists():
        raise UserError(f"A run for {out} is unfinished. Add --resume, or --overwrite.")
    if out.exists():
        raise UserError(f"{out} is a finished model. Use another --out, or add --overwrite.")
