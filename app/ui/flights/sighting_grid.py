"""Shows pictures of sightings in a grid whose arrow keys keep their turn among the edits."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSize
from PySide6.QtGui import QKeyEvent

from app.ui.flights.open_flight import OpenFlight
from app.ui.widgets.picture_grid import GridItem, PictureGrid


class SightingGrid(PictureGrid):
    def __init__(
        self,
        item_at: Callable[[int], GridItem],
        flight: OpenFlight,
        picture: QSize,
        name: str,
        lines: int = 2,
    ) -> None:
        super().__init__(item_at, picture, lines)
        self.setAccessibleName(name)
        self._flight = flight

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self._flight.is_behind:  # Qt deletes the event itself when this returns
            copy = QKeyEvent(event.type(), event.key(), event.modifiers(), event.text())
            self._flight.in_turn(partial(super().keyPressEvent, copy))
        else:
            super().keyPressEvent(event)
