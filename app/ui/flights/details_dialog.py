"""Lets the operator change a flight's name, when it began, and the details for its report."""

from collections.abc import Callable

from PySide6.QtWidgets import QDialog, QFormLayout, QLineEdit, QWidget

from app.flight.store.flight import Facts, Flight
from app.operations.flight_details import save_details
from app.ui.flights.details_clock import ClockFields
from app.ui.flights.details_fields import DetailsFields
from app.ui.widgets.basics import dialog_buttons
from detector.labels.text import tidy


class DetailsDialog(QDialog):
    def __init__(self, parent: QWidget, facts: Facts) -> None:
        super().__init__(parent)
        self.setWindowTitle("Flight details")
        self.setMinimumWidth(440)
        self._facts = facts
        self.name = QLineEdit(facts.name, maxLength=200)
        self.name.selectAll()
        layout = QFormLayout(self, verticalSpacing=12)
        layout.setContentsMargins(20, 20, 20, 20)
        layout.addRow("Name", self.name)
        self.clock = ClockFields(layout, facts)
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
        return {"name": tidy(self.name.text()) or self._facts.name, **self.clock.changes()}
