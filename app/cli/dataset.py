"""Summarises a dataset, lists its problems, and converts it."""

import argparse
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli.dataset_options import add_class_options, add_reading_options, class_rules
from app.cli.options import add_json_option
from app.cli.output import ProgressLines, print_json
from detector.errors import UserError

if TYPE_CHECKING:
    from detector.labels.dataset import Dataset


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", type=Path, metavar="PATH", help="a flight, folder, data.yaml, COCO or CVAT file")
    add("--to", type=str.lower, choices=("yolo", "voc", "coco"), help="convert to this format")
    add("--out", type=Path, metavar="DIR", help="a new folder for the converted dataset")
    add_json_option(parser)
    add_reading_options(parser)
    add_class_options(parser)


def run(args: argparse.Namespace) -> int:
    from app.flight.store.database import is_flight
    from detector.labels.formats import read_dataset

    if bool(args.to) != bool(args.out):
        raise UserError("To convert, give both --to FORMAT and --out DIR.")
    if not is_flight(args.path):
        return _check(read_dataset(args.path, args.format, args.images), args)

    from app.export.labels import flight_dataset

    with tempfile.TemporaryDirectory() as scratch:
        labels = flight_dataset(args.path, Path(scratch), lambda _: None, partial=args.to != "yolo")
        return _check(labels, args)


def _check(dataset: "Dataset", args: argparse.Namespace) -> int:
    from detector.labels.class_rules import apply_rules
    from detector.labels.conversion import convert
    from detector.labels.subsets import with_distance

    (rules,) = class_rules(args, [dataset], ())
    # Being unlabelled is a fact for one training run, and no format can store it.
    rules = replace(rules, unlabelled=frozenset())
    dataset = apply_rules(dataset, rules, rules.names_for(dataset.classes))
    problems = [problem.text for problem in dataset.problems]
    images = with_distance(dataset, args.far_px).images
    if args.to:
        if not images:
            lack = f"{args.path} has no labelled picture to convert."
            raise UserError(" ".join([lack, *problems[:1]]))
        progress = ProgressLines()
        problems += convert(dataset, args.to, args.out, lambda n: progress(f"{n} of {len(images)}"))

    boxes = {name: count for name, count in dataset.box_counts().items() if count}
    tallies: dict[str, dict[str, int]] = {
        "splits": Counter(str(image.split) for image in images),
        "subsets": Counter(name for image in images for name in image.subsets),
    }
    summary = {
        "format": dataset.format,
        "images": len(images),
        "empty_images": sum(not len(image.labels) for image in images),
        "videos": len({image.flight for image in images}),
        "ignored_regions": sum(len(image.ignored) for image in images),
    }
    if args.json:
        contents = {"classes": dataset.classes, "boxes": boxes, "unused": dataset.unused}
        print_json(summary | tallies | contents | {"problems": problems})
        return 0
    for name, value in summary.items():
        print(f"{name.replace('_', ' '):17}{value}")
    for name, counts in (tallies | {"boxes": boxes}).items():
        print(f"{name:17}{', '.join(f'{key} {count}' for key, count in counts.items()) or 'none'}")
    if dataset.unused:
        print(f"{'not read':17}{', '.join(dataset.unused)}")
    print(f"{'problems':17}{len(problems) or 'none'}", *problems, sep="\n  ")
    return 0
