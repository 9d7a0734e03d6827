"""Reads labelled datasets, applies the class rules to them, and converts them."""

import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from app.flight.store.database import is_flight
from app.operations.training.settings import DatasetSettings
from app.system.threads.progress import Notify
from detector.errors import UserError
from detector.labels.class_rules import ClassRules, apply_rules
from detector.labels.conversion import convert
from detector.labels.dataset import Dataset
from detector.labels.formats import read_dataset
from detector.labels.subsets import with_distance

_PROBLEMS_SHOWN = 10
_LARGEST_SHARE = 0.99


def check_dataset(
    path: Path, settings: DatasetSettings, to_format: str | None, out: Path | None, progress: Notify
) -> tuple[Dataset, list[str]]:
    """Reads a dataset or a flight's labels, and converts it if a format and folder are given.
    Returns it with its problems, as the command line words them."""
    with tempfile.TemporaryDirectory() as scratch:
        if is_flight(path):
            from app.export.labels import flight_dataset  # which loads the video libraries

            partial = to_format != "yolo"
            dataset = flight_dataset(path, Path(scratch), lambda _: None, partial=partial)
        else:
            dataset = read_dataset(path, settings.format, settings.images)
        (rules,) = class_rules(settings, [dataset], ())
        # Being unlabelled is a fact for one training run, and no format can store it.
        rules = replace(rules, unlabelled=frozenset())
        dataset = apply_rules(dataset, rules, rules.names_for(dataset.classes))
        problems = [f"{each.text} {each.command_hint}".rstrip() for each in dataset.problems]
        if to_format and out:
            if not (total := len(dataset.images)):
                lack = f"{path} has no labelled picture to convert."
                raise UserError(" ".join([lack, *problems[:1]]))
            problems += convert(dataset, to_format, out, lambda n: progress(f"{n} of {total}"))
    return with_distance(dataset, settings.far_px), problems


def read_sound_datasets(
    paths: Iterable[Path], settings: DatasetSettings, say: Notify
) -> list[Dataset]:
    """Reads datasets, refusing any with a lost label, whose object would count as background."""
    datasets = [read_dataset(path, settings.format, settings.images) for path in paths]
    for dataset in datasets:
        everything = (
            f"`skytally dataset {dataset.root}` lists all {len(dataset.problems)} problems."
        )
        if serious := [problem for problem in dataset.problems if problem.serious]:
            hint = f"{serious[0].command_hint} {everything}".lstrip()
            raise UserError(serious[0].text, command_hint=hint)
        if not dataset.images:
            raise UserError(
                f"{dataset.root}: no label has its picture. Put them in one folder.",
                command_hint="Or say where with --images.",
            )
        say(f"{dataset.root}: {len(dataset.images)} pictures in {dataset.format} form")
        for problem in dataset.problems[:_PROBLEMS_SHOWN]:
            say(f"  {problem.text}")
        if len(dataset.problems) > _PROBLEMS_SHOWN:
            say(f"  {everything}")
    return datasets


def class_rules(
    settings: DatasetSettings, datasets: Sequence[Dataset], model_classes: Iterable[str]
) -> list[ClassRules]:
    """Returns the class rules for each dataset. Refuses a class name that matches nothing."""
    known = {*model_classes, *(name for dataset in datasets for name in dataset.classes)}
    known |= {value.rpartition("=")[2].strip() for value in settings.map}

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
        for value in _values_for(dataset, settings.map, datasets):
            old, _, new = value.rpartition("=")
            if not old or not new.strip():
                raise UserError(f"--map {value} should read OLD=NEW, as in --map van=car.")
            renames |= dict.fromkeys(sorted(names([old])), new.strip())
        lists = (settings.ignore, settings.drop, settings.unlabelled)
        rules.append(
            ClassRules(renames, *(names(_values_for(dataset, v, datasets)) for v in lists))
        )
    return rules


def share_of(dataset: Dataset, values: Sequence[str], datasets: Sequence[Dataset]) -> float | None:
    """Returns the last of `values` that applies to the dataset as a number, or None."""
    if not (applicable := _values_for(dataset, values, datasets)):
        return None
    with suppress(ValueError):
        if 0 <= (share := float(applicable[-1])) <= _LARGEST_SHARE:
            return share
    raise UserError(
        f"'{applicable[-1]}' is not a number from 0 to {_LARGEST_SHARE}, alone or after a "
        "dataset's folder and a colon."
    )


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
