"""Options that say how to read datasets. `DATASET:` before a value limits it to that dataset."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli.options import number
from detector.errors import UserError

if TYPE_CHECKING:
    from detector.labels.class_rules import ClassRules
    from detector.labels.dataset import Dataset

_FORMATS = ("yolo", "voc", "coco", "cvat", "labelme", "visdrone", "vedai")
_PROBLEMS_SHOWN = 10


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
    add(
        "--images", type=Path, metavar="FOLDER", help="where they are not with or beside the labels"
    )
    add(
        "--far-px",
        type=number(1, 10_000),
        default=24.0,
        metavar="N",
        help="a picture is far if its median box is smaller than N x N; default: 24",
    )


def read_sound_datasets(
    paths: Iterable[Path], args: argparse.Namespace, say: Callable[[str], None]
) -> list[Dataset]:
    """Refuses one with a lost label, which would be learnt or scored as background."""
    from detector.labels.formats import read_dataset

    datasets = [read_dataset(path, args.format, args.images) for path in paths]
    for dataset in datasets:
        everything = (
            f"`skytally dataset {dataset.root}` lists all {len(dataset.problems)} problems."
        )
        if serious := [problem for problem in dataset.problems if problem.serious]:
            raise UserError(f"{serious[0].text}\n{everything}")
        if not dataset.images:
            raise UserError(f"{dataset.root}: no label has its picture. Say where with --images.")
        say(f"{dataset.root}: {len(dataset.images)} pictures in {dataset.format} form")
        for problem in dataset.problems[:_PROBLEMS_SHOWN]:
            say(f"  {problem.text}")
        if len(dataset.problems) > _PROBLEMS_SHOWN:
            say(f"  {everything}")
    return datasets


def class_rules(
    args: argparse.Namespace, datasets: Sequence[Dataset], model_classes: Iterable[str]
) -> list[ClassRules]:
    """The rules for each dataset. A name that matches nothing is a slip, and is refused."""
    from detector.labels.class_rules import ClassRules

    known = {*model_classes, *(name for dataset in datasets for name in dataset.classes)}
    known |= {value.rpartition("=")[2].strip() for value in args.map}

    def names(values: Iterable[str]) -> frozenset[str]:
        found = frozenset(name.strip().casefold() for value in values for name in value.split(","))
        if unknown := found - {name.casefold() for name in known}:
            raise UserError(
                f"There is no class called '{min(unknown)}'. There are: {', '.join(sorted(known))}."
            )
        return found

    rules = []
    for dataset in datasets:
        renames: dict[str, str] = {}
        for value in _values_for(dataset, args.map, datasets):
            old, _, new = value.rpartition("=")
            if not old or not new.strip():
                raise UserError(f"--map {value} should read OLD=NEW, as in --map van=car.")
            renames |= dict.fromkeys(sorted(names([old])), new.strip())
        lists = (args.ignore, args.drop, args.unlabelled)
        rules.append(
            ClassRules(renames, *(names(_values_for(dataset, v, datasets)) for v in lists))
        )
    return rules


def share_of(dataset: Dataset, values: Sequence[str], datasets: Sequence[Dataset]) -> float | None:
    """The last of `values` that applies to the dataset."""
    applicable = _values_for(dataset, values, datasets)
    try:
        return number(0, 0.99)(applicable[-1]) if applicable else None
    except argparse.ArgumentTypeError as error:
        raise UserError(f"{error}, alone or after a dataset's folder and a colon.") from None


def _values_for(dataset: Dataset, values: Sequence[str], datasets: Sequence[Dataset]) -> list[str]:
    applicable = []
    for value in values:
        scope, _, rest = value.rpartition(":")
        if not any(_is_named(other, scope) for other in datasets):
            applicable.append(value)  # the colon, if any, is part of a class name
        elif _is_named(dataset, scope):
            applicable.append(rest)
    return applicable


def _is_named(dataset: Dataset, scope: str) -> bool:
    parts = Path(scope).parts
    return bool(parts) and dataset.root.absolute().parts[-len(parts) :] == parts
