"""One run of `train`, from its options to its scores."""

import argparse
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path

from app.cli.output import ProgressLines, say
from app.cli.score_table import score_table, scores_json
from app.cli.train_data import training_data
from app.cli.train_model import find_parent, open_own_model, starting_model
from app.cli.train_options import DEFAULT_MINUTES
from detector.devices import describe_device
from detector.errors import UserError
from detector.inference.loading import open_to_run
from detector.inference.predictor import Predictor
from detector.labels.dataset import LabelledImage
from detector.labels.subsets import FAR
from detector.models.checkpoint import save_model
from detector.training.loop import Report, Step, train
from detector.training.plan import Plan
from detector.training.process_group import ProcessGroup
from detector.training.quantization import calibrate_int8
from detector.training.resume import Position, resume_file
from detector.training.scoring.evaluation import evaluate, with_scores
from detector.training.scoring.scores import Scores


def train_once(
    args: argparse.Namespace,
    process_group: ProcessGroup,
    goes_on: Callable[[], bool] = lambda: True,
) -> tuple[Position, Scores | None]:
    """Where the run ended, and the best model's scores on the test part if there is one."""
    saved = resume_file(args.out)
    if process_group.leads:
        _check_destination(args, saved)
    resuming = args.resume and saved.exists()
    given = {field.name: getattr(args, field.name) for field in fields(Plan)}
    plan = Plan(**{name: value for name, value in given.items() if value is not None})
    if not plan.has_budget:
        plan = replace(plan, minutes=DEFAULT_MINUTES)
    report = (
        _reporter(args.json, ProgressLines(0) if args.owned else ProgressLines())
        if process_group.leads
        else lambda event: None
    )

    parent = find_parent(args)
    data, aliases = training_data(args, parent[1].card if parent else None, report)
    if args.teacher:
        data = replace(data, teacher=open_own_model(args.teacher)[1])
    pictures = (image for dataset in data.datasets for image in dataset.images)
    if args.preset and plan.far_share and not any(FAR in image.subsets for image in pictures):
        plan = replace(plan, far_share=0)
        report("No training picture is far, so there is no far phase. --far-px sets the limit.")
    # The other processes take the leader's weights, and a resumed run its own.
    needs_weights = process_group.leads and not resuming
    model = starting_model(args, parent, data, aliases, report if needs_weights else None)
    if needs_weights:
        saved.unlink(missing_ok=True)
    report(
        f"{'Resuming' if resuming else 'Training'} {model.network.architecture.name} from "
        f"{model.card.parent or 'random weights'} on {process_group.size} x "
        f"{describe_device(process_group.device)}, "
        f"with {len(data.held_out)} pictures held out"
    )
    end = train(model, data, plan, args.out, process_group, report, goes_on)
    if process_group.leads and goes_on():
        learnt_from = [image for dataset in data.datasets for image in dataset.images]
        if calibrate_int8(args.out, learnt_from, data.held_out):
            report("It is as good in eight bits, which a CPU runs faster.")
            end.best = _score_again(args.out, data.held_out, process_group, report)
    if not (process_group.leads and any(len(image.labels) for image in data.test)):
        return end, None
    best = Predictor(open_to_run(args.out), str(process_group.device), notify=report)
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


def _check_destination(args: argparse.Namespace, saved: Path) -> None:
    if args.out.suffix != ".safetensors" or args.out.is_dir():
        raise UserError(f"--out {args.out} should name a file that ends in .safetensors.")
    if args.overwrite or (args.resume and saved.exists()):
        return
    if saved.exists():
        raise UserError(f"A run for {args.out} is unfinished. Add --resume, or --overwrite.")
    if args.out.exists():
        raise UserError(f"{args.out} is a finished model. Use another --out, or add --overwrite.")


def _reporter(as_json: bool, progress: ProgressLines) -> Report:
    def report(event: Step | Scores | str) -> None:
        if isinstance(event, str):
            say(json.dumps({"event": "notice", "text": event}) if as_json else event)
        elif isinstance(event, Step):
            text = f"{event.progress:4.0%}  step {event.step}  loss {event.loss:.3f}"
            progress(json.dumps({"event": "step"} | asdict(event)) if as_json else text)
        elif as_json:
            say(json.dumps({"event": "scores"} | scores_json(event)))
        else:
            say(score_table(event))

    return report
