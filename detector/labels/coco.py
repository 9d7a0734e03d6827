"""Reads and writes COCO labels, which are one JSON file for all pictures."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import msgspec

from detector.boxes import EVERY_CLASS
from detector.errors import UserError
from detector.labels import text
from detector.labels.builder import IGNORED_REGION, DatasetBuilder, Shape, rotated_box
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


class _ReadCategory(_Category):
    supercategory: Any = None


class _ReadAnnotation(_Annotation):
    """An annotation with the fields that other tools add. Those that are raw are never decoded."""

    ignore: Any = None
    score: Any = None
    attributes: Any = None
    segmentation: msgspec.Raw = msgspec.Raw()
    keypoints: msgspec.Raw = msgspec.Raw()


class _ReadDocument(msgspec.Struct):
    images: list[_Image]
    categories: list[_ReadCategory]
    annotations: list[_ReadAnnotation]


def read(builder: DatasetBuilder, files: Sequence[Path]) -> None:
    for file in files:
        with builder.noting_errors():
            _read_file(builder, file)


def _read_file(builder: DatasetBuilder, file: Path) -> None:
    document = text.read_json(file, _ReadDocument)
    names = _names_by_id(((each.id, each.name) for each in document.categories), "category", file)
    _names_by_id(((each.id, each.file_name) for each in document.images), "image", file)
    for category in document.categories:
        if _only_groups_the_others(category, document):
            builder.note_unused([f"supercategory {category.name}"])
        else:
            builder.declare([category.name])
    by_image = defaultdict(list)
    for number, annotation in enumerate(document.annotations, start=1):
        by_image[str(annotation.image_id)].append((f"{file}, annotation {number}", annotation))
    for image in document.images:
        rows = by_image.pop(str(image.id), [])
        if picture := builder.picture_for(image.file_name, file, f"{file}, image {image.id}"):
            with builder.noting_errors():
                shapes = builder.shapes_of(rows, partial(_shape, builder, names))
                size = (image.width or 0, image.height or 0)
                builder.add(picture, shapes, size, split=split_named([file.stem]))
    for image_id, rows in by_image.items():
        builder.note(
            f"{rows[0][0]}: left out {len(rows)} box(es) of image "
            f"{image_id}, which the file does not list"
        )


def _names_by_id(entries: Iterable[tuple[int | str, str]], kind: str, file: Path) -> dict[str, str]:
    """Returns each id's name, and refuses an id with two, as its boxes could be for either."""
    names: dict[str, str] = {}
    for entry_id, name in entries:
        if (first := names.setdefault(str(entry_id), name)) != name:
            raise UserError(
                f"{file}: {kind} {entry_id} is both {first} and {name}. Give each its own id."
            )
    return names


def _only_groups_the_others(category: _ReadCategory, document: _ReadDocument) -> bool:
    """Returns whether a category is only the others' supercategory, as Roboflow's project is."""
    others = (other for other in document.categories if other is not category)

    def is_member(other: _ReadCategory) -> bool:
        return text.tidy(str(other.supercategory)) == text.tidy(category.name)

    return (
        len(document.categories) > 1
        and not is_member(category)
        and all(map(is_member, others))
        and all(str(each.category_id) != str(category.id) for each in document.annotations)
    )


def write(path: Path, images: dict[str, LabelledImage], classes: Sequence[str]) -> None:
    """Writes one COCO file. `images` is keyed by the file name to give each picture."""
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


def _shape(
    builder: DatasetBuilder, names: dict[str, str], annotation: _ReadAnnotation, place: str
) -> Shape:
    if str(annotation.category_id) not in names:
        raise UserError(f"{place}: category {annotation.category_id} is not listed. Correct it.")
    box = text.numbers(annotation.bbox or [], place, _EXPECTED)
    if len(box) != 4 or min(box[2:]) < 0:
        raise text.bad_row(place, box, _EXPECTED)
    x, y, width, height = box
    name = names[str(annotation.category_id)]
    corners = [x, y, x + width, y + height]
    attributes = dict(annotation.attributes) if isinstance(annotation.attributes, dict) else {}
    if rotation := attributes.pop("rotation", 0):  # CVAT gives the box as it was before turning
        corners = rotated_box(corners, *text.numbers([str(rotation)], place, "a rotation"))
    if annotation.score is not None:
        builder.note_prediction(place)
    outlines = {"segmentation": annotation.segmentation, "keypoints": annotation.keypoints}
    builder.note_unused(field for field, raw in outlines.items() if len(raw) > len("null"))
    builder.note_unused(text.fields_set(attributes))
    return Shape(place, name, corners, bool(annotation.iscrowd) or text.is_set(annotation.ignore))
