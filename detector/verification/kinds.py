"""Lists what the verifier can tell apart. A kind is a finer name within a detector's class."""

from collections.abc import Iterable
from typing import NamedTuple

from detector.labels.synonyms import usual_name


class Kind(NamedTuple):
    name: str
    class_name: str
    family: str
    """Classes that are easily confused, so that doubt between them is no doubt of the object."""
    least_m: float
    most_m: float
    """The shortest and longest that the longer side of its box can be, from any direction."""


KINDS = (
    Kind("nothing", "", "", 0, float("inf")),
    Kind("person", "person", "person", 0.25, 2.5),
    Kind("car", "car", "vehicle", 1.8, 7),
    Kind("van", "car", "vehicle", 2, 9),
    Kind("truck", "truck", "vehicle", 2.2, 22),
    Kind("bus", "bus", "vehicle", 2.8, 22),
    Kind("bicycle", "bike", "bike", 0.7, 2.6),
    Kind("motorbike", "bike", "bike", 0.7, 3),
    Kind("tricycle", "bike", "bike", 1, 4.5),
)
"""In the order of the network's outputs."""
KIND_NAMES = tuple(kind.name for kind in KINDS)
FAMILY_OF_CLASS = {kind.class_name: kind.family for kind in KINDS if kind.class_name}
CLASS_NAMES = tuple(FAMILY_OF_CLASS)
NOTHING = 0


def families_of(classes: Iterable[str]) -> list[str]:
    """Returns each class's family. A class that the verifier does not know is a family alone."""
    return [FAMILY_OF_CLASS.get(name, name) for name in map(usual_name, classes)]
