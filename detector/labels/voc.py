"""PASCAL VOC: one XML file a picture."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from detector.boxes import EVERY_CLASS
from detector.errors import UserError
from detector.images import upright_size
from detector.labels import reading
from detector.labels.dataset import Dataset, LabelledImage, flight_from_name

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_IGNORED_REGION = "dontcare"


def read(root: Path, label_files: Sequence[Path]) -> Dataset:
    problems: list[str] = []
    classes: list[str] = []
    images = []
    for picture, label_file in reading.pair_with_pictures(root, label_files, problems):
        annotation = _parse(label_file)
        size = upright_size(picture)
        _check_size(annotation, size, label_file)
        rows = [
            _row(element, f"{label_file}, object {number}", classes)
            for number, element in enumerate(annotation.findall("object"), start=1)
        ]
        boxes = reading.labels_within(rows, size, label_file, problems)
        ignored = boxes.class_ids == EVERY_CLASS
        flight = flight_from_name(picture.relative_to(root))
        images.append(LabelledImage(picture, size, boxes[~ignored], flight, boxes[ignored]))
    return Dataset(root, "voc", tuple(classes), tuple(images), tuple(problems))


def _parse(path: Path) -> ElementTree.Element:
    try:
        annotation = ElementTree.fromstring(reading.read_bytes(path).lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UserError(f"{path} is not readable XML ({error}). Export it again.") from None
    if annotation.tag != "annotation":
        raise UserError(f"{path} is not a VOC file: it should start with <annotation>.")
    return annotation


def _check_size(annotation: ElementTree.Element, size: tuple[int, int], path: Path) -> None:
    fields = [annotation.findtext(f"size/{side}") or "0" for side in ("width", "height")]
    width, height = reading.numbers(fields, str(path), "a width and a height")
    if width and height and (width, height) != size:
        raise UserError(
            f"{path} describes a {width:g}x{height:g} picture, but its picture is "
            f"{size[0]}x{size[1]}. Use the picture that was labelled."
        )


def _row(element: ElementTree.Element, place: str, classes: list[str]) -> reading.Row:
    name = element.findtext("name", "").strip()
    if not name:
        raise UserError(f"{place} has no class name. Add one.")
    fields = [element.findtext(f"bndbox/{corner}", "") for corner in _CORNERS]
    box = reading.numbers(fields, place, "numbers in " + ", ".join(_CORNERS))
    if name.casefold() == _IGNORED_REGION:
        return box, EVERY_CLASS
    if name not in classes:
        classes.append(name)
    return box, classes.index(name)
