"""Holds the range of a flight that the operator has marked, for an export or a harder look."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from app.flight.store.spans import Span
from app.ui.flights.open_flight import OpenFlight


class RangeBar(QWidget):
    """The base of the widgets that show a flight from end to end."""

    range_changed = Signal()

    def __init__(self, flight: OpenFlight) -> None:
        super().__init__(focusPolicy=Qt.FocusPolicy.StrongFocus)
        self.marked: Span | None = None
        self._flight = flight
        self.range_changed.connect(self.update)

    def mark(self, *, start: bool) -> None:
        """Moves one end of the range to the picture on screen."""
        if shot := self._flight.shot:
            duration_s = self._flight.review.flight.duration_s
            from_s, to_s = self.marked or (0, duration_s)
            if start:
                self.marked = shot.time_s, to_s if to_s > shot.time_s else duration_s
            else:
                self.marked = from_s if from_s < shot.end_s else 0, shot.end_s
            self.range_changed.emit()

    def clear_range(self) -> None:
        self.marked = None
        self.range_changed.emit()
