"""Lays out line and zone counts with a row for each direction and a column for each class."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from app.counting.lines_and_zones import LineOrZone
from app.flight.counts.counts import Category, categories_of


def classes_counted(counts: Mapping[Category, int], order: Sequence[str]) -> list[str]:
    """Returns the classes that have a count, in that order."""
    found = {category.class_name for category in counts}
    return [name for name in order if name in found]


def table_rows(
    line_or_zone: LineOrZone, counts: Mapping[Category, int]
) -> list[tuple[str, Counter[str]]]:
    """Returns one line's or zone's rows: its total, its directions, and the turns that begin at
    it."""
    total: Counter[str] = Counter()
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    own = [category for category in counts if category.name == line_or_zone.name]
    for category in sorted(
        {*own, *categories_of(line_or_zone)}, key=lambda each: (each.kind == "turn", each.direction)
    ):
        number = counts.get(category, 0)
        if category.is_main:
            total[category.class_name] += number
        if line_or_zone.is_line or not category.is_main:
            rows[category.direction][category.class_name] += number
    return [(line_or_zone.name, total), *rows.items()]
