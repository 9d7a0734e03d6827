"""Reads the photographs of real vehicles that may be used commercially: KIT and a lake shore.

KIT has three scenes. Its labels leave out trams, vehicles that the picture's edge cuts, and a few
that are half hidden. The regions that are ignored for that reason are model-labelled. It has one
bus and no lorry.
"""

from dataclasses import replace
from pathlib import Path

from detector.boxes import EVERY_CLASS, Labels
from detector.labels import voc
from detector.labels.class_rules import ClassRules, apply_rules
from detector.labels.dataset import LabelledImage
from detector.labels.formats import read_dataset

CLASSES = ("car", "truck", "bus")
KIT_EDGE_PX = 20
"""This near the edge of a KIT picture, a vehicle may have no label."""
_RULES = ClassRules({"minibus": "car"}, dropped=frozenset({"cyclist"}))
# Each scene has a picture size of its own.
_AVENUE, _STREET, _JUNCTION = (1764, 430), (1284, 377), (684, 547)
_UNLABELLED = {
    _AVENUE: [(195, 0, 250, 70), (1455, 345, 1510, 380)],
    _STREET: [
        (200, 0, 265, 125),
        (200, 125, 265, 250),
        (200, 250, 265, 377),
        (1140, 15, 1180, 105),
        (0, 150, 45, 195),
    ],
    _JUNCTION: [
        (75, 10, 115, 60),
        (0, 0, 684, 12),
        (0, 529, 684, 547),
        (0, 0, 12, 547),
        (672, 0, 684, 547),
    ],
}


def read_kit(folder: Path) -> tuple[list[LabelledImage], list[LabelledImage]]:
    """Returns the pictures of two scenes to learn from, and those of the third, to hold out."""
    images = [_with_ignored(i) for i in apply_rules(read_dataset(folder), _RULES, CLASSES).images]
    training = [image for image in images if image.size != _JUNCTION]
    return training, [image for image in images if image.size == _JUNCTION]


def write_labels(path: Path, image: LabelledImage) -> None:
    """Writes an image's labels beside the picture at `path`."""
    voc.write(path.with_suffix(".xml"), path.name, image, CLASSES)


def cutout_name(image: LabelledImage, index: int) -> str:
    return f"{image.path.stem}-{index}"


def _with_ignored(image: LabelledImage) -> LabelledImage:
    regions = [(box, EVERY_CLASS) for box in _UNLABELLED[image.size]]
    return replace(image, ignored=Labels.of(regions))
