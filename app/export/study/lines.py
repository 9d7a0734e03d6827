"""Describes the counts and speeds at each line."""

from collections.abc import Iterator
from functools import partial

from app.export.report.blocks import Block, Cell, Figure, Section, Style, Table, Text
from app.export.study.by_interval import Group, IntervalTable
from app.export.study.cells import MARKS, figure, start_cell, texts, total, watched_cell
from app.flight.traffic.periods import Period, Summary
from app.flight.traffic.study import Study

_EVERYTHING = "Everything that crossed each line, whether or not it went on to another."


def line_names(study: Study) -> list[str]:
    return [each.name for each in study.lines_and_zones if each.is_line]


def lines_by_interval(study: Study) -> IntervalTable:
    def cells(name: str, period: Period) -> list[Cell]:
        watched = period.watched(name)
        counts = [len(period.crossings_of(name, each)) for each in study.directions(name)]
        figures = [figure(each, watched) for each in counts]
        return [watched_cell(watched), *figures, figure(sum(counts), watched, tone="strong")]

    groups = [
        Group(
            name,
            (
                "Watched",
                *(study.direction_name(name, e) for e in study.directions(name)),
                "All",
            ),
            partial(cells, name),
            partial(Period.watched, name=name),
        )
        for name in line_names(study)
    ]
    return IntervalTable(study, groups)


def line_sections(study: Study, intervals: IntervalTable, *, printed: bool) -> Iterator[Section]:
    if study.junction:  # without one, these are on the first page
        yield Section("Lines", [Text(_EVERYTHING, "quiet"), line_totals(study)])
    remarks = Text(f"{_EVERYTHING} {MARKS}", "quiet")
    if not (printed and study.junction):  # where the turns say the same on fewer pages
        yield Section("Lines by interval", [remarks, *intervals.parts(printed=printed)])
        yield Section("Lines by class and interval", [remarks, _by_class(study)])
    yield Section("Speeds", list(_speeds(study, by_class=not printed)))


def line_totals(study: Study) -> Table:
    rows = []
    for name, direction in _directions(study):
        watched = study.whole.watched(name)
        counts = [study.whole.line_counts[name, direction, each] for each in study.classes]
        cells = [*(total(each, watched) for each in counts), total(sum(counts), watched, "strong")]
        rows.append([*_names(study, name, direction), watched_cell(watched), *cells])
    headings = "Line", "Direction", "Watched", *study.classes, "All"
    return Table(headings, rows, len(study.classes) + 2)


def summary_cells(summary: Summary) -> list[Cell]:
    values = summary.median, summary.p85, summary.most
    return [Figure(summary.count), *(Figure(each, Style.TENTHS) for each in values)]


def _by_class(study: Study) -> Table:
    rows = []
    for period in study.bins:
        for name, direction in _directions(study):
            watched = period.watched(name)
            counts = [period.line_counts[name, direction, each] for each in study.classes]
            cells = [figure(each, watched) for each in counts]
            cells.append(figure(sum(counts), watched, tone="strong"))
            names = _names(study, name, direction)
            rows.append([start_cell(study, period), *names, watched_cell(watched), *cells])
    headings = "From", "Line", "Direction", "Watched", *study.classes, "All"
    return Table(headings, rows, len(study.classes) + 2, is_list=True)


def _speeds(study: Study, *, by_class: bool) -> Iterator[Block]:
    for name, reason in study.no_speed_reasons:
        yield Text(f"Speeds are missing in {name}: {reason}.", "warning")
    if not study.scale_from:
        return
    yield Text(
        f"In km/h, over the second in which each crossed, with the scale from {study.scale_from}. "
        "Those that were queuing are included.",
        "quiet",
    )
    rows = []
    for name, direction in _directions(study):
        if study.whole.watched(name).is_missing:
            continue
        for study_class in ("", *study.classes) if by_class else ("",):
            speeds = study.whole.speeds_km_h(name, direction, study_class)
            if speeds.count or not study_class:
                which = Text(study_class) if study_class else Text("All vehicles", "strong")
                rows.append([*_names(study, name, direction), which, *summary_cells(speeds)])
    headings = "Line", "Direction", "Class", "Measured", "Median", "85th percentile", "Fastest"
    yield Table(headings, rows, 4, is_list=by_class) if rows else Text("No line has a count.")


def _directions(study: Study) -> list[tuple[str, str]]:
    return [(name, each) for name in line_names(study) for each in study.directions(name)]


def _names(study: Study, line: str, direction: str) -> list[Cell]:
    return texts((line, study.direction_name(line, direction)))
