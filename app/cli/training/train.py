"""Trains a model on labelled datasets."""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict
from typing import TYPE_CHECKING

from app.cli.options import add_owned_option
from app.cli.output import ProgressLines, print_json, say
from app.cli.training.score_table import score_table
from app.cli.training.train_options import add_train_options, training_settings
from app.operations.training.ablation_rows import ABLATIONS
from detector.errors import UserError

if TYPE_CHECKING:
    from detector.training.loop import Report
    from detector.training.process_group import ProcessGroup

_NOT_PART_OF_AN_ABLATION = {"out", "seeds", "json", "device", "resume", "overwrite"}


def configure(parser: argparse.ArgumentParser) -> None:
    add_train_options(parser)
    add_owned_option(parser)


def run(args: argparse.Namespace) -> int:
    from app.retraining.control import ControlInput

    control = ControlInput(args.owned)  # before the slow imports

    from app.operations.training.run import train_model
    from app.operations.training.scoring import scores_json
    from detector.devices import choose_device
    from detector.training.process_group import joined_process_group

    with joined_process_group(choose_device(args.device)) as group:
        if args.ablation:
            return _run_ablation(args, group)
        settings, report = training_settings(args), _reporter(args)
        end, test = train_model(args.datasets, args.out, settings, group, report, control.goes_on)
    if not group.is_leader:
        return 0
    if args.json:
        scores = scores_json(end.best) if end.best else {"ap": None, "ap50": None}
        run = {"model": str(args.out), "steps": end.step, "elapsed_s": end.elapsed_s}
        print_json(run | scores | {"test": scores_json(test) if test else None})
        return 0
    print(f"Wrote {args.out}")
    for title, each in (("Held-out pictures", end.best), ("Test pictures", test)):
        if each:
            print(f"\n{title}\n{score_table(each)}")
    return 0


def _run_ablation(args: argparse.Namespace, group: ProcessGroup) -> int:
    from app.operations.training.ablation import (
        claim_folder,
        row_results,
        run_ablation,
        write_table,
    )

    if not all(seed.strip().isdecimal() for seed in args.seeds.split(",")):
        raise UserError(f"--seeds {args.seeds} should be whole numbers, as in --seeds 0,1.")
    rows, settings = ABLATIONS[args.ablation], training_settings(args)
    seeds = [int(seed) for seed in args.seeds.split(",")]
    if group.is_leader:
        names = vars(args).keys() - _NOT_PART_OF_AN_ABLATION
        claim_folder(args.out, {name: getattr(args, name) for name in names})
    run_ablation(args.datasets, args.out, settings, rows, seeds, group, _reporter(args), say)
    if group.is_leader and args.json:
        results = {row.name: row_results(args.out, row) for row in rows}
        print_json({"table": str(args.out / "table.md"), "rows": results})
    elif group.is_leader:
        print(write_table(args.out, rows), end="")
    return 0


def _reporter(args: argparse.Namespace) -> Report:
    """Returns a function that prints a run's events on stderr, as text or as JSON lines."""
    from app.operations.training.scoring import scores_json
    from detector.training.loop import Step
    from detector.training.scoring.scores import Scores

    progress = ProgressLines(0) if args.owned else ProgressLines()

    def report(event: Step | Scores | str) -> None:
        if isinstance(event, str):
            say(json.dumps({"event": "notice", "text": event}) if args.json else event)
        elif isinstance(event, Step):
            text = f"{event.progress:4.0%}  step {event.step}  loss {event.loss:.3f}"
            progress(json.dumps({"event": "step"} | asdict(event)) if args.json else text)
        elif args.json:
            say(json.dumps({"event": "scores"} | scores_json(event)))
        else:
            say(score_table(event))

    return report
