"""A dataset in memory: where its pictures are and what is in them. Pixels stay on disk."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from detector.boxes import Labels


@dataclass(frozen=True)
class LabelledImage:
    path: Path
    size: tuple[int, int]
    """Upright width and height."""
    labels: Labels
    flight: str
    """Pictures that share this are too alike to sit on both sides of a split."""
    ignored: Labels = field(default_factory=Labels.of)
    """Regions that count neither for nor against a class (or `EVERY_CLASS`)."""


@dataclass(frozen=True)
class Dataset:
    root: Path
    format: str
    classes: tuple[str, ...]
    images: tuple[LabelledImage, ...]
    problems: tuple[str, ...] = ()
    """Everything that was left out, and why."""

    def box_counts(self) -> dict[str, int]:
        counts = dict.fromkeys(self.classes, 0)
        for image in self.images:
            for class_id in image.labels.class_ids:
                counts[self.classes[class_id]] += 1
        return counts


def flight_from_name(path: Path) -> str:
    """Frames cut from one video share a folder and a name, and differ in a closing number."""
    return str(path.with_name(re.sub(r"[0-9]+$", "", path.stem) + "#"))
