"""Shows height, speed and heading under the video, with the map's buttons."""

from collections.abc import Callable

from PySide6.QtWidgets import QSizePolicy, QWidget

from app.flight.review.remarks import readout
from app.ui.flights.open_flight import OpenFlight
from app.ui.widgets.basics import Grow, button, label, row, tip


class TelemetryStrip(QWidget):
    def __init__(
        self,
        flight: OpenFlight,
        toggle_map: Callable[[], None],
        set_up: Callable[[], None],
        open_search: Callable[[], object],
    ) -> None:
        super().__init__()
        self.setObjectName("transport")
        self._flight = flight
        self.readout = label()
        self.readout.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.map = tip(button("Show map", toggle_map, "G"), "The path and sightings, from above")
        files = tip(button("Telemetry…", set_up, "T"), "Flight logs, the camera, and a base map")
        search = tip(
            button("Search…", open_search, "Ctrl+F"), "The search area, ground seen and gaps"
        )
        self.setLayout(row(Grow(self.readout), self.map, search, files, margins=(12, 6, 12, 0)))
        flight.slow_updates.add(self, self._show, flight.shot_changed, flight.changed)

    def _show(self) -> None:
        geodata = self._flight.review.flight.geodata
        text = readout(geodata.telemetry, self._flight.pose) if geodata.sources else "No telemetry"
        self.readout.setText(text)
