"""What a YOLO dataset says of itself: its class names and, in a `data.yaml`, its pictures."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import yaml

from detector.errors import UserError
from detector.images import IMAGE_SUFFIXES, files_under
from detector.labels import text
from detector.labels.dataset import Split

YAML_SUFFIXES = (".yaml", ".yml")
_LEVELS_UP = 2  # data.yaml sits this far above `labels/train`
_NAME_LISTS = {"classes.txt", "_darknet.labels"}
_SPLITS: tuple[Split, ...] = ("train", "val", "test")


def find_description(root: Path) -> Path | None:
    """The nearest file that names the classes."""
    inside = files_under(root, {".txt", ".names", ".labels", *YAML_SUFFIXES})
    above = [
        path
        for folder in root.resolve().parents[:_LEVELS_UP]
        for name in ("data.yaml", "classes.txt", "obj.names")
        if (path := folder / name).is_file()
    ]
    nearest = next(filter(class_names, [*sorted(inside, key=lambda p: len(p.parts)), *above]), None)
    first = class_names(nearest) if nearest else ()
    for path in inside:
        if (other := class_names(path)) and other[: len(first)] != first[: len(other)]:
            raise UserError(
                f"{path} lists other classes than {nearest}, so one number would mean "
                "two things. Give each folder as a dataset of its own."
            )
    return nearest


def class_names(path: Path) -> tuple[str, ...]:
    if path.name.lower() in _NAME_LISTS or path.suffix.lower() == ".names":
        return tuple(line for _, line in text.read_lines(path))
    names = _fields(path).get("names", ())
    if isinstance(names, dict):
        names = [names.get(str(class_id)) for class_id in range(len(names))]
    if isinstance(names, str) or not all(name and isinstance(name, str) for name in names):
        raise UserError(f"{path}: `names` must list the classes, numbered from 0. Correct it.")
    return tuple(names)


def has_keypoints(path: Path) -> bool:
    return "kpt_shape" in _fields(path)


def declared_pictures(path: Path, note: Callable[[str], None]) -> dict[Path, Split]:
    """Those that a data.yaml's `train`, `val` and `test` lead to."""
    fields = _fields(path)
    bases = [path.parent / str(fields.get("path", "")), path.parent]
    pictures: dict[Path, Split] = {}
    for split in _SPLITS:
        entries = fields.get(split) or []
        for entry in map(str, entries if isinstance(entries, list) else [entries]):
            # Roboflow writes `../train/images` for a folder beside the file.
            places = (base / name for base in bases for name in (entry.removeprefix("../"), entry))
            place = next((each.resolve() for each in places if each.exists()), None)
            if place is None:
                note(f"{path}: its {split} pictures are absent from {entry}")
            elif place.is_dir():
                pictures = dict.fromkeys(files_under(place, IMAGE_SUFFIXES), split) | pictures
            else:
                for where, line in text.read_lines(place):
                    if (picture := place.parent / line.replace("\\", "/")).is_file():
                        pictures.setdefault(picture, split)
                    else:
                        note(f"{where}: the picture {line} is absent")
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
