"""Reads and writes YOLO labels, which are one text file for each picture.

A row holds a class number and then a box or a polygon, in fractions of the picture's size.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from detector.errors import UserError
from detector.labels import text
from detector.labels.builder import MAX_BOXES_A_PICTURE, DatasetBuilder, Shape
from detector.labels.dataset import LabelledImage
from detector.labels.yolo_description import MAX_CLASSES, describe, numbered_names
from detector.labels.yolo_rows import RowSurvey, are_coordinates

_EXPECTED = "a class number, then centre x, centre y, width and height (or a polygon) from 0 to 1"


def read(builder: DatasetBuilder, files: Sequence[Path], data_yaml: Path | None = None) -> None:
    description = describe(builder.root, data_yaml, builder.note)
    labelled = [(file, builder.picture_for(file.stem, file)) for file in files]
    survey, class_count = _survey([file for file, picture in labelled if picture])
    names = description.names or numbered_names(class_count)
    builder.declare(names)

    def parse(file: Path, line: str, place: str) -> Shape:
        fields = line.split()
        class_id, values = _class_and_values(fields, place)
        if class_id >= len(names):
            raise text.bad_row(place, fields, f"a class number from 0 to {len(names) - 1}")
        if not are_coordinates(values[:4]):
            raise text.bad_row(place, fields, _EXPECTED)
        if description.has_keypoints:
            builder.note_unused(["keypoints"] if values[4:] else [])
            return Shape(place, names[class_id], _points(values[:4], fields, place))
        coordinates, passed_over = survey.split(values, fields[-1], file, place)
        points = _points(coordinates, fields, place)
        if passed_over:
            builder.note_prediction(place, passed_over)
        return Shape(place, names[class_id], points)

    for file, picture in labelled:
        with builder.noting_errors():
            if picture:
                shapes = builder.shapes_of(text.read_lines(file), partial(parse, file))
                builder.add(picture, shapes, relative=True)


def write(path: Path, image: LabelledImage) -> None:
    shares = image.labels.xyxy.astype(float) / (image.size * 2)
    rows = np.hstack([(shares[:, :2] + shares[:, 2:]) / 2, shares[:, 2:] - shares[:, :2]])
    lines = (
        f"{class_id} {' '.join(f'{value:.7f}' for value in row)}\n"
        for class_id, row in zip(image.labels.class_ids, rows, strict=True)
    )
    path.write_bytes("".join(lines).encode())


def _survey(files: Sequence[Path]) -> tuple[RowSurvey, int]:
    """Makes a first pass over every row, and counts the classes. The second pass reports errors."""
    survey, class_count = RowSurvey(), 0
    for file in files:
        with suppress(UserError, OSError):
            for place, line in islice(text.read_lines(file), MAX_BOXES_A_PICTURE):
                with suppress(UserError):
                    class_id, values = _class_and_values(line.split(), place)
                    class_count = max(class_count, class_id + 1)
                    survey.add(values, file)
    return survey, class_count


def _class_and_values(fields: Sequence[str], place: str) -> tuple[int, list[float]]:
    class_id, *values = text.numbers(fields, place, _EXPECTED)
    if len(values) < 4 or not class_id.is_integer() or not 0 <= class_id < MAX_CLASSES:
        raise text.bad_row(place, fields, _EXPECTED)
    return int(class_id), values


def _points(coordinates: Sequence[float], fields: Sequence[str], place: str) -> Sequence[float]:
    is_box = len(coordinates) == 4
    if not are_coordinates(coordinates) or (is_box and min(coordinates[2:]) < 0):
        raise text.bad_row(place, fields, _EXPECTED)
    if not is_box:
        return coordinates
    x, y, width, height = coordinates
    return [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
