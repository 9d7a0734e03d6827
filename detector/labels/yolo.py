"""YOLO: one text file a picture, with a class and then a box or polygon in shares of its size."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from detector.labels import text, yolo_description
from detector.labels.builder import DatasetBuilder, Shape
from detector.labels.dataset import LabelledImage

_EXPECTED = "a class number, then centre x, centre y, width and height (or a polygon) from 0 to 1"


def read(builder: DatasetBuilder, files: Sequence[Path], description: Path | None = None) -> None:
    description = description or yolo_description.find_description(builder.root)
    names = yolo_description.class_names(description) if description else ()
    field_count = 5 if description and yolo_description.has_keypoints(description) else None
    builder.declare(names)
    if not names:
        builder.note(f"{builder.root}: no classes.txt or data.yaml, so classes go by number")

    def parse(line: str, place: str) -> Shape:
        return _shape(line.split()[:field_count], place, names)

    for file in files:
        with builder.noting_errors():
            if picture := builder.picture_for(file.stem, file):
                builder.add(picture, builder.shapes_of(text.read_lines(file), parse), relative=True)


def write(path: Path, image: LabelledImage) -> None:
    shares = image.labels.xyxy.astype(float) / (image.size * 2)
    rows = np.hstack([(shares[:, :2] + shares[:, 2:]) / 2, shares[:, 2:] - shares[:, :2]])
    lines = (
        f"{class_id} {' '.join(f'{value:.7f}' for value in row)}\n"
        for class_id, row in zip(image.labels.class_ids, rows, strict=True)
    )
    path.write_bytes("".join(lines).encode())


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
