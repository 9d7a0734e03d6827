"""A flight's line and zone counts as a table: a row for each direction, a column for each class."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from app.flight.tallies import Category, categories_of
from app.tracking.markers import Marker


def classes_counted(counts: Mapping[Category, int], order: Sequence[str]) -> list[str]:
    found = {category.class_name for category in counts}
    return [name for name in order if name in found]


def marker_rows(marker: Marker, counts: Mapping[Category, int]) -> list[tuple[str, Counter[str]]]:
    """Its total under its name, then its directions, then the turns that begin at it."""
    total: Counter[str] = Counter()
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    own = [category for category in counts if category.name == marker.name]
    for category in sorted(
        {*own, *categories_of(marker)}, key=lambda each: (each.kind == "turn", each.direction)
    ):
        number = counts.get(category, 0)
        if category.is_main:
            total[category.class_name] += number
        if marker.is_line or not category.is_main:
            rows[category.direction][category.class_name] += number
    return [(marker.name, total), *rows.items()]
