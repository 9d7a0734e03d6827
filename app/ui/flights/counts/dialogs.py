"""Asks for a line's or zone's names, a missed crossing, and the length of a known distance."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from PySide6.QtWidgets import QComboBox, QDialog, QDoubleSpinBox, QFormLayout, QLineEdit, QWidget

from app.counting.junctions import SIDES
from app.counting.lines_and_zones import LineOrZone
from app.flight.counts.snapshot import ReviewSnapshot
from app.operations.counting import shape_revisions
from app.ui.flights.open_flight import OpenFlight
from app.ui.widgets.basics import dialog_buttons, label
from detector.errors import UserError
from detector.labels.text import tidy

_ARROWS = "→↘↓↙←↖↑↗"
_LONGEST_DISTANCE_M = 5000


class _Form(QDialog):
    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(420)
        self._form = QFormLayout(self, verticalSpacing=12, horizontalSpacing=16)
        self._form.setContentsMargins(20, 20, 20, 20)

    def ask(self) -> bool:
        is_accepted = bool(self.exec())
        self.deleteLater()
        return is_accepted


class NamesDialog(_Form):
    def __init__(
        self, parent: QWidget, flight: OpenFlight, edit_id: int, on_screen: LineOrZone
    ) -> None:
        """`on_screen` is the shape as the operator now sees it, which sets the arrows."""
        super().__init__(parent, "Rename")
        self._flight, self._edit_id = flight, edit_id
        self._shape = shape = flight.review.lines_and_zones[edit_id]
        self.name = QLineEdit(shape.name)
        self.name.selectAll()
        self.directions = [QLineEdit(shape.direction(forward=way)) for way in (True, False)]
        self.approach = QComboBox()
        self.approach.addItem("If the lines ring a junction", (None, ""))
        self.approach.addItem("No", (False, ""))
        self.approach.addItem("Yes", (True, ""))
        for side in SIDES:
            self.approach.addItem(f"Yes, on the {side} side", (True, side))
        choices = [tuple(self.approach.itemData(i)) for i in range(self.approach.count())]
        self.approach.setCurrentIndex(
            choices.index((bool(shape.side) or shape.approach, shape.side))
        )
        self.problem = label(role="warning", wrap=True)
        self._form.addRow("Name", self.name)
        if shape.is_line:
            x, y = np.subtract(on_screen.points[1], on_screen.points[0])
            eighths = round(np.arctan2(-x, y) / (np.pi / 4))
            for edit, turn in zip(self.directions, (0, 4), strict=True):
                self._form.addRow(f"Direction  {_ARROWS[(eighths + turn) % 8]}", edit)
            self._form.addRow("An approach?", self.approach)
        self._form.addRow(self.problem)
        self._form.addRow(dialog_buttons(self, "Save"))

    @property
    def shape(self) -> LineOrZone:
        shape = replace(self._shape, name=tidy(self.name.text()))
        if not shape.is_line:
            return shape
        forward, backward = (tidy(each.text()) for each in self.directions)
        if (forward, backward) != shape.with_fixed_directions().directions:
            shape = replace(shape, directions=(forward, backward))
        approach, side = self.approach.currentData()
        return replace(shape, approach=approach, side=side)

    def accept(self) -> None:
        try:
            shape_revisions(self._flight.review, [(self._edit_id, replace(self.shape, side=""))])
        except UserError as error:
            self.problem.setText(str(error))
        else:
            super().accept()


class MissedCrossingDialog(_Form):
    def __init__(
        self, parent: QWidget, intro: str, flight: ReviewSnapshot, classes: Sequence[str]
    ) -> None:
        super().__init__(parent, "Add a crossing")
        self.way, self.study_class = QComboBox(), QComboBox()
        self._ways: list[tuple[str, str]] = []
        for line_id, shape in flight.lines_and_zones.items():
            for forward in (True, False):
                text = f"{shape.name}, {flight.direction_name(shape, forward=forward)}"
                self._ways.append((shape.name, shape.direction(forward=forward)))
                self.way.addItem(text, (line_id, forward))
        self.study_class.addItems(list(classes))
        self._form.addRow(label(intro, "muted", wrap=True))
        self._form.addRow("It crossed", self.way)
        self._form.addRow("It is a", self.study_class)
        self._form.addRow(dialog_buttons(self, "Add"))

    def suggest(self, name: str, direction: str) -> None:
        """Chooses that line or zone, and that direction of it if one is given."""
        fits = [line == name and direction in ("", way) for line, way in self._ways]
        self.way.setCurrentIndex(fits.index(True) if any(fits) else 0)


class DistanceDialog(_Form):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "Set the scale")
        self.metres = QDoubleSpinBox(suffix=" m", minimum=0, maximum=_LONGEST_DISTANCE_M)
        self.metres.selectAll()
        self._form.addRow("Those points are apart by", self.metres)
        self._form.addRow(dialog_buttons(self, "Set the scale"))
