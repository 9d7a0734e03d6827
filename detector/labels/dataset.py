"""Defines a dataset in memory: where its pictures are and what is in them. Pixels stay on disk."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from detector.boxes import Labels

Split = Literal["train", "val", "test"]


@dataclass(frozen=True, slots=True)
class LabelledImage:
    path: Path
    size: tuple[int, int]
    """The upright width and height."""
    labels: Labels
    flight: str
    """Pictures that share this are too alike to sit on both sides of a split."""
    ignored: Labels = field(default_factory=Labels.of)
    """Regions that count neither for nor against a class (or `EVERY_CLASS`)."""
    subsets: tuple[str, ...] = ()
    """The user's tags, and near or far."""
    split: Split = "train"
    """The split that the dataset's own folders or lists put it in."""


@dataclass(frozen=True)
class Problem:
    """Something in a dataset's files that was left out or changed."""

    text: str
    """The message, which starts with the file and the line or entry."""
    serious: bool = False
    """Whether a label may be lost, so that training would learn its object as background."""
    command_hint: str = ""
    """Names the option that helps. The window does not show it."""


@dataclass(frozen=True)
class Dataset:
    root: Path
    format: str
    classes: tuple[str, ...]
    images: tuple[LabelledImage, ...]
    problems: tuple[Problem, ...] = ()
    """Everything that was left out or changed, and why."""
    unused: tuple[str, ...] = ()
    """The kinds of field in its files that have no bearing on a box, and were not read."""

    def box_counts(self) -> dict[str, int]:
        counts = dict.fromkeys(self.classes, 0)
        for image in self.images:
            for class_id in image.labels.class_ids:
                counts[self.classes[class_id]] += 1
        return counts
