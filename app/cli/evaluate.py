"""Scores a model on a labelled dataset."""

import argparse
from dataclasses import asdict, replace
from pathlib import Path

from app.cli.dataset_options import add_class_options, class_rules, read_datasets
from app.cli.options import add_json_option, add_model_options, number
from app.cli.output import Progress, print_json, say
from app.cli.score_table import score_table
from detector.errors import UserError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, metavar="DATASET")
    add_model_options(parser, "0.03")
    parser.add_argument(
        "--holdout",
        type=number(0.001, 0.99),
        metavar="SHARE",
        help="score only the pictures that `train --holdout SHARE` sets aside",
    )
    add_json_option(parser)
    add_class_options(parser)


def run(args: argparse.Namespace) -> int:
    from app.home.model_library import find_model
    from detector.inference.predictor import Predictor
    from detector.labels.class_rules import apply_rules, class_index
    from detector.labels.splits import hold_out
    from detector.models.checkpoint import load_model
    from detector.training.evaluation import MIN_SCORE, evaluate

    model = load_model(find_model(args.model))
    (dataset,) = read_datasets([args.dataset])
    (rules,) = class_rules(args, [dataset], model.card.classes)
    rules = rules.after(model.card.aliases)
    classes = rules.names_for(model.card.classes)
    index = class_index(classes)
    boxed = rules.names_for(name for name, count in dataset.box_counts().items() if count)
    unknown = [name for name in boxed if name.casefold() not in index]
    if unknown and len(unknown) == len(boxed):
        raise UserError(
            f"The model knows none of this dataset's classes ({', '.join(unknown)}). "
            f"Use --map to match them with its own ({', '.join(classes)})."
        )
    if unknown:
        say(f"Not scored, as the model has no such class: {', '.join(unknown)}")
    rules = replace(rules, dropped=rules.dropped | {name.casefold() for name in unknown})
    dataset = apply_rules(dataset, rules, classes)
    images = hold_out(dataset, args.holdout)[1].images if args.holdout else dataset.images

    progress = Progress()
    scores = evaluate(
        Predictor(model, args.device, notify=say),
        images,
        classes,
        scored_as=[
            index.get((rules.name_for(name) or "").casefold()) for name in model.card.classes
        ],
        min_score=args.conf or MIN_SCORE,
        on_image=lambda done: progress(f"{done} of {len(images)} pictures"),
    )
    if args.json:
        print_json(asdict(scores) | {"not_scored": unknown})
    else:
        print(score_table(scores))
    return 0
