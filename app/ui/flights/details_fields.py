"""The fields for the incident, the operator and the aircraft, which a report shows."""

from PySide6.QtWidgets import QFormLayout, QLineEdit

from app.export.request import MOST_DETAIL_CHARACTERS
from app.flight.store.flight import Details, Facts
from app.operations.flight_details import suggested_details
from detector.labels.text import tidy

_HINTS = {
    "incident": "Its name or number",
    "operator": "Who flew, or who reviewed",
    "aircraft": "Its model or registration",
}


class DetailsFields:
    def __init__(self, form: QFormLayout, facts: Facts) -> None:
        """Adds a row to the form for each field."""
        self.edits: dict[str, QLineEdit] = {}
        details = suggested_details(facts)
        for name, hint in _HINTS.items():
            edit = QLineEdit(getattr(details, name), placeholderText=hint)
            edit.setMaxLength(MOST_DETAIL_CHARACTERS)
            form.addRow(name.title(), edit)
            self.edits[name] = edit

    @property
    def details(self) -> Details:
        return Details(**{name: tidy(edit.text()) for name, edit in self.edits.items()})
