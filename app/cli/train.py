"""Trains a model on labelled datasets."""

import argparse

from app.cli.options import add_owned_option
from app.cli.output import print_json
from app.cli.score_table import score_table, scores_json
from app.cli.train_options import add_train_options, with_preset


def configure(parser: argparse.ArgumentParser) -> None:
    add_train_options(parser)
    add_owned_option(parser)


def run(args: argparse.Namespace) -> int:
    from app.retraining.control import ControlInput

    orders = ControlInput()
    if args.owned:
        orders.listen()

    from app.cli.ablation_run import run_ablation
    from app.cli.train_run import train_once
    from detector.devices import choose_device
    from detector.training.process_group import joined_process_group

    with joined_process_group(choose_device(args.device)) as process_group:
        if args.ablation:
            return run_ablation(args, process_group)
        end, test = train_once(with_preset(args), process_group, orders.goes_on)
    if not process_group.leads:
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
