"""Shows the table of what each line and zone has counted."""

from collections import Counter
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from app.flight.counts.count_table import classes_counted, table_rows
from app.flight.counts.counts import Category, Trace, find_occurrences
from app.flight.counts.coverage import CoverageSummary
from app.flight.counts.snapshot import ReviewSnapshot
from app.operations.jobs import Job
from app.ui.flights.open_flight import OpenFlight
from app.ui.theme import COLOURS
from app.ui.widgets.count_panel import NOT_KNOWN

_EDIT = Qt.ItemDataRole.UserRole
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_NAME_PX = 124


class CountTree(QTreeWidget):
    def __init__(self, flight: OpenFlight) -> None:
        super().__init__()
        self._flight = flight
        self._counting: Job | None = None
        flight.closing.connect(self._stop_counting)
        self.setAccessibleName("Lines and zones")
        self.setRootIsDecorated(False)
        self.setItemsExpandable(False)
        self.setIndentation(12)
        self.header().setStretchLastSection(False)
        self.header().setSectionsMovable(False)
        self.header().setMinimumSectionSize(40)
        self.setToolTip(
            "Directions are as they look in the picture on which the line was drawn.\n"
            "A zone's total counts each object that was inside it once.\n"
            "“To” is those that went on to another line or zone.\n"
            "A count is only of what was watched, and a dash means not known."
        )

    @property
    def edit_id(self) -> int:
        """The id of the edit that made the chosen line or zone, or 0 if none is chosen."""
        item = self.currentItem()
        return item.data(0, _EDIT) if item else 0

    def recount(self) -> None:
        """Counts in a job, since a long flight takes tenths of a second, and then shows that."""
        review, traces = self._flight.review, self._flight.traces or []
        find = partial(find_occurrences, ReviewSnapshot.of(review), traces)
        self._stop_counting()
        self._counting = self._flight.controller.jobs.quietly(
            lambda _: Counter(each.category for each in find()), partial(self._show, traces)
        )

    def _stop_counting(self) -> None:
        if self._counting:
            self._counting.cancel()

    def _show(self, traces: list[Trace], counts: Counter[Category]) -> None:
        flight, chosen, scrolled = self._flight, self.edit_id, self.verticalScrollBar().value()
        classes = classes_counted(counts, flight.review.sightings.classes)

        whole_flight = 0, flight.review.flight.duration_s
        coverage = {each.line_or_zone: each.coverage for each in traces}

        def add(parent: QTreeWidget | QTreeWidgetItem, text: str, by_class: Counter[str]) -> None:
            numbers = [by_class.total(), *(by_class[name] for name in classes)]
            if not watched:
                cells = ["…"]
            elif (watched.watched_s or by_class.total()) and not watched.too_sparse:
                cells = [str(number) for number in numbers]
            else:
                cells = [NOT_KNOWN] * len(numbers)
            item, font = QTreeWidgetItem(parent, [text, *cells]), self.font()
            item.setData(0, _EDIT, edit_id)
            font.setBold(parent is self)
            for column in range(self.columnCount()):
                item.setFont(column, font)
            _align(item)

        self.clear()
        self.setColumnCount(2 + len(classes))
        self.setHeaderLabels(["", "All", *classes])
        _align(self.headerItem())
        for index, (edit_id, line_or_zone) in enumerate(flight.review.lines_and_zones.items()):
            is_counted = line_or_zone in coverage
            watched = coverage[line_or_zone].within(whole_flight) if is_counted else None
            total, *parts = table_rows(line_or_zone, counts)
            add(self, *total)
            if top := self.topLevelItem(index):
                if watched:
                    _add_coverage(top, watched)
                for part in parts:
                    add(top, *part)
                if edit_id == chosen:
                    self.setCurrentItem(top)
        self.expandAll()
        self.header().resizeSections(QHeaderView.ResizeMode.ResizeToContents)
        self._fit_names()
        self.verticalScrollBar().setValue(scrolled)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_names()

    def _fit_names(self) -> None:
        """Keeps the name column readable. With many classes the table scrolls sideways."""
        figures_px = self.header().length() - self.columnWidth(0)
        self.setColumnWidth(0, max(self.viewport().width() - figures_px, _NAME_PX))


def _add_coverage(parent: QTreeWidgetItem, watched: CoverageSummary) -> None:
    """Adds rows that say how much was watched, in amber if part of the count may be missing."""
    for phrase in watched.phrases():
        item = QTreeWidgetItem(parent, [phrase.capitalize()])
        item.setData(0, _EDIT, parent.data(0, _EDIT))
        item.setForeground(0, QColor(COLOURS["muted" if watched.is_whole else "warning"]))
        item.setFirstColumnSpanned(True)


def _align(item: QTreeWidgetItem) -> None:
    for column in range(1, item.columnCount()):
        item.setTextAlignment(column, _RIGHT)
