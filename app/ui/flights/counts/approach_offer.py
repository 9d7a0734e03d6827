"""Offers the lines that the paths suggest, where a table has nothing to show yet."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from app.counting.lines_and_zones import LineOrZone
from app.ui.flights.counts.flight_pane import FlightPane
from app.ui.widgets.basics import Grow, button, column, label, row

_BY_HAND = "New line counts what crosses it, by direction. New zone counts what is inside it."


class ApproachOffer(QWidget):
    accepted = Signal(object)
    """Carries the proposed lines."""
    drawing_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._pane: FlightPane | None = None
        self.title, self._advice = label(role="figure", wrap=True), label(role="muted", wrap=True)
        for each in (self.title, self._advice):
            each.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._advice.setMinimumHeight(80)
        self.button = button("", self._act, "Y", role="primary")
        self.button.setMinimumSize(220, 40)
        parts = self.title, self._advice, row(None, self.button, None)
        self.setLayout(column(Grow(None, 2), *parts, Grow(None, 3), spacing=10))

    def show_for(self, pane: FlightPane) -> None:
        """Says how far the proposal has got, and puts any on the pane's picture."""
        self._pane, flight, action = pane, pane.flight, ""
        lines = self._proposed if pane.shows_paths else []
        if flight.controller.is_examining(flight.folder):
            title, advice = "Still examining", "Approaches are proposed when that has finished."
        elif pane.is_reading_paths:
            title, advice = "Looking at the paths…", _BY_HAND
        elif len(lines) > 1:
            title, action = f"{len(lines)} approaches found", "Use these approaches  (Y)"
            advice = "They are the amber lines. You can drag and rename them afterwards."
        elif lines:
            title, action = "One road found", "Use this line  (Y)"
            advice = "It is the amber line. You can drag and rename it afterwards."
        elif pane.site and not self._proposed:
            title, action = "No approaches found", "Draw the approaches  (Y)"
            advice = f"The paths show no junction, or too few go right through it.\n\n{_BY_HAND}"
        else:
            title, advice = "Nothing to count yet", _BY_HAND
            has_paths = flight.review.examination and not flight.review.flight.only_stills
            action = "Find the approaches  (Y)" if has_paths and not flight.missing else ""
        self.title.setText(title)
        self._advice.setText(advice)
        self.button.setText(action)
        self.button.setVisible(bool(action))
        pane.video.proposed = lines
        pane.video.update()

    @property
    def _proposed(self) -> list[LineOrZone]:
        """The proposed lines, unless the flight has one of their names already."""
        if not (self._pane and self._pane.site):
            return []
        taken = {each.name for each in self._pane.flight.review.lines_and_zones.values()}
        lines = self._pane.site.proposed
        return [] if taken & {each.name for each in lines} else lines

    def _act(self) -> None:
        if self._pane and self._pane.site and not self._proposed:
            self.drawing_requested.emit()
        elif self._pane and self._pane.shows_paths:
            self.accepted.emit(self._proposed)
        elif self._pane:
            self._pane.show_paths(True)
