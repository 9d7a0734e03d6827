"""Switches the Flights workspace between the library, the sites, and an open flight's pages."""

from functools import cached_property, partial
from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from app.flight.review.review import Review
from app.flight.store.edits import Anchor, TimedBox
from app.operations.jobs import Job
from app.ui.flights import garbage
from app.ui.flights.controller import FlightController
from app.ui.flights.counts.counts_page import CountsPage
from app.ui.flights.judging.crop_page import CropPage
from app.ui.flights.labelling.label_page import LabelPage
from app.ui.flights.library_page import LibraryPage
from app.ui.flights.open_flight import OpenFlight
from app.ui.flights.review_buffer import open_review
from app.ui.flights.review_page import ReviewPage
from app.ui.sites.sites_page import SitesPage

_BREATHER_MS = 5  # building the page and showing it would be too long a stall together


class FlightsWorkspace(QStackedWidget):
    retraining_requested = Signal(object)

    def __init__(self, controller: FlightController) -> None:
        super().__init__()
        self._controller = controller
        self.library = LibraryPage(controller)
        self.page: ReviewPage | None = None
        self.editor: LabelPage | None = None
        self.crops: CropPage | None = None
        self.counts: CountsPage | None = None
        self._opening: Job | None = None
        self._unshown: ReviewPage | None = None
        self._outside: QWidget = self.library  # the page that closing a flight leads back to
        self.addWidget(self.library)
        controller.library.open_requested.connect(self._open)
        controller.library.spot_requested.connect(self._open)
        controller.sites.zone_requested.connect(partial(self._open, drawing="zone"))
        controller.sites.open_requested.connect(self._open_sites)

    @cached_property
    def sites(self) -> SitesPage:
        """It is built when it is first wanted, so that the window opens sooner."""
        page = SitesPage(self._controller)
        page.left.connect(self._leave_sites)
        self.addWidget(page)
        return page

    def close_flight(self) -> None:
        if self._opening:
            self._opening.cancel()
        self._close_editor()
        if page := self.page or self._unshown:
            self.page = self._unshown = None
            self.setCurrentWidget(self._outside)  # or the next page shows, with its flight closed
            page.flight.close()
            self.removeWidget(page)
            page.deleteLater()
            for other in filter(None, (self.crops, self.counts)):
                self.removeWidget(other)
                other.deleteLater()
            self.crops = self.counts = None
            if self._outside is self.library:
                self.library.grid.setFocus()
        garbage.collect_as_usual()

    def _open_sites(self, site_id: str) -> None:
        self._outside = self.sites
        self.close_flight()
        self.setCurrentWidget(self.sites)
        self.sites.open(site_id)
        self.sites.choice.setFocus()

    def _leave_sites(self) -> None:
        self._outside = self.library
        self.setCurrentWidget(self.library)

    def _open(self, folder: Path, spot: TimedBox | None = None, *, drawing: str = "") -> None:
        self.close_flight()
        garbage.exempt_existing()
        self._controller.library.refresh()
        job = Job(partial(open_review, folder), partial(self._build_page, folder, spot, drawing))
        self._opening = self._controller.jobs.reviewing.add(job)

    def _build_page(
        self, folder: Path, spot: TimedBox | None, drawing: str, review: Review
    ) -> None:
        with self._controller.reporting():
            self._unshown = page = ReviewPage(OpenFlight(self._controller, folder, review), self)
            page.left.connect(self.close_flight)
            page.labelling_requested.connect(self._open_editor)
            page.crops_requested.connect(self._open_crops)
            page.counts_requested.connect(self._open_counts)
            QTimer.singleShot(_BREATHER_MS, self, partial(self._show_page, spot, drawing))
            self._controller.sites.attend_to(folder)

    def _show_page(self, spot: TimedBox | None, drawing: str) -> None:
        if page := self._unshown:
            self.page, self._unshown = page, None
            self.setCurrentIndex(self.addWidget(page))
            page.video.setFocus()
            if self._outside is not self.library:
                page.back.setText("Back to site")
            if spot:
                page.flight.select(page.flight.review.row_at(Anchor(*spot, "")), jump=False)
                page.flight.show_spot(spot)
            if drawing:
                self._open_counts(drawing)

    def _open_crops(self, class_name: str) -> None:
        if self.page:
            if not self.crops:
                self.crops = CropPage(self.page.flight)
                self.crops.left.connect(self._return_to_page)
                self.addWidget(self.crops)
            self.setCurrentWidget(self.crops)
            self.crops.open(class_name)

    def _open_counts(self, drawing: str) -> None:
        if self.page:
            if not self.counts:
                self.counts = CountsPage(self.page.flight)
                self.counts.left.connect(self._return_to_page)
                self.addWidget(self.counts)
            self.setCurrentWidget(self.counts)
            self.counts.open(drawing)

    def _return_to_page(self) -> None:
        if self.page:
            self.setCurrentWidget(self.page)
            self.page.video.setFocus()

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
            self._return_to_page()
            self.removeWidget(editor)
            editor.deleteLater()
