"""Shows where the chosen sighting is, with a button to copy its coordinates."""

from functools import partial

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMenu, QWidget

from app.geo.coordinates import FORMS, USUAL_FORM
from app.geo.position import Position
from app.ui.flights.open_flight import OpenFlight
from app.ui.widgets.basics import Grow, button, key_text, label, row


class PositionLine(QWidget):
    _form = USUAL_FORM
    """This is the coordinate format that was last copied, in any flight."""

    def __init__(self, flight: OpenFlight) -> None:
        super().__init__()
        self._flight = flight
        self.text = label(wrap=True)
        self.text.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 6)
        self.forms = QMenu(self)
        self.forms.aboutToShow.connect(self._fill_forms)
        self._copy = button("Copy", lambda: None)
        self._copy.setMenu(self.forms)
        self._copy.setToolTip(key_text("Ctrl+C"))
        self.setLayout(row(Grow(self.text), self._copy, margins=0))
        flight.changed.connect(self._show)
        flight.selection_changed.connect(self._show)

    def showEvent(self, event: object) -> None:
        self._show()

    def copy(self, form: str = "") -> None:
        PositionLine._form = form or self._form
        if position := self._position():
            QGuiApplication.clipboard().setText(position.for_pasting(self._form))
            self._show()
            self._copy.setText("Copied")

    def _position(self) -> Position | None:
        return self._flight.review.position(self._flight.row) if self._flight.row >= 0 else None

    def _fill_forms(self) -> None:
        self.forms.clear()
        if position := self._position():
            for form, written in FORMS.items():
                text = f"{form}\t{written(position.lat, position.lon)}"
                self.forms.addAction(text, partial(self.copy, form))

    def _show(self) -> None:
        flight, position = self._flight, self._position()
        text = f"{position.written(self._form)}\n{position.caveat}" if position else "No position."
        if not flight.review.positions.geolocation:
            text = "Positions have yet to be worked out."
        self.text.setText(text if flight.row >= 0 else "No sighting is chosen.")
        self._copy.setText("Copy")
        self._copy.setEnabled(position is not None)
