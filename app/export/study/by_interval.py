"""Describes tables with a row for each interval and a group of columns for each approach, line or
zone, and the charts of those tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from app.export.report.bar_chart import bar_chart
from app.export.report.blocks import BarChart, Cell, Figure, Style, Table, Text
from app.export.study.cells import start_cell
from app.flight.counts.coverage import CoverageSummary
from app.flight.traffic.periods import Period
from app.flight.traffic.study import Study

_PAGE_CHARACTERS, _FIGURE_CHARACTERS, _GUTTER_CHARACTERS = 70, 4, 1.5


@dataclass(frozen=True)
class Group:
    """The columns of one approach, line or zone."""

    title: str
    headings: Sequence[str]
    cells: Callable[[Period], Sequence[Cell]]
    watched: Callable[[Period], CoverageSummary]
    is_charted: bool = True
    """Whether its last column is a series of the chart."""

    @property
    def width(self) -> float:
        """About how many characters it takes in print."""
        return sum(
            max(len(each), _FIGURE_CHARACTERS) + _GUTTER_CHARACTERS for each in self.headings
        )


class IntervalTable:
    def __init__(self, study: Study, groups: Sequence[Group], lead: Group | None = None) -> None:
        """The columns of `lead` are in every part of a table that is split for printing."""
        self._study, self._lead, self._groups = study, [lead] if lead else [], groups
        self.whole = self._table([*self._lead, *groups], labelled=True)
        """The table in one piece. Its last column labels the chart's bars."""

    def parts(self, *, printed: bool) -> list[Table]:
        """Returns the table, in as many parts as it takes to fit a page if it is to be printed."""
        if not printed:
            return [self.whole]
        parts: list[list[Group]] = []
        for group in reversed(self._groups):  # so that a total at the end is not left by itself
            if not parts or sum(each.width for each in (group, *parts[0])) > _PAGE_CHARACTERS:
                parts.insert(0, [])
            parts[0].insert(0, group)
        return [self._table([*self._lead, *each], labelled=False) for each in parts]

    def chart(self, description: str, *, stacked: bool) -> BarChart:
        series, column = {}, 0
        for group in (*self._lead, *self._groups):
            column += len(group.headings)
            if group.is_charted:
                series[column] = group.title
        return bar_chart(description, self.whole, len(self._study.bins), series, stacked=stacked)

    def _table(self, groups: Sequence[Group], *, labelled: bool) -> Table:
        study, rows = self._study, []
        for period in study.bins:
            cells = [cell for group in groups for cell in group.cells(period)]
            rows.append([start_cell(study, period), *cells, *[self._label(period)] * labelled])
        totals = [_as_total(cell) for group in groups for cell in group.cells(study.whole)]
        rows.append([Text("In all", "strong"), *totals, *[Text("")] * labelled])
        headings = [heading for group in groups for heading in group.headings]
        titles = [(group.title, len(group.headings)) for group in groups]
        return Table(
            ["From", *headings, *["Label"] * labelled],
            rows,
            len(headings) + labelled,
            [("", 1), *titles, *[("", 1)] * labelled],
        )

    def _label(self, period: Period) -> Text:
        watched = [group.watched(period) for group in self._groups]
        remark = "" if all(each.is_whole for each in watched) else " (part)"
        remark = " (missing)" if all(each.is_missing for each in watched) else remark
        return Text(start_cell(self._study, period).text + remark, "warning" if remark else "quiet")


def _as_total(cell: Cell) -> Cell:
    """Leaves out the share that was watched, as the study need not span whole intervals."""
    if isinstance(cell, Figure) and cell.style is not Style.PERCENT:
        return Figure(cell.value, cell.style, "strong")
    return Text("")
