"""Teaches a model from flights or datasets, and uses the result only if it is better."""

import argparse
import json
from pathlib import Path

from app.cli.options import add_device_option, add_json_option, add_owned_option, number
from app.cli.output import ProgressLines, print_json, say
from detector.errors import UserError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("sources", nargs="*", type=Path, metavar="FLIGHT|DATASET", help="or unlabelled footage")
    add("--minutes", type=number(0.01, 1e4), help="for the whole run; default: to suit the machine")
    add("--steps", type=number(1, 10**9, int), help="learn for this many steps, however long")
    add("--model", metavar="NAME|FILE", help="the one to teach; default: the model in use")
    add("--resume", action="store_true", help="continue the last run that was cut off")
    add("--run", type=int, metavar="N", help="with --resume: that run")
    add_device_option(parser)
    add_json_option(parser)
    add_owned_option(parser)


def run(args: argparse.Namespace) -> int:
    from app.retraining.control import ControlInput

    control = ControlInput(args.owned)  # before the slow imports

    from app.home.model_library import find_model
    from app.retraining.retrain import Listener, retrain
    from app.retraining.runs import Budget, unfinished_run
    from app.retraining.starting import start_retraining
    from app.system.threads.progress import roughly

    if args.resume:
        chosen = unfinished_run(args.run, args.sources)
    elif args.sources:
        chosen = start_retraining(
            args.sources, find_model(args.model), Budget(args.minutes, args.steps)
        )
    else:
        raise UserError("Name a flight or dataset to learn from, or add --resume.")
    throttled = ProgressLines(0.3) if args.json else ProgressLines()

    def notice(text: str) -> None:
        say(json.dumps({"event": "notice", "text": text}) if args.json else text)

    def progress(stage: str, share: float, left_s: float) -> None:
        event = {"event": "stage", "stage": stage, "share": share, "left_s": left_s}
        text = f"{stage}, {share:.0%}; {roughly(left_s)} left"
        throttled(json.dumps(event) if args.json else text)

    record = retrain(chosen, args.device, Listener(notice, progress), control)
    questions = sum(each.asked and not each.answered for each in record.changes)
    if args.json:
        print_json(
            {"promoted": record.state == "promoted", "model": str(chosen.candidate)}
            | {"before": record.before, "after": record.after, "reason": record.reason}
            | {"run": chosen.number, "installed": record.installed or None, "questions": questions}
        )
        return 0

    from app.retraining.wording import class_rows, headline

    print(headline(record), record.reason, sep="\n")
    if rows := class_rows(record):
        width = max(len(row[0]) for row in rows) + 2
        for name, *cells in [("", "boxes", "old", "new", "change"), *rows]:
            print(f"{name:{width}}" + "".join(f"{cell:>8}" for cell in cells))
    if questions:
        print(f"Answer {questions} questions in the window's Train workspace to decide.")
    print(f"The new model is {chosen.candidate}")
    return 0
