"""Describes the report's tables of line and zone counts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from app.counting.lines_and_zones import PRESENT
from app.export.intervals import Count, IntervalCount
from app.export.report.blocks import Block, Heading, Section, Table, Text
from app.flight.counts.counts import Category
from app.flight.counts.coverage import CoverageSummary

K = TypeVar("K")
_UNKNOWN = Text("\N{EN DASH}")


def count_section(
    counts: Sequence[IntervalCount], flight_names: Sequence[str], interval_min: int
) -> Section:
    classes = sorted({each.category.class_name for each in counts} - {""}, key=str.casefold)
    by_place = _grouped(counts, lambda each: each.category.name)
    figures = (*classes, "All")
    totals = []
    for name in sorted(by_place):
        for day, own in _grouped(by_place[name], lambda each: each.total_day).items():
            rows = _rows_by_direction({each.category: each.total for each in own}, classes)
            totals += _led_by([Text(f"{name}, {day}" if day else name, "strong")], rows)
            shown = min(own, key=lambda each: each.category.direction != PRESENT)
            totals.append([Text(""), _coverage(shown.total.watched)])
    blocks: list[Block] = [
        Text(_explanation(flight_names), "quiet"),
        Heading("In all"),
        Table(("Line or zone", "Direction", *figures), totals, len(figures)),
    ]
    for name in sorted(by_place):
        intervals = []
        for start, then in sorted(_grouped(by_place[name], lambda each: each.start).items()):
            rows = _rows_by_direction({each.category: each for each in then}, classes)
            intervals += _led_by(
                [Text(f"{start:%Y-%m-%d %H:%M}"), _coverage(then[0].watched)], rows
            )
        blocks.append(Heading(f"{name}, by {interval_min}-minute interval"))
        blocks.append(Table(("From", "Coverage", "Direction", *figures), intervals, len(figures)))
    return Section("Line and zone counts", blocks)


def _explanation(flight_names: Sequence[str]) -> str:
    once = "once on each day, and days are never added" if len(flight_names) > 1 else "once"
    return (
        f"Of {'; '.join(flight_names)}. Directions are as they look in the frame on which the line "
        f"was drawn. “Present” counts each object that was in a zone {once}. An object that stays "
        "is present in every interval, so those do not add up to the total. “To” counts those that "
        "went on to another line or zone, and is part of the rows above it. A count is only of "
        "what was watched, and a dash means not known."
    )


def _rows_by_direction(
    counts: dict[Category, Count], classes: Sequence[str]
) -> Iterator[list[Text]]:
    """Yields a row for each direction and then each turn, with a count for each class."""
    directions = {(category.kind == "turn", category.direction) for category in counts}
    for is_turn, direction in sorted(directions):
        figures = {
            category.class_name: count.figure
            for category, count in counts.items()
            if (category.kind == "turn", category.direction) == (is_turn, direction)
        }
        if None in figures.values():
            yield [Text(direction), *[_UNKNOWN] * (len(classes) + 1)]
        else:
            total = sum(filter(None, figures.values()))
            cells = [Text(str(figures.get(name, 0))) for name in classes]
            yield [Text(direction), *cells, Text(str(total), "strong")]


def _led_by(leading: list[Text], rows: Iterable[list[Text]]) -> list[list[Text]]:
    """Puts cells before the first row, and as many empty ones before each of the others."""
    empty = [Text("")] * len(leading)
    return [(empty if index else leading) + row for index, row in enumerate(rows)]


def _coverage(watched: CoverageSummary) -> Text:
    return Text(str(watched), "quiet" if watched.is_whole else "warning")


def _grouped(
    counts: Iterable[IntervalCount], key: Callable[[IntervalCount], K]
) -> dict[K, list[IntervalCount]]:
    groups: dict[K, list[IntervalCount]] = {}
    for each in counts:
        groups.setdefault(key(each), []).append(each)
    return groups
