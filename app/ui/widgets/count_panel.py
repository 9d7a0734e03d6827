"""Shows counts by class, with the class switches and threshold that decide what is counted."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QGridLayout,
    QLabel,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSlider,
    QWidget,
)

from app.flight.review.doubles import Doubts
from app.tracking.box_filter import LOWEST_SCORE, BoxFilter
from app.ui.theme import class_icon
from app.ui.widgets.basics import Grow, button, column, label, menu_text, row

_HEAD_PX, _ROW_PX = 60, 22
_LONGEST_RANGE = len("(100 to 120)")
NOT_KNOWN = "\N{EN DASH}"
_COLUMN_TIPS = {
    "This picture": "Coloured boxes on this picture. A dash means not known.",
    "Up to now": "Each object counted once, up to this picture",
    "Whole flight": "Each object counted once, over the whole flight",
}


class CountPanel(QWidget):
    filter_changed = Signal()
    range_clicked = Signal()

    def __init__(self, columns: Sequence[str]) -> None:
        super().__init__()
        self._columns = columns
        self.switches: dict[str, QCheckBox] = {}
        self.figures: dict[str, list[QLabel]] = {}
        """This maps each class to its count's label in each column."""
        self.totals: list[QLabel] = []
        self.ranges: dict[str | None, QPushButton] = {}
        """This maps each class to the range beside its last count, and None to the total's."""
        self._rows = QScrollArea(widgetResizable=True)
        self._rows.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._rows.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._percent = label()
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName("Confidence threshold")
        self.slider.setToolTip("Hides what the model is less sure of. Nothing is thrown away.")
        self.slider.valueChanged.connect(lambda value: self._percent.setText(f"{value}%"))
        self.slider.valueChanged.connect(self.filter_changed)

        heading = row(Grow(label("CONFIDENCE THRESHOLD", "heading")), self._percent)
        slider = row(label("Miss fewer", "muted"), Grow(self.slider), label("Be surer", "muted"))
        parts = Grow(self._rows), heading, slider
        self.setLayout(column(*parts, spacing=4, margins=(14, 8, 14, 8)))
        self.set_classes((), BoxFilter(LOWEST_SCORE), LOWEST_SCORE)

    @property
    def box_filter(self) -> BoxFilter:
        hidden = frozenset(name for name, switch in self.switches.items() if not switch.isChecked())
        return BoxFilter(self.slider.value() / 100, hidden)

    def fit_height(self, most_rows: int) -> None:
        """Fixes the height to fit that many classes. Otherwise the panel takes all there is."""
        self._rows.setFixedHeight(_HEAD_PX + _ROW_PX * min(len(self.switches), most_rows))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def set_classes(self, classes: Sequence[str], box_filter: BoxFilter, lowest: float) -> None:
        rows = QWidget()
        grid = QGridLayout(rows)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(1)
        grid.setColumnStretch(0, 1)
        grid.setRowStretch(len(classes) + 2, 1)

        def add_row(line: int, first: QWidget, cells: list[QLabel]) -> list[QLabel]:
            grid.addWidget(first, line, 0)
            for place, cell in enumerate(cells, 1):
                cell.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
                grid.addWidget(cell, line, place)
                grid.setColumnMinimumWidth(place, 52)
            return cells

        def add_range(line: int) -> QPushButton:
            link = button("", self.range_clicked.emit, role="link")
            link.hide()
            grid.addWidget(link, line, len(self._columns) + 1)
            return link

        self.caption = label(role="heading")
        in_two_lines = ("\n".join(name.upper().rsplit(" ", 1)) for name in self._columns)
        headings = add_row(0, self.caption, [label(text, "heading") for text in in_two_lines])
        for name, heading in zip(self._columns, headings, strict=True):
            heading.setToolTip(_COLUMN_TIPS[name])
        self.totals = add_row(1, label("All"), [label(NOT_KNOWN, "figure") for _ in self._columns])
        self.switches, self.figures, self.ranges = {}, {}, {None: add_range(1)}
        for class_id, name in enumerate(classes):
            text = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, 100)
            switch = self.switches[name] = QCheckBox(menu_text(text))
            switch.setIcon(class_icon(class_id, classes))
            switch.setToolTip("Untick to hide this class and leave it out of the counts")
            switch.setChecked(name not in box_filter.hidden)
            switch.toggled.connect(self.filter_changed)
            cells = [label(NOT_KNOWN, "count") for _ in self._columns]
            self.figures[name] = add_row(class_id + 2, switch, cells)
            self.ranges[name] = add_range(class_id + 2)
        self._rows.setWidget(rows)
        with QSignalBlocker(self):
            self.slider.setRange(math.ceil(round(lowest * 100, 6)), 100)
            self.slider.setValue(round(box_filter.threshold * 100))

    def show_counts(self, column: int, counts: dict[str, int]) -> None:
        """Fills a column. A class that is hidden or was not looked for shows a dash, not a zero."""
        for name, figures in self.figures.items():
            known = name in counts and self.switches[name].isChecked()
            figures[column].setText(str(counts[name]) if known else NOT_KNOWN)
        self.totals[column].setText(str(sum(counts.values())) if counts else NOT_KNOWN)

    def show_ranges(self, doubts: Doubts) -> None:
        """Puts a range that can be clicked beside each total that has doubtful links."""
        for name, link in self.ranges.items():
            count = doubts.overall if name is None else doubts.by_class.get(name)
            bounds = count.bounds if count else ""
            link.setText(bounds if len(bounds) <= _LONGEST_RANGE else "(range)")
            link.setToolTip(f"{count}, until you have checked the possible doubles  (D)")
            link.setVisible(bool(bounds))
