"""YOLO: one text file a picture, with a class and then a box or polygon in shares of its size."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml

from detector.errors import UserError
from detector.images import files_under
from detector.labels import text
from detector.labels.builder import DatasetBuilder, Shape
from detector.labels.dataset import LabelledImage

_EXPECTED = "a class number, then centre x, centre y, width and height (or a polygon) from 0 to 1"
_LEVELS_UP = 2  # data.yaml sits this far above `labels/train`
_NAME_LISTS = {"classes.txt", "_darknet.labels"}


def read(builder: DatasetBuilder, files: Sequence[Path]) -> None:
    names = _class_names(builder.root)
    builder.declare(names)
    if not names:
        builder.note(f"{builder.root}: no classes.txt or data.yaml, so classes go by number")
    for file in files:
        with builder.noting_errors():
            if picture := builder.picture_for(file.stem, file):
                shapes = []
                for place, line in text.read_lines(file):
                    with builder.noting_errors():
                        shapes.append(_shape(line.split(), place, names))
                builder.add(picture, shapes, relative=True)


def write(path: Path, image: LabelledImage) -> None:
    shares = image.labels.xyxy.astype(float) / (image.size * 2)
    rows = np.hstack([(shares[:, :2] + shares[:, 2:]) / 2, shares[:, 2:] - shares[:, :2]])
    lines = (
        f"{class_id} {' '.join(f'{value:.7f}' for value in row)}\n"
        for class_id, row in zip(image.labels.class_ids, rows, strict=True)
    )
    path.write_text("".join(lines))


def write_description(path: Path, classes: Sequence[str], splits: Sequence[str]) -> None:
    description = {split: f"images/{split}" for split in splits} | {
        "names": dict(enumerate(classes))
    }
    path.write_text(yaml.safe_dump(description, allow_unicode=True, sort_keys=False), "utf-8")


def _shape(fields: list[str], place: str, names: Sequence[str]) -> Shape:
    class_id, *points = text.numbers(fields, place, _EXPECTED)
    # Tools let boxes overhang a little; pixels would be far larger.
    if len(points) < 4 or len(points) % 2 or max(points) > 1.5 or class_id % 1 or class_id < 0:
        raise text.bad_row(place, fields, _EXPECTED)
    if names and class_id >= len(names):
        raise text.bad_row(place, fields, f"a class number from 0 to {len(names) - 1}")
    if len(points) == 4:
        x, y, width, height = points
        if min(width, height) < 0:
            raise text.bad_row(place, fields, _EXPECTED)
        points = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    return Shape(place, names[int(class_id)] if names else str(int(class_id)), points)


def _class_names(root: Path) -> tuple[str, ...]:
    inside = files_under(root, {".txt", ".names", ".labels", ".yaml", ".yml"})
    above = [
        path
        for folder in root.resolve().parents[:_LEVELS_UP]
        for name in ("data.yaml", "classes.txt", "obj.names")
        if (path := folder / name).is_file()
    ]
    listed = (_names_in(path) for path in [*sorted(inside, key=lambda p: len(p.parts)), *above])
    first = next(filter(None, listed), ())
    for path in inside:
        if (other := _names_in(path)) and other[: len(first)] != first[: len(other)]:
            raise UserError(
                f"{path} lists other classes than the rest of {root}, so one number would mean "
                "two things. Give each folder as a dataset of its own."
            )
    return first


def _names_in(path: Path) -> tuple[str, ...]:
    if path.name.lower() in _NAME_LISTS or path.suffix.lower() == ".names":
        return tuple(line for _, line in text.read_lines(path))
    if path.suffix.lower() not in (".yaml", ".yml"):
        return ()
    try:
        # The base loader keeps every value as text, so a class called `no` stays a name.
        document = yaml.load(text.read_text(path), yaml.BaseLoader)
        names = document.get("names", ()) if isinstance(document, dict) else ()
        if isinstance(names, dict):
            names = [names[str(class_id)] for class_id in range(len(names))]
        if not isinstance(names, str) and all(isinstance(name, str) for name in names):
            return tuple(names)
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not readable YAML. Correct it:\n{error}") from None
    except KeyError:
        pass
    raise UserError(f"{path}: `names` must list the classes, numbered from 0. Correct it.")
