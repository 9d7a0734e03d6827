"""Teaches a model from flights or datasets, and uses the result only if it is better."""

import argparse
import json
from pathlib import Path

from app.cli.options import add_device_option, add_json_option, add_owned_option, number
from app.cli.output import ProgressLines, print_json, say
from app.retraining.efforts import CROPS
from detector.errors import UserError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("sources", nargs="*", type=Path, metavar="FLIGHT|DATASET", help="or unlabelled footage")
    add("--effort", choices=CROPS, help="how much to learn; default: quick, or what --minutes fits")
    add("--minutes", type=number(0.01, 1e4), help="the longest that the whole run may take")
    add("--steps", type=number(1, 10**9, int), help="learn for this many steps, however long")
    add("--model", metavar="NAME|FILE", help="the one to teach; default: the model in use")
    add("--resume", action="store_true", help="continue the last run that was cut off")
    add("--longer", action="store_true", help="learn on from where the last run ended")
    add("--run", type=int, metavar="N", help="with --resume or --longer: that run")
    add("--seed", type=number(0, 10**9, int), default=0, help="chooses the crops")
    add_device_option(parser)
    add_json_option(parser)
    add_owned_option(parser)


def run(args: argparse.Namespace) -> int:
    from app.retraining.control import ControlInput

    control = ControlInput(args.owned)  # before the slow imports

    from app.home.model_library import find_model
    from app.retraining.retrain import Listener, retrain
    from app.retraining.runs import Budget, unfinished_run
    from app.retraining.starting import start_longer, start_retraining
    from app.retraining.wording import advice, class_rows, headline
    from app.system.threads.progress import roughly

    budget = Budget(args.minutes, args.steps, args.effort, args.seed)
    if args.longer and (args.resume or args.sources or args.model):
        raise UserError("--longer keeps the run's own model and sources. Give only its length.")
    if args.longer:
        chosen = start_longer(args.run, budget)
    elif args.resume:
        chosen = unfinished_run(args.run, args.sources)
    elif args.sources:
        chosen = start_retraining(args.sources, find_model(args.model), budget)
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
    next_step = advice(record, f"Run `skytally retrain --longer --run {chosen.number}`.")
    if args.json:
        print_json(
            {"promoted": record.state == "promoted", "model": str(chosen.candidate)}
            | {"before": record.before, "after": record.after, "reason": record.reason}
            | {"run": chosen.number, "installed": record.installed or None, "questions": questions}
            | {"cut_short": record.was_cut_short, "advice": next_step}
        )
        return 0

    print(*filter(None, (headline(record), record.reason, next_step)), sep="\n")
    if rows := class_rows(record):
        width = max(len(row[0]) for row in rows) + 2
        for name, *cells in [("", "boxes", "old", "new", "change"), *rows]:
            print(f"{name:{width}}" + "".join(f"{cell:>8}" for cell in cells))
    if questions:
        print(f"Answer {questions} questions in the window's Train workspace to decide.")
    print(f"The new model is {chosen.candidate}")
    return 0
