"""Maps a dataset's classes onto a model's. Names match in any letter case."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from detector.boxes import EVERY_CLASS, Labels
from detector.errors import UserError
from detector.labels.dataset import Dataset, LabelledImage

_DROPPED = -2


@dataclass(frozen=True)
class ClassRules:
    """Says which classes to rename, ignore or drop. Only the new names keep their letter case."""

    renames: Mapping[str, str] = field(default_factory=dict)
    ignored: frozenset[str] = frozenset()
    """The classes whose boxes become ignored regions."""
    dropped: frozenset[str] = frozenset()
    """The classes whose boxes become background."""
    unlabelled: frozenset[str] = frozenset()
    """The classes that may be in the pictures without a box, so that finding one is no mistake."""

    def name_for(self, name: str) -> str | None:
        """Returns a class's name under these rules, or None if it is ignored or dropped."""
        renamed = self.renames.get(name.casefold(), name)
        removed = {name.casefold(), renamed.casefold()} & (self.ignored | self.dropped)
        return None if removed else renamed

    def names_for(self, names: Iterable[str]) -> tuple[str, ...]:
        """Returns the distinct names that remain under these rules, in order."""
        kept: dict[str, str] = {}
        for name in filter(None, map(self.name_for, names)):
            kept.setdefault(name.casefold(), name)
        return tuple(kept.values())

    def after(self, aliases: Mapping[str, str]) -> "ClassRules":
        """Returns these rules with a model's aliases for its classes applied first."""
        chained = {old: self.renames.get(new.casefold(), new) for old, new in aliases.items()}
        return replace(
            self,
            renames={**chained, **self.renames},
            ignored=self.ignored | {k for k, v in aliases.items() if v.casefold() in self.ignored},
            dropped=self.dropped | {k for k, v in aliases.items() if v.casefold() in self.dropped},
        )


def class_index(classes: Sequence[str]) -> dict[str, int]:
    """Returns each class's id under its case-folded name."""
    return {name.casefold(): class_id for class_id, name in enumerate(classes)}


def spelt_as_in(classes: Sequence[str], name: str) -> str:
    """Returns the name in the letter case of the class that it matches, or else unchanged."""
    return next((each for each in classes if each.casefold() == name.casefold()), name)


def apply_rules(dataset: Dataset, rules: ClassRules, classes: Sequence[str]) -> Dataset:
    """Returns the dataset with the ids of `classes`. A class that it lacks counts as unlabelled."""
    index = class_index(classes)
    counts = dataset.box_counts()
    new_ids = []
    for name in dataset.classes:
        new_name = rules.name_for(name)
        if new_name is None:
            names = {name.casefold(), rules.renames.get(name.casefold(), name).casefold()}
            new_ids.append(EVERY_CLASS if names & rules.ignored else _DROPPED)
        elif new_name.casefold() in index or not counts[name]:
            new_ids.append(index.get(new_name.casefold(), _DROPPED))
        else:
            raise UserError(
                f"{dataset.root} has boxes of '{name}', which is not among the classes "
                f"({', '.join(classes)}).",
                command_hint="Use --map, --ignore or --drop to say what they are.",
            )
    # A dataset of empty pictures lists no class, yet says that none is there.
    vouched_for = (
        {*new_ids, *map(index.get, rules.dropped)} if dataset.classes else {*index.values()}
    )
    unlabelled = [
        i for name, i in index.items() if name in rules.unlabelled or i not in vouched_for
    ]
    table = np.array([*new_ids, EVERY_CLASS], np.int64)  # whose last entry is at EVERY_CLASS

    def relabel(image: LabelledImage) -> LabelledImage:
        boxes, regions = (Labels(x.xyxy, table[x.class_ids]) for x in (image.labels, image.ignored))
        everywhere = Labels.of([((0, 0, *image.size), class_id) for class_id in unlabelled])
        ignored = Labels.join(
            [
                regions[regions.class_ids != _DROPPED],
                boxes[boxes.class_ids == EVERY_CLASS],
                everywhere,
            ]
        )
        return replace(image, labels=boxes[boxes.class_ids >= 0], ignored=ignored)

    return replace(dataset, classes=tuple(classes), images=tuple(map(relabel, dataset.images)))
