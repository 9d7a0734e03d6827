"""Splits the `maritime` tiles by the photograph that they were cut from.

Photographs that follow each other overlap, so they go to a side ten at a time. A boat that was
photographed for longer than that is still on both sides, from another angle.
"""

from dataclasses import replace
from pathlib import Path

from detector.labels.class_rules import ClassRules, apply_rules
from detector.labels.dataset import LabelledImage
from detector.labels.formats import read_dataset

_PHOTOGRAPHS_A_BLOCK = 10


def split_by_photograph(
    data: Path, class_name: str = "boat"
) -> tuple[list[LabelledImage], list[LabelledImage]]:
    """Returns the tiles to learn from and those to score on, with that class alone, as class 0."""
    dataset = read_dataset(data / "maritime")
    others = ClassRules(dropped=frozenset(dataset.classes) - {class_name})
    sides: tuple[list[LabelledImage], list[LabelledImage]] = [], []
    tiles = apply_rules(dataset, others, [class_name]).images
    for tile in sorted(tiles, key=lambda tile: tile.path.name):
        number = int(tile.path.name.split("_")[1])  # as in DJI_0262_JPG.rf.3878c367.jpg
        is_scored = number // _PHOTOGRAPHS_A_BLOCK % 2 == 0
        sides[is_scored].append(replace(tile, flight=f"DJI_{number:04}", split="train"))
    return sides
