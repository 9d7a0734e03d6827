"""Counts by class, with the filters that decide what is counted."""

import math
from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import (
    QCheckBox,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QScrollArea,
    QSlider,
    QVBoxLayout,
    QWidget,
)

from app.pipeline.counts import BoxFilter
from app.ui.theme import class_colour
from app.ui.widgets.basics import label

_NOT_KNOWN = "\N{EN DASH}"


class CountPanel(QWidget):
    filter_changed = Signal()

    def __init__(self, lowest_score: float) -> None:
        super().__init__()
        self.setFixedWidth(270)
        self.switches: dict[str, QCheckBox] = {}
        self.figures: dict[str, QLabel] = {}
        self.total = label(_NOT_KNOWN, "title")
        self._rows = QScrollArea(widgetResizable=True)
        self._rows.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._rows.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._percent = label()
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName("Confidence threshold")
        self.slider.valueChanged.connect(lambda value: self._percent.setText(f"{value}%"))
        self.slider.valueChanged.connect(self.filter_changed)
        self.slider.setRange(math.ceil(round(lowest_score * 100, 6)), 100)

        layout = QVBoxLayout(self)
        layout.setContentsMargins(16, 12, 16, 14)
        layout.addLayout(_line(label("IN VIEW", "heading"), self.total))
        layout.addWidget(self._rows, 1)
        layout.addLayout(_line(label("CONFIDENCE THRESHOLD", "heading"), self._percent))
        layout.addWidget(self.slider)
        layout.addLayout(_line(label("Miss fewer", "muted"), label("Be surer", "muted")))

    @property
    def box_filter(self) -> BoxFilter:
        hidden = frozenset(name for name, switch in self.switches.items() if not switch.isChecked())
        return BoxFilter(self.slider.value() / 100, hidden)

    def set_model(self, classes: Sequence[str], threshold: float) -> None:
        hidden = self.box_filter.hidden
        rows = QWidget()
        grid = QGridLayout(rows)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setColumnStretch(0, 1)
        grid.setRowStretch(len(classes), 1)
        self.switches, self.figures = {}, {}
        for class_id, name in enumerate(classes):
            swatch = QPixmap(14, 14)
            swatch.fill(class_colour(class_id))
            text = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, 125)
            switch = QCheckBox(text.replace("&", "&&"))
            switch.setIcon(QIcon(swatch))
            switch.setChecked(name not in hidden)
            switch.toggled.connect(self.filter_changed)
            self.switches[name], self.figures[name] = switch, label(_NOT_KNOWN, "figure")
            grid.addWidget(switch, class_id, 0)
            grid.addWidget(self.figures[name], class_id, 1, Qt.AlignmentFlag.AlignRight)
        self._rows.setWidget(rows)
        self.slider.setValue(round(threshold * 100))
        self.filter_changed.emit()

    def show_counts(self, counts: dict[str, int]) -> None:
        """A class that is hidden or was not looked for has no count, which is not a zero."""
        hidden = self.box_filter.hidden
        for name, figure in self.figures.items():
            figure.setText(_NOT_KNOWN if name in hidden else str(counts.get(name, _NOT_KNOWN)))
        self.total.setText(str(sum(counts.values())) if counts else _NOT_KNOWN)


def _line(left: QWidget, right: QWidget) -> QHBoxLayout:
    line = QHBoxLayout()
    line.addWidget(left, 1)
    line.addWidget(right)
    return line
