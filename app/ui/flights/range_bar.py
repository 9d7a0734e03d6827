"""Holds the range of a flight that the operator has marked, to export or look harder at."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QPushButton, QWidget

from app.flight.store.spans import Span
from app.ui.flights.open_flight import OpenFlight
from app.ui.widgets.basics import button, tip


class RangeBar(QWidget):
    """The base of the widgets that show a flight from end to end."""

    range_changed = Signal()

    def __init__(self, flight: OpenFlight) -> None:
        super().__init__(focusPolicy=Qt.FocusPolicy.StrongFocus)
        self.marked: Span | None = None
        self._flight = flight
        self.range_changed.connect(self.update)

    def range_buttons(self) -> tuple[QPushButton, ...]:
        """Makes the buttons that clear the range and mark its ends."""
        clear = button("Clear range", self.clear_range)
        start = button("Range from", lambda: self.mark(start=True), "I")
        end = button("Range to", lambda: self.mark(start=False), "O")
        clear.hide()
        self.range_changed.connect(lambda: clear.setVisible(bool(self.marked)))
        tip(start, "The range to export or look harder at starts here")
        return clear, start, tip(end, "That range ends with this picture")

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
