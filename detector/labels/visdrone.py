"""Reads VisDrone-DET labels: a text file for each picture, with rows of `x,y,w,h,score,class`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from detector.labels import text
from detector.labels.builder import IGNORED_REGION, DatasetBuilder, Shape

_NAMES = (
    IGNORED_REGION, "pedestrian", "people", "bicycle", "car", "van",
    "truck", "tricycle", "awning-tricycle", "bus", "motor", IGNORED_REGION,
)  # fmt: skip
_EXPECTED = "x,y,w,h,score,class,truncation,occlusion with a class from 0 to 11"


def read(builder: DatasetBuilder, files: Sequence[Path]) -> None:
    builder.declare(_NAMES)
    for file in files:
        with builder.noting_errors():
            if picture := builder.picture_for(file.stem, file):
                shapes = builder.shapes_of(text.read_lines(file), partial(_shape, builder))
                builder.add(picture, shapes, flight=picture.stem.split("_")[0])


def _shape(builder: DatasetBuilder, line: str, place: str) -> Shape:
    fields = text.cells(line.rstrip(",; \t"), max(",;", key=line.count), place)
    values = text.numbers(fields, place, _EXPECTED)
    if not 6 <= len(values) <= 8 or values[5] not in range(len(_NAMES)) or min(values[2:4]) < 0:
        raise text.bad_row(place, fields, _EXPECTED)
    x, y, width, height, counts, kind = values[:6]
    if counts not in (0, 1):
        builder.note_prediction(place)
    levels = zip(("truncation", "occlusion"), values[6:], strict=False)
    builder.note_unused(field for field, level in levels if level > 0)
    name = _NAMES[int(kind)] if counts else IGNORED_REGION
    return Shape(place, name, (x, y, x + width, y + height))
