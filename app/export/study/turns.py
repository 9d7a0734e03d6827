"""Describes a junction's turning counts."""

from collections.abc import Iterator
from functools import partial
from operator import attrgetter

from app.counting.junctions import Approach, Junction
from app.counting.road_users import is_vehicle
from app.export.report.blocks import Block, Cell, Heading, Picture, Section, Table, Text
from app.export.study.by_interval import Group, IntervalTable
from app.export.study.cells import (
    MARKS,
    arm_name,
    exits,
    figure,
    movements,
    start_cell,
    texts,
    total,
    watched_cell,
)
from app.export.study.diagram import turning_diagram
from app.flight.traffic.periods import Period
from app.flight.traffic.study import Study

_TURNS = (
    "L is left, T through, R right and U a U-turn. NB (northbound) arrives from the south. A "
    "vehicle counts at the time when it entered."
)
_MOVEMENT_HEADINGS = "Approach", "Movement", "Exit"
_watched = attrgetter("junction_watched")


def turns_by_interval(study: Study, junction: Junction) -> IntervalTable:
    def approach_cells(origin: Approach, period: Period) -> list[Cell]:
        matrix = period.turning_matrix
        counts = [matrix[origin.name, each.name] for each in exits(study, junction, origin)]
        return _with_sum(counts, period)

    def junction_cells(period: Period) -> list[Cell]:
        counts = len(period.movements), len(period.unfinished)
        return [figure(each, period.junction_watched) for each in counts]

    groups = [
        Group(
            f"{origin.bound}: from {origin.name}",
            [*_turn_headings(study, junction, origin), "All"],
            partial(approach_cells, origin),
            _watched,
        )
        for origin in junction.approaches
    ]
    groups.append(Group("Junction", ("All", "No exit"), junction_cells, _watched, False))
    lead = Group("", ("Watched",), lambda each: [watched_cell(_watched(each))], _watched, False)
    return IntervalTable(study, groups, lead)


def turn_sections(
    study: Study, junction: Junction, intervals: IntervalTable, *, printed: bool
) -> Iterator[Section]:
    yield Section("Turns", list(_totals(study, junction)))
    no_exit = "“No exit” entered but was not seen to leave, and is in no other column."
    remarks = Text(f"Vehicles of all classes. {no_exit} {MARKS}", "quiet")
    yield Section("Turns by interval", [remarks, *intervals.parts(printed=printed)])
    yield Section("Turns by class and interval", [Text(MARKS, "quiet"), _by_class(study, junction)])


def diagram(study: Study, junction: Junction, period: Period) -> Iterator[Block]:
    if not period.junction_watched.is_missing:
        ways_out = {each: exits(study, junction, each) for each in junction.approaches}
        jpeg = turning_diagram(junction, ways_out, period.turning_matrix)
        yield Picture(jpeg, "Diagram of the vehicles that made each turn", page_share=0.45)
        if period.unfinished or period.unpaired_exits:
            yield Text(
                "The diagram has only the vehicles whose entry and exit are both known. The counts "
                "at the lines include the others.",
                "quiet",
            )


def _totals(study: Study, junction: Junction) -> Iterator[Block]:
    yield Text(_TURNS, "quiet")
    yield Heading("From each approach to each exit")
    yield from _period(study, junction, study.whole)
    if peak := study.peak_hour:
        yield Heading(f"The peak hour, from {start_cell(study, peak.period).text}, as counted")
        yield from _period(study, junction, peak.period)
        yield from diagram(study, junction, peak.period)


def _period(study: Study, junction: Junction, period: Period) -> Iterator[Block]:
    watched, classes = period.junction_watched, _classes(study)
    if not watched.is_whole:
        yield Text(f"The junction: {watched}.", "warning")
    yield _matrix(junction, period)
    yield Heading("The same by class")
    rows = []
    for origin, way_out, turn in movements(study, junction):
        counts = [period.turn_counts[origin.name, way_out.name, each] for each in classes]
        cells = [*(total(each, watched) for each in counts), total(sum(counts), watched, "strong")]
        rows.append([*texts((origin.name, origin.bound + turn, way_out.name)), *cells])
    counts = [*(period.vehicles[each] for each in classes), period.vehicles.total()]
    sums = [total(each, watched, "strong") for each in counts]
    rows.append([Text("In all", "strong"), Text(""), Text(""), *sums])
    yield Table((*_MOVEMENT_HEADINGS, *classes, "All"), rows, len(classes) + 1)


def _matrix(junction: Junction, period: Period) -> Table:
    arms, matrix, watched = junction.approaches, period.turning_matrix, period.junction_watched
    counts = [[matrix[origin.name, each.name] for each in arms] for origin in arms]
    rows: list[list[Cell]] = [
        [Text(arm_name(arm)), *(total(e, watched) for e in own), total(sum(own), watched, "strong")]
        for arm, own in zip(arms, counts, strict=True)
    ]
    sums = [*map(sum, zip(*counts, strict=True)), matrix.total()]
    rows.append([Text("In all", "strong"), *(total(each, watched, "strong") for each in sums)])
    return Table(("From", *(f"To {each.name}" for each in arms), "All"), rows, len(arms) + 1)


def _by_class(study: Study, junction: Junction) -> Table:
    classes, turns, rows = _classes(study), list(movements(study, junction)), []
    for period in study.bins:
        start, watched = start_cell(study, period), watched_cell(period.junction_watched)
        for origin, way_out, turn in turns:
            counts = [period.turn_counts[origin.name, way_out.name, each] for each in classes]
            names = texts((origin.name, origin.bound + turn, way_out.name))
            rows.append([start, *names, watched, *_with_sum(counts, period)])
    headings = "From", *_MOVEMENT_HEADINGS, "Watched", *classes, "All"
    return Table(headings, rows, len(classes) + 2, is_list=True)


def _turn_headings(study: Study, junction: Junction, origin: Approach) -> list[str]:
    """Names the exit too where two of them share a letter."""
    ways_out = exits(study, junction, origin)
    turns = [junction.turn(origin.name, each.name) for each in ways_out]
    return [
        f"{turn} to {each.side}" if turns.count(turn) > 1 else turn
        for turn, each in zip(turns, ways_out, strict=True)
    ]


def _with_sum(counts: list[int], period: Period) -> list[Cell]:
    watched = period.junction_watched
    return [*(figure(e, watched) for e in counts), figure(sum(counts), watched, tone="strong")]


def _classes(study: Study) -> list[str]:
    return list(filter(is_vehicle, study.classes))
