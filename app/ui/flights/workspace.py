"""Switches the Flights workspace between the library, one open flight and its box editor."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget

from app.ui.flights.controller import FlightController
from app.ui.flights.labelling.label_page import LabelPage
from app.ui.flights.library_page import LibraryPage
from app.ui.flights.open_flight import OpenFlight
from app.ui.flights.review_page import ReviewPage


class FlightsWorkspace(QStackedWidget):
    retraining_requested = Signal(object)

    def __init__(self, controller: FlightController) -> None:
        super().__init__()
        self._controller = controller
        self.library = LibraryPage(controller)
        self.page: ReviewPage | None = None
        self.editor: LabelPage | None = None
        self.addWidget(self.library)
        controller.library.open_requested.connect(self._open)

    def close_flight(self) -> None:
        self._close_editor()
        if page := self.page:
            self.page = None
            page.flight.close()
            self.removeWidget(page)
            page.deleteLater()
            self.library.grid.setFocus()

    def _open(self, folder: Path) -> None:
        with self._controller.reporting():
            flight = OpenFlight(self._controller, folder)
            self.close_flight()
            self.page = ReviewPage(flight)
            self.page.left.connect(self.close_flight)
            self.page.labelling_requested.connect(self._open_editor)
            self.addWidget(self.page)
            self.setCurrentWidget(self.page)
            self.page.video.setFocus()
        self._controller.library.refresh()

    def _open_editor(self) -> None:
        if self.page and not self.editor:
            flight = self.page.flight
            with self._controller.reporting():
                self.editor = LabelPage(flight)
                self.editor.left.connect(self._close_editor)
                self.editor.retraining_requested.connect(
                    lambda: self.retraining_requested.emit(flight.folder)
                )
                self.addWidget(self.editor)
                self.setCurrentWidget(self.editor)
                self.editor.video.setFocus()

    def _close_editor(self) -> None:
        if (editor := self.editor) and self.page:
            self.editor = None
            editor.editing.close()
            self.setCurrentWidget(self.page)
            self.removeWidget(editor)
            editor.deleteLater()
            self.page.video.setFocus()
