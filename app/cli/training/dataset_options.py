"""Adds the options that say how to read datasets and their classes."""

import argparse
from pathlib import Path

from app.cli.options import number
from app.operations.training.settings import DatasetSettings

_FORMATS = ("yolo", "voc", "coco", "cvat", "labelme", "visdrone", "vedai")


def add_class_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "classes",
        "Each can be repeated. To limit one to a dataset, start it with the dataset's folder "
        "and a colon, as in --unlabelled kit:person.",
    )
    for option, form, meaning in (
        ("--map", "A,B=C", "call classes A and B by the name C"),
        ("--ignore", "A,B", "their boxes count neither for nor against any class"),
        ("--drop", "A,B", "their boxes are background"),
        ("--unlabelled", "A,B", "they may be in the pictures without boxes"),
    ):
        group.add_argument(option, action="append", default=[], metavar=form, help=meaning)


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading datasets").add_argument
    add("--format", choices=_FORMATS, help="where a folder holds several; default: recognised")
    add("--images", type=Path, metavar="FOLDER", help="if they are not with or beside the labels")
    add(
        "--far-px",
        type=number(1, 10_000),
        default=DatasetSettings.far_px,
        metavar="N",
        help="a picture is far if its median box is smaller than N x N; default: 24",
    )
