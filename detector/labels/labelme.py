"""Reads LabelMe labels, which are one JSON file for each picture."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from detector.errors import UserError
from detector.labels import text
from detector.labels.builder import DatasetBuilder, Shape

_OUTLINING_NOTHING = {"point", "points", "line", "linestrip"}


class _Shape(msgspec.Struct):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None
    group_id: Any = None
    score: Any = None
    flags: Any = None
    description: Any = None
    difficult: Any = None
    attributes: Any = None


class _Document(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    flags: Any = None
    image_path: str = ""
    image_width: float | None = None
    image_height: float | None = None


def read(builder: DatasetBuilder, files: Sequence[Path]) -> None:
    for file in files:
        with builder.noting_errors():
            document = text.read_json(file, _Document)
            named_alike = builder.pictures.find(file.stem, file) or not document.image_path
            if picture := builder.picture_for(
                file.stem if named_alike else document.image_path, file
            ):
                shapes = []
                for number, shape in enumerate(document.shapes, start=1):
                    place, kind = f"{file}, shape {number}", shape.shape_type or "polygon"
                    with builder.noting_errors():
                        if kind not in _OUTLINING_NOTHING:
                            shapes.append(_outline(shape, place))
                            _note_other_fields(builder, shape, place)
                        else:
                            builder.note(f"{place}: left out a {kind}, which outlines no object")
                builder.note_unused(text.fields_set(document.flags))
                builder.add(
                    picture, shapes, (document.image_width or 0, document.image_height or 0)
                )


def _note_other_fields(builder: DatasetBuilder, shape: _Shape, place: str) -> None:
    if shape.score is not None:
        builder.note_prediction(place)
    if shape.group_id is not None:
        builder.note_once(place, "passed over group_id, so each shape is an object of its own")
    fields = {"description": shape.description, "difficult": shape.difficult}
    for each in (fields, shape.flags, shape.attributes):
        builder.note_unused(text.fields_set(each))


def _outline(shape: _Shape, place: str) -> Shape:
    points = shape.points
    if len(points) < 2 or not shape.label.strip():
        raise UserError(f"{place}: needs a label and at least two points. Draw it again.")
    if shape.shape_type == "circle":
        (x, y), radius = points[0], math.dist(*points[:2])
        points = [(x - radius, y - radius), (x + radius, y + radius)]
    values = [value for point in points for value in point]
    return Shape(place, shape.label, text.numbers(values, place, "points in pixels"))
