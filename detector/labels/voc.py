"""Reads and writes PASCAL VOC labels, which are one XML file for each picture."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from detector.errors import UserError
from detector.labels import text
from detector.labels.builder import IGNORED_REGION, DatasetBuilder, Shape, rotated_box
from detector.labels.dataset import LabelledImage

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_CONFIDENCES = {"confidence", "score"}


def read(builder: DatasetBuilder, files: Sequence[Path]) -> None:
    for file in files:
        with builder.noting_errors():
            annotation = text.read_xml(file)
            if annotation.tag.lower() != "annotation" and annotation.find(".//object") is None:
                raise UserError(f"{file}: not a VOC annotation. Move it out of the dataset.")
            # The name inside goes stale when files are renamed, so the file's own wins.
            inside = (annotation.findtext("filename") or "").strip()
            stale = Path(inside).stem != file.stem and builder.pictures.find(file.stem, file)
            name = file.stem if stale or not inside else inside
            if picture := builder.picture_for(name, file):
                objects = [each for each in annotation.iter() if each.tag.lower() == "object"]
                entries = ((f"{file}, object {n}", each) for n, each in enumerate(objects, start=1))
                shapes = builder.shapes_of(entries, partial(_shape, builder))
                sides = [annotation.findtext(f"size/{side}") or "0" for side in ("width", "height")]
                builder.add(picture, shapes, text.numbers(sides, str(file), "a width and a height"))


def write(path: Path, picture: str, image: LabelledImage, classes: Sequence[str]) -> None:
    """Writes one picture's label file. `picture` is the file name to give the picture in it."""
    names = [classes[class_id] for class_id in image.labels.class_ids]
    names += [IGNORED_REGION] * len(image.ignored)
    boxes = [*image.labels.xyxy.tolist(), *image.ignored.xyxy.tolist()]
    annotation = Element("annotation")
    SubElement(annotation, "filename").text = picture
    sides = SubElement(annotation, "size")
    for tag, value in zip(("width", "height", "depth"), (*image.size, 3), strict=True):
        SubElement(sides, tag).text = str(value)
    for name, box in zip(names, boxes, strict=True):
        element = SubElement(annotation, "object")
        SubElement(element, "name").text = name
        SubElement(element, "difficult").text = "0"
        corners = SubElement(element, "bndbox")
        for corner, position in zip(_CORNERS, box, strict=True):
            SubElement(corners, corner).text = f"{round(position, 2):.8g}"
    indent(annotation)
    ElementTree(annotation).write(path, "utf-8")


def _shape(builder: DatasetBuilder, element: Element, place: str) -> Shape:
    name = element.findtext("name", "").strip()
    if not name:
        raise UserError(f"{place}: no class name. Add one.")
    fields = [element.findtext(f"bndbox/{corner}", "") for corner in _CORNERS]
    corners = text.numbers(fields, place, "numbers in " + ", ".join(_CORNERS))
    if len(element.findall("bndbox")) > 1:
        raise UserError(f"{place}: has more than one bndbox. Give each an object of its own.")
    if element.find("part") is not None:
        builder.note_once(place, "left out the boxes of an object's parts")

    others = {child.tag: child.text for child in element if child.tag != "name"}
    for attribute in element.findall("attributes/attribute"):  # as CVAT writes them
        others[attribute.findtext("name", "attribute")] = attribute.findtext("value")
    if text.is_set(rotation := others.pop("rotation", None)):
        corners = rotated_box(corners, *text.numbers([str(rotation)], place, "a rotation"))
    given = text.fields_set(others)
    if given & _CONFIDENCES:
        builder.note_prediction(place)
    builder.note_unused(given - _CONFIDENCES)
    return Shape(place, name, corners)
