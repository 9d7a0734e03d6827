"""Holds the pictures that a run learns from and is scored on. They are saved so that it can
resume."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from app.flight.store.labels import Box
from detector.atomic import write_atomically
from detector.boxes import Labels
from detector.labels.dataset import LabelledImage, Split


@dataclass
class TrainingSet:
    """Class ids past the end of `classes` stand for `self_distillation.EXTRA_CLASSES`."""

    classes: tuple[str, ...]
    new: list[LabelledImage] = field(default_factory=list)
    reduced: list[LabelledImage] = field(default_factory=list)
    """Smaller copies of those whose objects are large."""
    replayed: list[LabelledImage] = field(default_factory=list)
    """Pictures that the model's ancestors were retrained on."""
    rehearsed: list[LabelledImage] = field(default_factory=list)
    """Simulated scenes, which keep the old classes from being forgotten."""
    held_out: list[LabelledImage] = field(default_factory=list)
    corrected: set[str] = field(default_factory=set)
    """The classes that a person labelled, dismissed or ruled out in what is learnt from."""
    credits: list[str] = field(default_factory=list)
    measure: str = "ap"
    judging_s: float = 0
    """How long the gate will take over the held-out pictures."""
    minutes: float | None = None
    """The longest that learning may take."""
    crops: int | None = None
    steps: int | None = None
    """Learning ends after `steps` if that is set, and otherwise after `crops`."""
    seed: int = 0

    def steps_at(self, batch_size: int) -> int | None:
        return self.steps or (self.crops and math.ceil(self.crops / batch_size))

    def save(self, path: Path) -> None:
        pictures = {name: list(map(_Stored.of, getattr(self, name))) for name in _PARTS}
        facts = {name: value for name, value in vars(self).items() if name not in _PARTS}
        write_atomically(path, msgspec.json.encode([facts, pictures]))

    @classmethod
    def load(cls, path: Path) -> "TrainingSet":
        facts, pictures = msgspec.json.decode(
            path.read_bytes(), type=tuple[dict, dict[str, list[_Stored]]]
        )
        facts |= {name: [each.image() for each in stored] for name, stored in pictures.items()}
        facts.update(classes=tuple(facts["classes"]), corrected=set(facts["corrected"]))
        return cls(**facts)


_PARTS = ("new", "reduced", "replayed", "rehearsed", "held_out")


class _Stored(msgspec.Struct):
    path: str
    size: tuple[int, int]
    flight: str
    subsets: tuple[str, ...]
    split: Split
    labels: list[tuple[Box, int]]
    ignored: list[tuple[Box, int]]

    @classmethod
    def of(cls, image: LabelledImage) -> "_Stored":
        labels, ignored = (
            list(zip(each.xyxy.tolist(), each.class_ids.tolist(), strict=True))
            for each in (image.labels, image.ignored)
        )
        path = str(image.path.absolute())
        return cls(path, image.size, image.flight, image.subsets, image.split, labels, ignored)

    def image(self) -> LabelledImage:
        labels, ignored = Labels.of(self.labels), Labels.of(self.ignored)
        return LabelledImage(
            Path(self.path), self.size, labels, self.flight, ignored, self.subsets, self.split
        )
