"""Groups classes and kinds as a traffic count does."""

from collections.abc import Iterable, Sequence
from functools import cache

from detector.labels.synonyms import usual_name
from detector.verification.kinds import KINDS

STUDY_CLASSES = ("car", "van", "truck", "bus", "motorbike", "tricycle", "bicycle", "bike", "person")
"""The usual order of a count sheet's columns. A "bike" is one whose kind is not known."""
_CLASS_OF_KIND = {each.name: each.class_name for each in KINDS if each.class_name}


def in_order(names: Iterable[str]) -> list[str]:
    """Returns the distinct names in the usual order, with any others after those."""
    names = set(names)
    return [name for name in STUDY_CLASSES if name in names] + sorted(names - {*STUDY_CLASSES})


@cache
def is_vehicle(name: str) -> bool:
    return usual_name(name) != "person"


def is_motor_vehicle(name: str) -> bool:
    return is_vehicle(name) and usual_name(name) != "bike"


def is_heavy(name: str) -> bool:
    return usual_name(name) in ("truck", "bus")


def class_and_kind(name: str, classes: Sequence[str]) -> tuple[str, str]:
    """Returns what a study's class is among a model's classes: a van is a car of the kind van."""
    if name in classes or name not in _CLASS_OF_KIND:
        return name, ""
    parent = _CLASS_OF_KIND[name]
    class_name = next((each for each in classes if usual_name(each) == parent), parent)
    return class_name, "" if name == parent else name
