"""Trains a model on labelled datasets."""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli.dataset_options import add_class_options
from app.cli.options import add_device_option, add_json_option, number
from app.cli.output import Progress, print_json, say
from app.cli.score_table import score_table
from detector.errors import UserError
from detector.models.architecture import ARCHITECTURES
from detector.training.plan import Plan

if TYPE_CHECKING:
    from detector.training.evaluation import Scores
    from detector.training.loop import Report, Step

_DEFAULT_MINUTES = 30.0


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("datasets", nargs="+", type=Path, metavar="DATASET")
    add("--out", type=Path, required=True, metavar="FILE", help="the .safetensors file to write")
    add("--resume", action="store_true", help="continue a run that was stopped or killed")
    add("--overwrite", action="store_true", help="replace FILE and any unfinished run for it")
    add_device_option(parser)
    add_json_option(parser)

    add = parser.add_argument_group("network").add_argument
    add("--arch", choices=ARCHITECTURES, help="default: yolod-s")
    add("--from", dest="parent", metavar="MODEL", help="start from this model's weights")
    add("--scratch", action="store_true", help="start from random weights, with no download")
    add("--head", choices=("points", "anchors"))
    add("--levels", type=int, choices=(1, 3), help="how many maps have a head")
    add("--neck-channels", type=number(8, 512, int), metavar="N")
    add("--without", action="append", default=[], choices=("ieca", "pyramid-pooling", "asff"))
    add("--crop", type=number(64, 2048, int), metavar="PX", help="a multiple of 32")

    add = parser.add_argument_group("schedule", "The first budget to run out ends it.").add_argument
    add("--minutes", type=number(0.001, 1e6), help=f"of learning; default: {_DEFAULT_MINUTES:g}")
    add("--epochs", type=number(0.001, 1e6), help="times the crops cover the pictures")
    for option, field, kind, meaning in (
        ("--batch", "batch_size", number(2, 4096, int), "crops a step"),
        ("--rate", "learning_rate", number(1e-7, 1), "peak learning rate"),
        ("--mosaic", "mosaic_share", number(0, 1), "share of crops made of four pieces"),
        ("--freeze", "frozen_stages", number(0, 6, int), "first backbone stages to leave alone"),
        ("--evaluations", "evaluations", number(1, 1000, int), "times to score and keep the best"),
        ("--seed", "seed", number(0, 2**32, int), "for weights and crops"),
    ):
        default = getattr(Plan, field)
        add(
            option,
            dest=field,
            type=kind,
            default=default,
            metavar="N",
            help=f"{meaning}; {default}",
        )

    add = parser.add_argument_group("data").add_argument
    add("--classes", metavar="A,B", help="the model's classes in order; default: all with boxes")
    add("--val", action="append", default=[], type=Path, metavar="DATASET", help="score on this")
    for option, meaning in (
        ("--holdout", "pictures to set aside for scoring; 0.1, or 0 with --val"),
        ("--share", "crops to take from a dataset; default: by its content"),
    ):
        add(option, action="append", default=[], metavar="[DATASET:]SHARE", help=meaning)
    add_class_options(parser)

    add = parser.add_argument_group("the model's card").add_argument
    add("--licence", default="", metavar="TEXT", help="added to the parent's")
    add("--credit", action="append", default=[], metavar="TEXT", help="a source of training data")
    add("--limit", action="append", default=[], metavar="TEXT", help="what the model is poor at")


def run(args: argparse.Namespace) -> int:
    from app.cli.train_inputs import training_inputs
    from detector.devices import choose_device, describe_device
    from detector.training.loop import train
    from detector.training.resume import resume_file

    saved = resume_file(args.out)
    _check_destination(args, saved)
    if not args.minutes and not args.epochs:
        args.minutes = _DEFAULT_MINUTES
    plan = Plan(**{field.name: getattr(args, field.name) for field in fields(Plan)})
    device = choose_device(args.device)
    resuming = args.resume and saved.exists()
    model, data = training_inputs(args, resuming=resuming)
    if not resuming:
        saved.unlink(missing_ok=True)
    say(
        f"{'Resuming' if resuming else 'Training'} {model.card.architecture.name} from "
        f"{model.card.parent or 'random weights'} on {describe_device(device)}, "
        f"with {len(data.held_out)} pictures held out"
    )
    end = train(model, data, plan, args.out, device, _reporter(args.json))
    if args.json:
        scores = asdict(end.best) if end.best else {"ap": None, "ap50": None}
        print_json({"model": str(args.out), "steps": end.step, "elapsed_s": end.elapsed_s} | scores)
    else:
        print(f"Wrote {args.out}" + (f"\n{score_table(end.best)}" if end.best else ""))
    return 0


def _check_destination(args: argparse.Namespace, saved: Path) -> None:
    if args.out.suffix != ".safetensors" or args.out.is_dir():
        raise UserError(f"--out {args.out} should name a file that ends in .safetensors.")
    if args.overwrite or (args.resume and saved.exists()):
        return
    if saved.exists():
        raise UserError(f"A run for {args.out} is unfinished. Add --resume, or --overwrite.")
    if args.out.exists():
        raise UserError(f"{args.out} is a finished model. Use another --out, or add --overwrite.")


def _reporter(as_json: bool) -> Report:
    from detector.training.loop import Step

    progress = Progress()

    def report(event: Step | Scores | str) -> None:
        if isinstance(event, str):
            say(json.dumps({"event": "notice", "text": event}) if as_json else event)
        elif isinstance(event, Step):
            text = f"{event.progress:4.0%}  step {event.step}  loss {event.loss:.3f}"
            progress(json.dumps({"event": "step"} | asdict(event)) if as_json else text)
        else:
            say(json.dumps({"event": "scores"} | asdict(event)) if as_json else score_table(event))

    return report
