"""Reads VEDAI labels: four corners for each object, in a text file for each picture or one for all.

Each scene has a colour picture `N_co.png` and an infrared one `N_ir.png`.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from detector.images import size_and_orientation
from detector.labels import text
from detector.labels.builder import DatasetBuilder, Shape
from detector.labels.pictures import PictureIndex

_NAMES = {
    1: "car", 2: "truck", 4: "tractor", 5: "camping car", 7: "motorcycle", 8: "bus",
    9: "van", 10: "other", 11: "pickup", 23: "boat", 31: "plane",
}  # fmt: skip
_COMBINED = re.compile(r"annotation(512|1024)", re.IGNORECASE)


def is_combined(file: Path) -> bool:
    """Returns whether this is the file that holds the labels of all pictures."""
    return bool(_COMBINED.fullmatch(file.stem))


def picture_names(scene: str, file: Path, pictures: PictureIndex) -> list[str]:
    """Returns the stems of those of a scene's colour and infrared pictures that are present."""
    return [name for name in (f"{scene}_co", f"{scene}_ir") if pictures.find(name, file)]


def read(builder: DatasetBuilder, files: Sequence[Path]) -> None:
    builder.declare(_NAMES.values())
    builder.note_unused(["orientation", "truncation", "occlusion"])
    box_counts: dict[str, int] = {}
    for file in sorted(files, key=is_combined):
        with builder.noting_errors():
            combined = _COMBINED.fullmatch(file.stem)
            scenes: dict[str, list[Shape]] = {} if combined else {file.stem: []}
            for place, line in text.read_lines(file):
                with builder.noting_errors():
                    scene, shape = _parse(line.split(), place, bool(combined))
                    scenes.setdefault(scene or file.stem, []).append(shape)
            for scene, shapes in scenes.items():
                if not combined or scene not in box_counts:
                    box_counts[scene] = len(shapes)
                    with builder.noting_errors():
                        _add_scene(
                            builder, scene, shapes, file, int(combined[1]) if combined else 0
                        )
                elif len(shapes) != box_counts[scene]:  # otherwise they are the same boxes again
                    builder.note(
                        f"{shapes[0].place}: left out {len(shapes)} box(es) of scene {scene}, "
                        f"as another file already gives it {box_counts[scene]}"
                    )


def _add_scene(
    builder: DatasetBuilder, scene: str, shapes: Sequence[Shape], file: Path, stated_width: int
) -> None:
    """Adds a scene's pictures. `stated_width` is 0 unless the labels come from a combined file."""
    place = shapes[0].place if stated_width else str(file)
    for name in picture_names(scene, file, builder.pictures) or [f"{scene}_co"]:
        if picture := builder.picture_for(name, file, place):
            (width, _), _ = size_and_orientation(picture)
            scale = width / stated_width if stated_width else 1
            fitted = [Shape(s.place, s.name, [scale * v for v in s.points]) for s in shapes]
            builder.add(picture, fitted, flight=scene)


def _parse(fields: list[str], place: str, combined: bool) -> tuple[str, Shape]:
    expected = (
        "image cx cy angle x1..x4 y1..y4 class flag flag"
        if combined
        else "cx cy angle class flag flag x1..x4 y1..y4"
    )
    values = text.numbers(fields, place, expected)
    if len(values) != 14 + combined:
        raise text.bad_row(place, fields, expected)
    kind, corners = (values[12], values[4:12]) if combined else (values[3], values[6:])
    points = [value for pair in zip(corners[:4], corners[4:], strict=True) for value in pair]
    name = _NAMES.get(int(kind), f"class {kind:g}")
    return fields[0].zfill(8) if combined else "", Shape(place, name, points)
