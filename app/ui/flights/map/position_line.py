"""Shows where the chosen sighting is, with a button to hand that over."""

from PySide6.QtWidgets import QWidget

from app.export.spots import spot_of
from app.geo.position import Position
from app.operations.hand_over import coordinate_form
from app.ui.flights.open_flight import OpenFlight
from app.ui.hand_over.spot_menu import SpotMenu, copy_coordinates
from app.ui.widgets.basics import Grow, button, key_text, label, row, tip


class PositionLine(QWidget):
    def __init__(self, flight: OpenFlight) -> None:
        super().__init__()
        self._flight = flight
        self.text = label(wrap=True)
        self.text.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 6)
        self.menu = SpotMenu(self, flight.controller.markers)
        self.menu.aboutToShow.connect(self._fill_menu)
        self.menu.triggered.connect(self._show)  # the format may have changed
        self._button = button("Hand over", lambda: None)
        self._button.setMenu(self.menu)
        self._button.setMinimumWidth(self._button.sizeHint().width())
        tip(self._button, "Copy it, show a QR code, or send it to TAK", key_text("Ctrl+C"))
        self.setLayout(row(Grow(self.text), self._button, margins=0))
        flight.changed.connect(self._show)
        flight.selection_changed.connect(self._show)

    def showEvent(self, event: object) -> None:
        self._show()

    def copy(self) -> None:
        if position := self._position():
            copy_coordinates(position, coordinate_form())
            self._button.setText("Copied")

    def _position(self) -> Position | None:
        return self._flight.review.position(self._flight.row) if self._flight.row >= 0 else None

    def _fill_menu(self) -> None:
        self.menu.clear()
        if self._flight.row >= 0:
            self.menu.show_spot(spot_of(self._flight.review, self._flight.row))

    def _show(self) -> None:
        flight, position = self._flight, self._position()
        if flight.row < 0:
            self.text.setText("No sighting is chosen.")
        elif position:
            self.text.setText(f"{position.written(coordinate_form())}\n{position.caveat}")
        elif flight.review.positions.outdated:
            self.text.setText("Positions have yet to be worked out.")
        else:
            self.text.setText("No position.")
        self._button.setText("Hand over")
        self._button.setEnabled(position is not None)
