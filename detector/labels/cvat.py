"""CVAT for images: one XML file for all pictures."""

import math
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from detector.errors import UserError
from detector.labels import text
from detector.labels.builder import DatasetBuilder, Shape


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
    if picture := builder.picture_for(image.get("name", ""), file, where):
        shapes = []
        for number, element in enumerate(image, start=1):
            place = f"{where}, shape {number}"
            with builder.noting_errors():
                if points := _points(element, place):
                    if not element.get("label", "").strip():
                        raise UserError(f"{place}: no class name. Add one.")
                    shapes.append(Shape(place, element.attrib["label"], points))
                else:
                    builder.note(f"{place}: left out a {element.tag}, which outlines no object")
        sides = [image.get("width", "0"), image.get("height", "0")]
        builder.add(picture, shapes, text.numbers(sides, where, "a width and a height"))


def _points(element: Element, place: str) -> list[float]:
    def values(*names: str) -> list[float]:
        fields = [element.get(name, "") for name in names]
        return text.numbers(fields, place, "numbers in " + ", ".join(names))

    angle = math.radians(values("rotation")[0] if "rotation" in element.attrib else 0)
    cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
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
            left, top, right, bottom = values("xtl", "ytl", "xbr", "ybr")
            x, y, a, b = (
                (left + right) / 2,
                (top + bottom) / 2,
                (right - left) / 2,
                (bottom - top) / 2,
            )
            across, down = a * cos + b * sin, a * sin + b * cos
        case "ellipse":
            x, y, a, b = values("cx", "cy", "rx", "ry")
            across, down = math.hypot(a * cos, b * sin), math.hypot(a * sin, b * cos)
        case _:
            return []
    return [x - across, y - down, x + across, y + down]
