"""Describes each zone's stock, the time spent in it, and its occupancy."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, time
from functools import partial

from app.export.report.bar_chart import bar_chart
from app.export.report.blocks import Block, Cell, Figure, Heading, Section, Style, Table, Text, Tone
from app.export.study.by_interval import Group, IntervalTable
from app.export.study.cells import MARKS, figure, texts, total, watched_cell
from app.export.study.lines import summary_cells
from app.flight.sites.stock import Stock, classes_in
from app.flight.traffic.periods import Period
from app.flight.traffic.study import Study


def zone_names(study: Study) -> list[str]:
    return [each.name for each in study.lines_and_zones if not each.is_line]


def zones_by_interval(study: Study) -> IntervalTable:
    def cells(name: str, period: Period) -> list[Cell]:
        watched, (mean, most) = (
            period.watched(name),
            period.mean_and_most_inside(name) or [None] * 2,
        )
        moves = [len(period.crossings_of(name, each)) for each in study.directions(name)]
        return [
            watched_cell(watched),
            *(figure(None if watched.stills else each, watched) for each in moves),
            figure(most, watched),
            figure(mean, watched, Style.TENTHS),
        ]

    headings = "Watched", "Entered", "Left", "Most", "Mean"
    groups = [
        Group(name, headings, partial(cells, name), partial(Period.watched, name=name))
        for name in zone_names(study)
    ]
    return IntervalTable(study, groups)


def zone_sections(study: Study, intervals: IntervalTable, *, printed: bool) -> Iterator[Section]:
    yield Section("Zones", [*_present(study), *_time_inside(study)])
    remarks = Text(f"“Most” and “Mean” are of how many were inside at once. {MARKS}", "quiet")
    yield Section("Occupancy", [remarks, *intervals.parts(printed=printed)])


def stock_blocks(stocks: Sequence[Stock], *, printed: bool) -> Iterator[Block]:
    """Yields a table and a chart of what stood in each zone, day by day."""
    classes, rows = classes_in(stocks), list[list[Cell]]()
    for each in sorted(stocks, key=lambda each: (each.zone, each.day)):
        tone: Tone = "plain" if each.seen_percent == 100 else "warning"
        day = Figure(datetime.combine(each.day, time()), Style.DATE)
        counts = [*map(each.count, classes), each.total]
        figures = [Figure(None) if e is None else Figure(e, tone=tone) for e in counts]
        seen = Figure(each.seen_percent / 100, Style.PERCENT, tone)
        label = Text(f"{each.zone} {day.text}", "quiet" if tone == "plain" else tone)
        rows.append([Text(each.zone), day, Text("; ".join(each.remarks)), seen, *figures, label])
    headings = "Zone", "Day", "Remarks", "Seen", *classes, "All", "Label"
    table = Table(headings, rows, len(classes) + 3)
    yield Heading("Stock")
    yield Text(
        "What stood in each zone. Ground that two flights of a day saw counts once.", "quiet"
    )
    yield Table(headings[:-1], [row[:-1] for row in rows], len(classes) + 2) if printed else table
    if classes:
        series = dict(enumerate(classes, headings.index("Seen") + 1))
        yield bar_chart("Each zone's stock on each day", table, len(rows), series, stacked=True)


def _present(study: Study) -> Iterator[Block]:
    yield Text(
        "Each object that was in a zone during a flight, moving or not, once. Flights are not "
        "added up, since several can see the same object.",
        "quiet",
    )
    rows = []
    for name in zone_names(study):
        for flight, own in study.whole.by_flight():
            watched, present = own.watched(name), Counter(e.study_class for e in own.visits(name))
            cells = [total(present[each], watched) for each in study.classes]
            cells.append(total(present.total(), watched, "strong"))
            rows.append([*texts((name, flight.facts.name)), watched_cell(watched), *cells])
    yield Table(("Zone", "Flight", "Watched", *study.classes, "All"), rows, len(study.classes) + 2)


def _time_inside(study: Study) -> Iterator[Block]:
    rows = [
        [*texts((name, study_class or "All")), *summary_cells(times)]
        for name in zone_names(study)
        for study_class in ("", *study.classes)
        if (times := study.whole.dwell_s(name, study_class)).count
        and not study.whole.watched(name).is_missing
    ]
    yield Heading("Time inside")
    if rows:
        yield Text("In seconds, of those that were seen both to enter and to leave.", "quiet")
        yield Table(("Zone", "Class", "Timed", "Median", "85th percentile", "Longest"), rows, 4)
    else:
        yield Text("Nothing was seen both to enter a zone and to leave it.")
