"""Lays out a study's figures as the rows of the page's four tables."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from app.counting.junctions import Junction
from app.counting.lines_and_zones import LineOrZone
from app.flight.counts.coverage import CoverageSummary
from app.flight.traffic.periods import Period
from app.flight.traffic.study import Study
from app.ui.flights.counts import breakdowns
from app.ui.flights.counts.breakdowns import Breakdown, duration_text
from app.ui.widgets.count_panel import NOT_KNOWN
from app.ui.widgets.figure_table import Figure, Row

Table = tuple[list[str], list[Row]]
"""The headings, and the rows."""
_NO_FIGURE = Figure(NOT_KNOWN)


def count_table(study: Study, period: Period) -> Table:
    """A column for each class, and for each line or zone its total, directions and onward ways."""
    rows = [row for shape in study.lines_and_zones for row in _count_rows(study, period, shape)]
    return ["", "All", *study.classes], rows


def turn_table(junction: Junction, period: Period) -> Table:
    """A row for each approach, and a column for each exit."""
    names, matrix = [each.name for each in junction.approaches], period.turning_matrix
    unfinished, watched = Counter(e.line for e in period.unfinished), period.junction_watched

    def figures(origin: str) -> Iterator[Figure]:
        for destination in (*names, ""):
            count = sum(
                number
                for (came, went), number in matrix.items()
                if origin in ("", came) and destination in ("", went)
            )
            text = f"{junction.turn(origin, destination) if count else ''} {count}".strip()
            yield Figure(text, breakdowns.of_movements(origin, destination))
        count = unfinished[origin] if origin else unfinished.total()
        yield Figure(str(count), breakdowns.of_unfinished(origin))

    rows = [
        Row(name or "All", _shown(list(figures(name)), watched), name, is_total=not name)
        for name in (*names, "")
    ]
    return ["From \\ to", *names, "All", "?"], [*rows, *_coverage_rows(watched, "")]


def speed_table(study: Study, period: Period) -> Table:
    def row(name: str, direction: str) -> Row:
        speeds = period.speeds_km_h(name, direction)
        opens = breakdowns.of_speeds(study, name, direction)
        figures = [Figure(str(speeds.count), opens)] + [
            _NO_FIGURE if each is None else Figure(f"{each:.0f}", opens)
            for each in (speeds.median, speeds.p85, speeds.most)
        ]
        shown = _shown(figures, period.watched(name))
        return Row(
            study.direction_name(name, direction) or name, shown, name, is_total=not direction
        )

    lines = [each.name for each in study.lines_and_zones if each.is_line]
    rows = [row(name, direction) for name in lines for direction in ("", *study.directions(name))]
    return ["km/h", "Timed", "Median", "85%", "Fastest"], rows


def zone_table(study: Study, period: Period) -> Table:
    rows = []
    for name in (each.name for each in study.lines_and_zones if not each.is_line):
        inside, dwell = period.mean_and_most_inside(name), period.dwell_s(name)
        texts = (f"{inside[0]:.1f}", str(inside[1])) if inside else ()
        figures = [Figure(each, breakdowns.of_visits(name)) for each in texts] or [_NO_FIGURE] * 2
        figures += [
            _NO_FIGURE if each is None else Figure(duration_text(each), breakdowns.of_dwell(name))
            for each in (dwell.median, dwell.most)
        ]
        rows.append(Row(name, _shown(figures, period.watched(name)), name, is_total=True))
    return ["", "Mean\ninside", "Most\ninside", "Median\nstay", "Longest\nstay"], rows


def _count_rows(study: Study, period: Period, shape: LineOrZone) -> Iterator[Row]:
    name, watched = shape.name, period.watched(shape.name)

    def row(title: str, counts: Counter[str], opens: Callable[[str], Breakdown]) -> Row:
        figures = [Figure(str(counts.total()), opens(""))]
        figures += [Figure(str(counts[each]), opens(each)) for each in study.classes]
        shown = figures if counts and not watched.too_sparse else _shown(figures, watched)
        return Row(title, shown, name)

    by_direction = {
        way: +Counter({each: period.line_counts[name, way, each] for each in study.classes})
        for way in study.directions(name)
    }
    if shape.is_line:
        total = sum(by_direction.values(), Counter[str]())
        opens = partial(breakdowns.of_crossings, study, name, "")
        yield row(name, total, opens)._replace(is_total=True)
    else:
        visits = period.visits(name)
        # Two flights can see one object, so what was present in each does not add up.
        for flight in (each.flight for each in study.flights):
            present = Counter(each.study_class for each in visits if each.flight is flight)
            title = name if len(study.flights) == 1 else f"{name}, {flight.facts.name}"
            opens = partial(breakdowns.of_visits, name, folder=flight.folder)
            yield row(title, present, opens)._replace(is_total=True)
    yield from _coverage_rows(watched, name)
    for way, by_class in by_direction.items():
        opens = partial(breakdowns.of_crossings, study, name, way)
        yield row(study.direction_name(name, way), by_class, opens)
    onward = period.onward_counts
    for end in sorted({destination for origin, destination, _ in onward if origin == name}):
        by_class = +Counter({each: onward[name, end, each] for each in study.classes})
        yield row(f"to {end}", by_class, partial(breakdowns.of_onward, name, end))


def _shown(figures: list[Figure], watched: CoverageSummary) -> list[Figure]:
    """What was not watched has no figure, which is not the same as zero."""
    return [_NO_FIGURE] * len(figures) if watched.is_missing else figures


def _coverage_rows(watched: CoverageSummary, name: str) -> list[Row]:
    return [
        Row(phrase.capitalize(), subject=name, is_warning=not watched.is_whole)
        for phrase in watched.phrases()
    ]
