"""Shows a table of figures, each of which can be clicked to see what it is made of."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from app.ui.theme import themed

_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_WIDEST_NAME_PX = 130


class Figure(NamedTuple):
    text: str
    opens: object = None
    """What `opened` carries when it is clicked. A figure without it is plain text."""


class Row(NamedTuple):
    title: str
    figures: Sequence[Figure] = ()
    """A row without any is a remark, which takes the table's whole width."""
    subject: str = ""
    """The name of the line or zone that it is about."""
    is_total: bool = False
    is_warning: bool = False


class FigureTable(QTreeWidget):
    opened = Signal(object)
    subject_chosen = Signal(str)

    def __init__(self, name: str) -> None:
        super().__init__()
        self.rows: Sequence[Row] = ()
        self._least_name_px = 0
        self.setAccessibleName(name)
        self.setRootIsDecorated(False)
        self.setMouseTracking(True)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)  # two arms of a road differ at the end
        self.setSelectionBehavior(QTreeWidget.SelectionBehavior.SelectItems)
        self.header().setStretchLastSection(False)
        self.header().setSectionsMovable(False)
        self.header().setMinimumSectionSize(34)
        self.itemClicked.connect(self._open)
        self.itemActivated.connect(self._open)
        self.itemEntered.connect(self._show_cursor)
        self.currentItemChanged.connect(self._announce_subject)

    def show_rows(self, headings: Sequence[str], rows: Sequence[Row]) -> None:
        """Replaces the contents, and keeps the chosen cell and the scrolling position."""
        place, scrolled = self.currentIndex(), self.verticalScrollBar().value()
        chosen, column = place.row(), place.column()
        self.blockSignals(True)
        self.clear()
        self.rows = rows
        self.setColumnCount(len(headings))
        self.setHeaderLabels(list(headings))
        for index in range(1, len(headings)):
            self.headerItem().setTextAlignment(index, _RIGHT)
        for row in rows:
            self._add(row)
        if item := self.topLevelItem(chosen):
            self.setCurrentItem(item, column)
        self.blockSignals(False)
        self.header().resizeSections(QHeaderView.ResizeMode.ResizeToContents)
        self._least_name_px = min(self.columnWidth(0), _WIDEST_NAME_PX)
        self._fit_names()
        self.verticalScrollBar().setValue(scrolled)

    def mark(self, subject: str) -> None:
        """Puts the highlight on that line or zone unless it is there, or takes it away."""
        subjects, current = [each.subject for each in self.rows], self.currentIndex().row()
        if current < 0 or subjects[current] != subject:
            first = subjects.index(subject) if subject and subject in subjects else -1
            self.blockSignals(True)
            self.setCurrentIndex(self.model().index(first, 0))
            self.blockSignals(False)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_names()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and self.rows:
            headings = [self.headerItem().text(index) for index in range(self.columnCount())]
            self.show_rows(headings, self.rows)

    def keyboardSearch(self, text: str) -> None:
        """Does nothing, since letters are the page's keys."""

    def _add(self, row: Row) -> None:
        title = row.title if row.is_total else f"   {row.title}"
        item = QTreeWidgetItem(self, [title, *(figure.text for figure in row.figures)])
        font = self.font()
        font.setBold(row.is_total)
        item.setFont(0, font)
        item.setData(0, Qt.ItemDataRole.AccessibleTextRole, row.title)
        if not row.figures:
            item.setForeground(0, themed("warning" if row.is_warning else "muted"))
            item.setFirstColumnSpanned(True)
        for column, figure in enumerate(row.figures, 1):
            item.setFont(column, font)
            item.setTextAlignment(column, _RIGHT)
            colour = "muted" if figure.opens is None else "accent"
            item.setForeground(column, themed(colour))

    def _behind(self, item: QTreeWidgetItem, column: int) -> object:
        figures = self.rows[self.indexOfTopLevelItem(item)].figures
        return figures[column - 1].opens if 0 < column <= len(figures) else None

    def _open(self, item: QTreeWidgetItem, column: int) -> None:
        if (behind := self._behind(item, column)) is not None:
            self.opened.emit(behind)
        else:
            self._announce_subject(item)

    def _announce_subject(self, item: QTreeWidgetItem | None) -> None:
        if item:
            self.subject_chosen.emit(self.rows[self.indexOfTopLevelItem(item)].subject)

    def _show_cursor(self, item: QTreeWidgetItem, column: int) -> None:
        is_link = self._behind(item, column) is not None
        shape = Qt.CursorShape.PointingHandCursor if is_link else Qt.CursorShape.ArrowCursor
        self.viewport().setCursor(shape)

    def _fit_names(self) -> None:
        """Keeps the first column readable. With many columns the table scrolls sideways."""
        figures_px = self.header().length() - self.columnWidth(0)
        self.setColumnWidth(0, max(self.viewport().width() - figures_px, self._least_name_px))
