"""Summarises a dataset, lists its problems, and converts it."""

import argparse
from collections import Counter
from pathlib import Path

from app.cli.options import add_json_option, settings_from
from app.cli.output import ProgressLines, print_json
from app.cli.training.dataset_options import add_class_options, add_reading_options
from app.operations.training.settings import DatasetSettings
from detector.errors import UserError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", type=Path, metavar="PATH", help="a flight, folder, data.yaml, COCO or CVAT file")
    add("--to", type=str.lower, choices=("yolo", "voc", "coco"), help="convert to this format")
    add("--out", type=Path, metavar="DIR", help="a new folder for the converted dataset")
    add_json_option(parser)
    add_reading_options(parser)
    add_class_options(parser)


def run(args: argparse.Namespace) -> int:
    from app.operations.training.datasets import check_dataset

    if bool(args.to) != bool(args.out):
        raise UserError("To convert, give both --to FORMAT and --out DIR.")
    settings = settings_from(args, DatasetSettings)
    dataset, problems = check_dataset(args.path, settings, args.to, args.out, ProgressLines())
    images = dataset.images
    boxes = {name: count for name, count in dataset.box_counts().items() if count}
    parts: dict[str, dict[str, int]] = {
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
        print_json(summary | parts | contents | {"problems": problems})
        return 0
    for name, value in summary.items():
        print(f"{name.replace('_', ' '):17}{value}")
    for name, counts in (parts | {"boxes": boxes}).items():
        print(f"{name:17}{', '.join(f'{key} {count}' for key, count in counts.items()) or 'none'}")
    if dataset.unused:
        print(f"{'not read':17}{', '.join(dataset.unused)}")
    print(f"{'problems':17}{len(problems) or 'none'}", *problems, sep="\n  ")
    return 0
