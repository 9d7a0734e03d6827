"""YOLO: one text file a picture, with rows of `class cx cy w h` as shares of its size."""

from collections.abc import Sequence
from pathlib import Path

import yaml

from detector.errors import UserError
from detector.images import files_under, upright_size
from detector.labels import reading
from detector.labels.dataset import Dataset, LabelledImage, flight_from_name

_EXPECTED = "a class number, then centre x, centre y, width and height between 0 and 1"
_LEVELS_UP = 2  # data.yaml sits this far above `images/train`


def read(root: Path, label_files: Sequence[Path]) -> Dataset:
    problems: list[str] = []
    classes = _class_names(root)
    images = []
    for picture, label_file in reading.pair_with_pictures(root, label_files, problems):
        size = upright_size(picture)
        rows = [
            _parse(line, place, size, len(classes))
            for place, line in reading.read_lines(label_file)
        ]
        labels = reading.labels_within(rows, size, label_file, problems)
        flight = flight_from_name(picture.relative_to(root))
        images.append(LabelledImage(picture, size, labels, flight))
    return Dataset(root, "yolo", classes, tuple(images), tuple(problems))


def _parse(line: str, place: str, size: tuple[int, int], class_count: int) -> reading.Row:
    fields = line.split()
    class_id, *shape = reading.numbers(fields, place, _EXPECTED)
    if len(shape) != 4 or max(shape) > 1.5:  # tools let boxes overhang; pixels are far larger
        raise reading.bad_row(place, fields, _EXPECTED)
    if class_id not in range(class_count):
        raise reading.bad_row(place, fields, f"a class number from 0 to {class_count - 1}")
    x, y, width, height = (share * side for share, side in zip(shape, size * 2, strict=True))
    return (x - width / 2, y - height / 2, x + width / 2, y + height / 2), int(class_id)


def _class_names(root: Path) -> tuple[str, ...]:
    inside = files_under(root, {".txt", ".names", ".yaml", ".yml"})
    above = [
        path
        for folder in root.resolve().parents[:_LEVELS_UP]
        for path in (folder / "data.yaml", folder / "classes.txt")
        if path.is_file()
    ]
    for path in [*sorted(inside, key=lambda path: len(path.parts)), *above]:
        if names := _names_in(path):
            return names
    raise UserError(
        f"{root} holds YOLO labels but no class names. Add a classes.txt with one name a line."
    )


def _names_in(path: Path) -> tuple[str, ...]:
    if path.name.lower() == "classes.txt" or path.suffix.lower() == ".names":
        return tuple(line for _, line in reading.read_lines(path))
    if path.suffix.lower() == ".txt":
        return ()
    try:
        # The base loader keeps every value as text, so a class called `no` stays a name.
        document = yaml.load(reading.read_text(path), yaml.BaseLoader)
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
