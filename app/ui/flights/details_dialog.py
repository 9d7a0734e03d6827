"""Lets the operator change a flight's name, when it began, and the details for its report."""

from collections.abc import Callable
from datetime import datetime

from PySide6.QtCore import QDate, QDateTime, QTime, QTimeZone
from PySide6.QtWidgets import QCheckBox, QDateTimeEdit, QDialog, QFormLayout, QLineEdit, QWidget

from app.flight.store.flight import Facts, Flight
from app.operations.flight_details import save_details
from app.ui.flights.details_fields import DetailsFields
from app.ui.widgets.basics import dialog_buttons, label
from detector.labels.text import tidy


class DetailsDialog(QDialog):
    def __init__(self, parent: QWidget, facts: Facts) -> None:
        super().__init__(parent)
        self.setWindowTitle("Flight details")
        self.setMinimumWidth(440)
        self._facts = facts
        self.name = QLineEdit(facts.name, maxLength=200)
        self.name.selectAll()
        day, time = facts.started.timetuple()[:3], facts.started.timetuple()[3:6]
        self.started = QDateTimeEdit(displayFormat="yyyy-MM-dd  HH:mm:ss")
        self.started.setTimeZone(QTimeZone.utc())  # so that Qt shows the numbers as they are
        self.started.setDateTime(QDateTime(QDate(*day), QTime(*time), QTimeZone.utc()))
        source = "guessed from the file's date" if facts.clock_guessed else "the camera's, or yours"
        layout = QFormLayout(self, verticalSpacing=12)
        layout.setContentsMargins(20, 20, 20, 20)
        layout.addRow("Name", self.name)
        layout.addRow("Began", self.started)
        layout.addRow(label(f"Counting intervals follow this clock, which is {source}.", "muted"))
        self.is_right = QCheckBox("This time is right")
        layout.addRow(self.is_right)
        layout.setRowVisible(self.is_right, facts.clock_guessed)
        self.fields = DetailsFields(layout, facts)
        layout.addRow(dialog_buttons(self, "Save"))

    def saver(self) -> Callable[[Flight], None]:
        """Returns a function that saves what the dialog now holds, and that can outlive it."""
        changes, details = self.changes(), self.fields.details

        def save(flight: Flight) -> None:
            flight.change(**changes)
            save_details(flight, details)

        return save

    def changes(self) -> dict[str, object]:
        text = self.started.dateTime().toString("yyyy-MM-ddTHH:mm:ss")
        started = datetime.fromisoformat(text).replace(tzinfo=self._facts.started.tzinfo)
        moved = started != self._facts.started.replace(microsecond=0)
        known = moved or self.is_right.isChecked()
        clock = {"started": started, "clock_guessed": False} if known else {}
        return {"name": tidy(self.name.text()) or self._facts.name, **clock}
