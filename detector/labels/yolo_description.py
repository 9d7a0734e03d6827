"""Reads what a YOLO dataset says of itself: its class names and, in a `data.yaml`, its pictures."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from detector.errors import UserError
from detector.images import IMAGE_SUFFIXES, files_under
from detector.labels import text
from detector.labels.dataset import Split
from detector.labels.pictures import split_named

YAML_SUFFIXES = (".yaml", ".yml")
MAX_CLASSES = 100_000
_LEVELS_UP = 2  # data.yaml sits this far above `labels/train`
_NAME_LISTS = {"classes.txt", "_darknet.labels"}
_SPLITS: tuple[Split, ...] = ("train", "val", "test")

Note = Callable[[str], None]


@dataclass(frozen=True)
class Description:
    names: tuple[str, ...]
    """The class names, which are empty if no file names or counts the classes."""
    has_keypoints: bool


def describe(root: Path, data_yaml: Path | None, note: Note) -> Description:
    """Reads the classes from `data_yaml` if it has them, or else from the files nearest `root`."""
    if data_yaml and _class_names(data_yaml):
        files = [data_yaml]
    else:
        files = [*filter(None, [data_yaml]), *_files_near(root)]
    naming_file = next(filter(_class_names, files), None)
    counting_file = next((file for file in files if _fields(file).get("nc")), None)
    if naming_file:
        names = _class_names(naming_file)
        _check_names(names, naming_file, note)
    elif counting_file:
        names = numbered_names(_class_count(counting_file))
        note(f"{counting_file}: lacks `names`, so its {len(names)} classes go by number")
    else:
        names = ()
        note(f"{root}: no classes.txt or data.yaml names the classes, so they go by number")
    in_use = filter(None, [data_yaml, naming_file, counting_file])
    return Description(names, has_keypoints=any("kpt_shape" in _fields(file) for file in in_use))


def numbered_names(class_count: int) -> tuple[str, ...]:
    return tuple(map(str, range(class_count)))


def _files_near(root: Path) -> list[Path]:
    """Returns the files that may describe the dataset, nearest first, if their classes agree."""
    inside = files_under(root, {".txt", ".names", ".labels", *YAML_SUFFIXES})
    above = [
        path
        for folder in root.resolve().parents[:_LEVELS_UP]
        for name in ("data.yaml", "classes.txt", "obj.names")
        if (path := folder / name).is_file()
    ]
    files = [*sorted(inside, key=lambda path: len(path.parts)), *above]
    nearest = next(filter(_class_names, files), None)
    first = _class_names(nearest) if nearest else ()
    for path in inside:
        if (other := _class_names(path)) and other[: len(first)] != first[: len(other)]:
            raise UserError(
                f"{path} lists other classes than {nearest}, so one number would mean "
                "two things. Give each folder as a dataset of its own."
            )
    # A file above that is farther off than the names belongs to something else.
    return files[: max(len(inside), files.index(nearest) + 1)] if nearest else files


def _class_names(path: Path) -> tuple[str, ...]:
    if path.name.lower() in _NAME_LISTS or path.suffix.lower() == ".names":
        return tuple(line for _, line in text.read_lines(path))
    names = _fields(path).get("names") or ()
    if isinstance(names, dict):
        names = [names.get(str(class_id)) for class_id in range(len(names))]
    if isinstance(names, str) or not all(name and isinstance(name, str) for name in names):
        raise UserError(f"{path}: `names` must list the classes, numbered from 0. Correct it.")
    return tuple(names)


def _class_count(path: Path) -> int:
    count = str(_fields(path)["nc"])
    if not (count.isdecimal() and 0 < float(count) <= MAX_CLASSES):
        raise UserError(f"{path}: `nc` must be the number of classes. Correct it.")
    return int(count)


def _check_names(names: Sequence[str], path: Path, note: Note) -> None:
    if (stated := _fields(path).get("nc")) and stated != str(len(names)):
        note(f"{path}: passed over `nc: {stated}`, as `names` lists {len(names)} classes")
    for name, count in Counter(map(text.tidy, names)).items():
        if count > 1:
            note(f"{path}: {count} classes are called {name}, so they became one")


def declared_pictures(path: Path, note: Note) -> dict[Path, Split]:
    """Returns the split of each picture that a data.yaml's `train`, `val` and `test` lead to."""
    fields = _fields(path)
    bases = [path.parent / str(fields.get("path", "")), path.parent]
    pictures: dict[Path, Split] = {}
    for split, entry in _split_entries(fields):
        # Roboflow writes `../train/images` for a folder beside the file.
        places = (base / name for base in bases for name in (entry.removeprefix("../"), entry))
        place = next((each.resolve() for each in places if each.exists()), None)
        if place is None:
            note(f"{path}: its {split} pictures are absent from {entry}")
            continue
        if place.is_dir():
            members = files_under(place, IMAGE_SUFFIXES)
        else:
            members = _listed_pictures(place, bases, note)
        if taken := sum(pictures.setdefault(member, split) != split for member in members):
            note(f"{path}: {taken} of its {split} pictures are in an earlier split, and stay there")
    return pictures


def _split_entries(fields: dict[str, Any]) -> Iterator[tuple[Split, str]]:
    """Yields each split's paths. CVAT spells the keys as its user did, such as `Validation`."""
    for split in _SPLITS:
        for key, entries in fields.items():
            if entries and key.isalpha() and split_named([key]) == split:
                for entry in entries if isinstance(entries, list) else [entries]:
                    yield split, str(entry).replace("\\", "/")


def _listed_pictures(list_file: Path, bases: Sequence[Path], note: Note) -> list[Path]:
    """Returns the pictures that a list file names.

    CVAT starts each line with a `data` folder that it does not export, and a list from another
    computer starts them with that computer's folders, so the ends of the paths are tried too.
    """
    folders = [list_file.parent, *(base.resolve() for base in bases)]
    pictures, moved_count = [], 0
    for place, line in text.read_lines(list_file):
        written = Path(line.replace("\\", "/"))
        as_meant = [written, Path(written.as_posix().removeprefix("data/"))]
        # A bare file name is too little to know a picture by.
        endings = [Path(*written.parts[start:]) for start in range(1, len(written.parts) - 1)]
        candidates = ((name, folder / name) for name in as_meant + endings for folder in folders)
        for name, picture in candidates:
            if picture.is_file():
                pictures.append(Path(os.path.normpath(picture)))
                moved_count += name not in as_meant
                break
        else:
            note(f"{place}: the picture {line} is absent")
    if moved_count:
        note(f"{list_file}: {moved_count} picture(s) were found by the end of their path alone")
    return pictures


def write_description(path: Path, classes: Sequence[str], splits: Sequence[str]) -> None:
    fields = {split: f"images/{split}" for split in splits} | {"names": dict(enumerate(classes))}
    path.write_text(yaml.safe_dump(fields, allow_unicode=True, sort_keys=False), "utf-8")


def _fields(path: Path) -> dict[str, Any]:
    if path.suffix.lower() not in YAML_SUFFIXES:
        return {}
    try:
        # The base loader keeps every value as text, so a class called `no` stays a name.
        document = yaml.load(text.read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{path} is not readable YAML. Correct it:\n{error}") from None
    return document if isinstance(document, dict) else {}
