"""Gives each class one colour, for the window, clips and reports alike."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import cycle

from detector.labels.synonyms import usual_name

Rgb = tuple[int, int, int]

# Okabe and Ito's hues, bright on any ground, and moved apart for each kind of colour blindness.
_CLASS_COLOURS = ("f0e442", "7abcfa", "d97400", "cf889e", "1cff8d", "ff4bc3", "ff5b52", "918aff")
_COMMON_CLASSES = ("person", "car", "truck", "bus", "bike")  # which own the first colours
SERIES_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#55606c")
"""Their own hues, for the series of a chart on white paper."""


def class_rgb(class_id: int, classes: Sequence[str]) -> Rgb:
    """A common class has the same colour with every model."""
    red, green, blue = bytes.fromhex(_palette(tuple(classes))[class_id])
    return red, green, blue


@lru_cache
def _palette(classes: tuple[str, ...]) -> list[str]:
    """Other classes take the colours that no common class owns, and then those of absent ones."""
    names, owned = list(map(usual_name, classes)), len(_COMMON_CLASSES)
    unclaimed = dict(zip(_COMMON_CLASSES, _CLASS_COLOURS[:owned], strict=True))
    absent = [colour for name, colour in unclaimed.items() if name not in names]
    spare = cycle([*_CLASS_COLOURS[owned:], *absent])
    return [unclaimed.pop(name, "") or next(spare) for name in names]
