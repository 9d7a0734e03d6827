"""Scores a model on a labelled dataset."""

import argparse
from pathlib import Path

from app.cli.options import add_json_option, add_model_options, number, settings_from
from app.cli.output import ProgressLines, print_json, say
from app.cli.training.dataset_options import add_class_options, add_reading_options
from app.cli.training.score_table import score_table


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", type=Path, metavar="DATASET")
    add_model_options(parser, "the model's own; the APs always reach down to 0.03")
    add("--against", metavar="NAME|FILE", help="also score this model, and show the change")
    add("--plots", type=Path, metavar="FOLDER", help="write precision-recall.png and confusion.png")
    add("--split", choices=("val", "test", "train", "all"), help="default: the first that it has")
    for option in ("--holdout", "--test"):
        add(option, type=number(0, 0.99), metavar="SHARE", help="divide it as `train` did")
    add_json_option(parser)
    add_reading_options(parser)
    add_class_options(parser)


def run(args: argparse.Namespace) -> int:
    from app.operations.training.scoring import ScoringSettings, score_models, scores_json

    settings = settings_from(args, ScoringSettings)
    scores, before, not_scored = score_models(args.dataset, settings, say, ProgressLines())
    if args.json:
        against = scores_json(before) if before else None
        print_json(scores_json(scores) | {"not_scored": not_scored, "against": against})
    else:
        print(score_table(scores, before))
    return 0
