"""Reads CVAT's export for images, which is one XML file for all pictures."""

import math
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from detector.errors import UserError
from detector.labels import text
from detector.labels.builder import DatasetBuilder, Shape, rotated_box
from detector.labels.pictures import split_named


def read(builder: DatasetBuilder, files: Sequence[Path]) -> None:
    for file in files:
        with builder.noting_errors():
            document = text.read_xml(file)
            if document.find("track") is not None:
                raise UserError(f"{file}: holds tracks. Export it as 'CVAT for images' instead.")
            builder.declare(n.text for n in document.findall("meta//label/name") if n.text)
            for image in document.findall("image"):
                with builder.noting_errors():
                    _read_image(builder, image, file)


def _read_image(builder: DatasetBuilder, image: Element, file: Path) -> None:
    where = f"{file}, image {image.get('id')}"
    name, subset = image.get("name", ""), image.get("subset", "")
    # A project's export keeps each subset's pictures in a folder, and their names may repeat.
    if picture := builder.picture_for(f"{subset}/{name}" if subset else name, file, where):
        shapes = []
        for number, element in enumerate(image, start=1):
            place = f"{where}, shape {number}"
            with builder.noting_errors():
                if points := _points(element, place):
                    if not element.get("label", "").strip():
                        raise UserError(f"{place}: no class name. Add one.")
                    shapes.append(Shape(place, element.attrib["label"], points))
                    builder.note_unused(_unused_fields(element))
                else:
                    builder.note(f"{place}: left out a {element.tag}, which outlines no object")
        sides = [image.get("width", "0"), image.get("height", "0")]
        size = text.numbers(sides, where, "a width and a height")
        builder.add(picture, shapes, size, split=split_named([subset]))


def _unused_fields(shape: Element) -> set[str]:
    fields = {name: shape.get(name) for name in ("occluded", "group_id")}
    fields |= {each.get("name", "attribute"): each.text for each in shape.findall("attribute")}
    return text.fields_set(fields)


def _points(element: Element, place: str) -> list[float]:
    def values(*names: str) -> list[float]:
        fields = [element.get(name, "") for name in names]
        return text.numbers(fields, place, "numbers in " + ", ".join(names))

    angle_deg = values("rotation")[0] if "rotation" in element.attrib else 0
    match element.tag:
        case "polygon":
            fields = element.get("points", "").replace(";", ",").split(",")
            if len(fields) % 2:
                raise text.bad_row(place, fields, "points as x,y;x,y")
            return text.numbers(fields, place, "points as x,y;x,y")
        case "mask":
            left, top, width, height = values("left", "top", "width", "height")
            return [left, top, left + width, top + height]
        case "box":
            return rotated_box(values("xtl", "ytl", "xbr", "ybr"), angle_deg)
        case "ellipse":
            x, y, a, b = values("cx", "cy", "rx", "ry")
            cos, sin = math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))
            across, down = math.hypot(a * cos, b * sin), math.hypot(a * sin, b * cos)
            return [x - across, y - down, x + across, y + down]
        case _:
            return []
