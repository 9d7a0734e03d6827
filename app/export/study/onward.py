"""Describes what went from one line or zone to another, other than through a junction."""

from collections.abc import Iterator

from app.export.report.blocks import Cell, Section, Table, Text
from app.export.study.cells import MARKS, figure, start_cell, texts, watched_cell, watched_percent
from app.flight.traffic.periods import Period
from app.flight.traffic.study import Study


def onward_sections(study: Study) -> Iterator[Section]:
    if not (ways := sorted({key[:2] for key in study.whole.onward_counts})):
        return
    remarks = Text(
        "From the first line that each crossed to the last, or likewise between zones. It counts "
        f"at the time of the first, and a junction's own movements are left out. {MARKS}",
        "quiet",
    )
    rows = [[Text("In all", "strong"), *_cells(study, study.whole, *way)] for way in ways]
    rows += [
        [start_cell(study, period), *_cells(study, period, *way)]
        for period in study.bins
        for way in ways
    ]
    headings = "From", "First", "Last", "Watched", *study.classes, "All"
    table = Table(headings, rows, len(study.classes) + 2, is_list=True)
    yield Section("From one to another", [remarks, table])


def _cells(study: Study, period: Period, origin: str, destination: str) -> list[Cell]:
    watched = min(period.watched(origin), period.watched(destination), key=watched_percent)
    counts = [period.onward_counts[origin, destination, each] for each in study.classes]
    figures = [*(figure(e, watched) for e in counts), figure(sum(counts), watched, tone="strong")]
    return [*texts((origin, destination)), watched_cell(watched), *figures]
