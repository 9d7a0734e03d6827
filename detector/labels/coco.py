"""COCO: one JSON file for all pictures."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec

from detector.boxes import EVERY_CLASS
from detector.errors import UserError
from detector.labels import text
from detector.labels.builder import IGNORED_REGION, DatasetBuilder, Shape
from detector.labels.dataset import LabelledImage
from detector.labels.pictures import split_named

_EXPECTED = "a bbox of x, y, width and height"


class _Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: int | float | None = None
    height: int | float | None = None


class _Category(msgspec.Struct):
    id: int | str
    name: Annotated[str, msgspec.Meta(pattern=r"\S")]


class _Annotation(msgspec.Struct):
    image_id: int | str
    category_id: int | str
    id: int | str | None = None
    bbox: list[float] | None = None
    area: float | None = None
    iscrowd: int | bool = 0


class _Document(msgspec.Struct):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def read(builder: DatasetBuilder, files: Sequence[Path]) -> None:
    for file in files:
        with builder.noting_errors():
            document = text.read_json(file, _Document)
            names = {str(category.id): category.name for category in document.categories}
            builder.declare(names.values())
            by_image = defaultdict(list)
            for number, annotation in enumerate(document.annotations, start=1):
                by_image[str(annotation.image_id)].append(
                    (f"{file}, annotation {number}", annotation)
                )
            for image in document.images:
                rows = by_image.pop(str(image.id), [])
                if picture := builder.picture_for(
                    image.file_name, file, f"{file}, image {image.id}"
                ):
                    with builder.noting_errors():
                        shapes = builder.shapes_of(rows, partial(_shape, names))
                        builder.add(
                            picture,
                            shapes,
                            (image.width or 0, image.height or 0),
                            split=split_named([file.stem]),
                        )
            for image_id, rows in by_image.items():
                builder.note(
                    f"{rows[0][0]}: left out {len(rows)} box(es) of image "
                    f"{image_id}, which the file does not list"
                )


def write(path: Path, images: dict[str, LabelledImage], classes: Sequence[str]) -> None:
    """`images` is keyed by the file name to write."""
    document = _Document([], [_Category(i, name) for i, name in enumerate(classes, start=1)], [])
    for image_id, (name, image) in enumerate(images.items(), start=1):
        document.images.append(_Image(image_id, name, *image.size))
        for crowd, labels in enumerate((image.labels, image.ignored)):
            for box, class_id in zip(labels.xyxy.tolist(), labels.class_ids.tolist(), strict=True):
                category = len(classes) + 1 if class_id == EVERY_CLASS else class_id + 1
                if category > len(document.categories):
                    document.categories.append(_Category(category, IGNORED_REGION))
                xywh = [round(v, 2) for v in (*box[:2], box[2] - box[0], box[3] - box[1])]
                number, area = len(document.annotations) + 1, round(xywh[2] * xywh[3], 2)
                document.annotations.append(
                    _Annotation(image_id, category, number, xywh, area, crowd)
                )
    path.write_bytes(msgspec.json.encode(document))


def _shape(names: dict[str, str], annotation: _Annotation, place: str) -> Shape:
    if str(annotation.category_id) not in names:
        raise UserError(f"{place}: category {annotation.category_id} is not listed. Correct it.")
    box = text.numbers(annotation.bbox or [], place, _EXPECTED)
    if len(box) != 4 or min(box[2:]) < 0:
        raise text.bad_row(place, box, _EXPECTED)
    x, y, width, height = box
    name = names[str(annotation.category_id)]
    return Shape(place, name, (x, y, x + width, y + height), bool(annotation.iscrowd))
