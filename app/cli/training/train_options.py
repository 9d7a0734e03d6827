"""Adds the options of `train`, and turns them into settings."""

import argparse
from pathlib import Path
from typing import get_args

from app.cli.options import add_device_option, add_json_option, number, settings_from
from app.cli.training.dataset_options import add_class_options, add_reading_options
from app.operations.training.ablation_rows import ABLATIONS
from app.operations.training.settings import (
    DEFAULT_HOLDOUT,
    DEFAULT_MINUTES,
    PRESETS,
    TrainingSettings,
)
from detector.errors import UserError
from detector.models import architecture
from detector.training.plan import Optimizer, Plan


def add_train_options(parser: argparse.ArgumentParser) -> None:
    """Adds the options without their defaults, so that a preset can tell which were given."""
    add = parser.add_argument
    add("datasets", nargs="+", type=Path, metavar="DATASET")
    add("--out", type=Path, required=True, metavar="FILE", help="the .safetensors file to write")
    add("--resume", action="store_true", help="continue a run that was stopped or killed")
    add("--overwrite", action="store_true", help="replace FILE and any unfinished run for it")
    add("--preset", choices=PRESETS, help="a paper's recipe; other options overrule it")
    add("--ablation", choices=ABLATIONS, help="train each row of a table; --out is a folder")
    add("--seeds", metavar="A,B", default="0,1", help="for --ablation; default: 0,1")
    add_device_option(parser)
    add_json_option(parser)

    add = parser.add_argument_group(
        "network", "By default as the architecture has it."
    ).add_argument
    add("--arch", choices=architecture.ARCHITECTURES, help="default: yolod-s, or that of --from")
    add("--from", dest="parent", metavar="MODEL", help="a model, a .weights file, or imagenet")
    add("--teacher", metavar="MODEL", help="also learn what this model sees in each crop")
    add("--scratch", action="store_true", help="random weights for yolod-s too; no download")
    add("--width", type=number(0.05, 4), metavar="N", help="multiplies the channels")
    add("--activations", choices=get_args(architecture.Activations), help="in the backbone")
    add("--attention", choices=get_args(architecture.Attention))
    add("--context", choices=get_args(architecture.Context))
    add("--asff", action=argparse.BooleanOptionalAction)
    add("--loss", choices=get_args(architecture.Loss))
    add("--head", choices=get_args(architecture.HeadKind))
    add("--levels", type=int, choices=(1, 3), help="how many maps have a head")
    add("--neck-channels", type=number(8, 512, int), metavar="N")
    add("--anchors", type=int, choices=(0, 3, 6, 9), help="find this many by k-means; 0 keeps them")
    add("--crop", dest="window_px", type=number(64, 2048, int), metavar="PX", help="multiple of 32")
    add("--scale", metavar="N|fit", help="resize pictures by N, or to fit the crop; default: 1")

    add = parser.add_argument_group("schedule", "The first budget to run out ends it.").add_argument
    add("--minutes", type=number(0.001, 1e6), help=f"of learning; default: {DEFAULT_MINUTES:g}")
    add("--epochs", type=number(0.001, 1e6), help="times the crops cover the pictures")
    add("--steps", type=number(1, 10**9, int))
    add("--optimizer", choices=get_args(Optimizer), help=f"default: {Plan.optimizer}")
    add(
        "--rate", dest="learning_rate", type=number(1e-7, 1), metavar="N", help="peak learning rate"
    )
    add("--balance", action=argparse.BooleanOptionalAction, help="draw the subsets equally often")
    for option, field, kind, meaning in (
        ("--batch", "batch_size", number(2, 4096, int), "crops a step and process"),
        ("--momentum", "momentum", number(0, 0.999), "SGD's"),
        ("--label-smoothing", "label_smoothing", number(0, 0.5), "for anchor heads"),
        ("--mosaic", "mosaic_share", number(0, 1), "share of crops made of four pieces"),
        ("--grid", "grid_share", number(0, 1), "share of crops made of many small pieces"),
        ("--paste", "paste_share", number(0, 1), "share of crops whose small objects are copied"),
        ("--turn", "turn_share", number(0, 1), "share of crops turned by quarters"),
        ("--degrade", "degrade_share", number(0, 1), "share retoned, blurred and compressed"),
        ("--invert", "invert_share", number(0, 1), "share with hot and cold swapped"),
        ("--least-zoom", "least_zoom", number(0.1, 0.99), "how far a crop may shrink objects"),
        ("--most-zoom", "most_zoom", number(1, 10), "how far it may enlarge them"),
        ("--far-phase", "far_share", number(0, 1), "closing share of the run on far pictures"),
        ("--freeze", "frozen_stages", number(0, 6, int), "first backbone stages to leave alone"),
        ("--evaluations", "evaluations", number(1, 1000, int), "times to score and keep the best"),
        ("--seed", "seed", number(0, 2**32, int), "for weights and crops"),
    ):
        add(option, dest=field, type=kind, metavar="N", help=f"{meaning}; {getattr(Plan, field)}")

    add = parser.add_argument_group("data").add_argument
    add("--classes", metavar="A,B", help="the model's classes in order; default: all with boxes")
    add("--val", action="append", default=[], type=Path, metavar="DATASET", help="score on this")
    add(
        "--test", type=number(0, 0.5), metavar="SHARE", help="set aside, and scored only at the end"
    )
    for option, meaning in (
        ("--holdout", f"set aside for scoring; default: its own val part, or {DEFAULT_HOLDOUT}"),
        ("--share", "crops to take from a dataset; default: by its content"),
    ):
        add(option, action="append", metavar="[DATASET:]SHARE", help=meaning)
    add_reading_options(parser)
    add_class_options(parser)

    add = parser.add_argument_group("the model's card").add_argument
    add("--licence", default="", metavar="TEXT", help="added to the parent's")
    add("--credit", action="append", default=[], metavar="TEXT", help="a source of training data")
    add("--limit", action="append", default=[], metavar="TEXT", help="what the model is poor at")


def training_settings(args: argparse.Namespace) -> TrainingSettings:
    """Returns the settings that the parsed options describe."""
    from detector.models.card import INPUT_SCALES

    scale = args.scale
    if scale not in (None, "fit"):
        try:
            scale = number(*INPUT_SCALES)(scale)
        except argparse.ArgumentTypeError as error:
            raise UserError(f"--scale {error}, or the word fit.") from None
    classes = [name.strip() for name in args.classes.split(",")] if args.classes else []
    shares = {"holdout": args.holdout or [], "share": args.share or []}
    return settings_from(args, TrainingSettings, scale=scale, classes=classes, **shares)
