"""Shows height, speed and heading under the video, with the Map and Telemetry buttons."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QSizePolicy, QWidget

from app.flight.review.remarks import readout
from app.ui.flights.open_flight import OpenFlight
from app.ui.widgets.basics import button, label, row, tip

_EVERY_MS = 150


class TelemetryStrip(QWidget):
    def __init__(
        self, flight: OpenFlight, toggle_map: Callable[[], None], set_up: Callable[[], None]
    ) -> None:
        super().__init__()
        self.setObjectName("transport")
        self._flight = flight
        self.readout = label()
        self.readout.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.map = tip(button("Show map", toggle_map, "G"), "The path and sightings, from above")
        files = tip(button("Telemetry…", set_up, "T"), "Flight logs, the camera, and a base map")
        layout = row(self.readout, self.map, files)
        layout.setStretch(0, 1)
        layout.setContentsMargins(12, 6, 12, 0)
        self.setLayout(layout)
        self._throttle = QTimer(self, singleShot=True, interval=_EVERY_MS)  # readable while playing
        self._throttle.timeout.connect(self._show)
        flight.shot_changed.connect(lambda: self._throttle.isActive() or self._throttle.start())
        flight.changed.connect(self._show)
        flight.closing.connect(self._throttle.stop)
        self._show()

    def _show(self) -> None:
        review = self._flight.review
        known = review.flight.geodata.sources
        self.readout.setText(readout(review, self._flight.pose) if known else "No telemetry")
