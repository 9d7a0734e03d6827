"""PASCAL VOC: one XML file a picture."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from detector.errors import UserError
from detector.labels import text
from detector.labels.builder import DatasetBuilder, Shape

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read(builder: DatasetBuilder, files: Sequence[Path]) -> None:
    for file in files:
        with builder.noting_errors():
            annotation = text.read_xml(file)
            # The name inside goes stale when files are renamed, so the file's own wins.
            inside = (annotation.findtext("filename") or "").strip()
            stale = Path(inside).stem != file.stem and builder.pictures.find(file.stem, file)
            name = file.stem if stale or not inside else inside
            if picture := builder.picture_for(name, file):
                shapes = []
                for number, element in enumerate(annotation.findall("object"), start=1):
                    with builder.noting_errors():
                        shapes.append(_shape(element, f"{file}, object {number}"))
                sides = [annotation.findtext(f"size/{side}") or "0" for side in ("width", "height")]
                builder.add(picture, shapes, text.numbers(sides, str(file), "a width and a height"))


def write(
    path: Path, picture: str, size: tuple[int, int], boxes: Iterable[tuple[str, Sequence[float]]]
) -> None:
    annotation = Element("annotation")
    SubElement(annotation, "filename").text = picture
    sides = SubElement(annotation, "size")
    for tag, value in zip(("width", "height", "depth"), (*size, 3), strict=True):
        SubElement(sides, tag).text = str(value)
    for name, box in boxes:
        element = SubElement(annotation, "object")
        SubElement(element, "name").text = name
        SubElement(element, "difficult").text = "0"
        corners = SubElement(element, "bndbox")
        for corner, position in zip(_CORNERS, box, strict=True):
            SubElement(corners, corner).text = f"{round(position, 2):.8g}"
    indent(annotation)
    ElementTree(annotation).write(path, "utf-8")


def _shape(element: Element, place: str) -> Shape:
    name = element.findtext("name", "").strip()
    if not name:
        raise UserError(f"{place}: no class name. Add one.")
    fields = [element.findtext(f"bndbox/{corner}", "") for corner in _CORNERS]
    return Shape(place, name, text.numbers(fields, place, "numbers in " + ", ".join(_CORNERS)))
