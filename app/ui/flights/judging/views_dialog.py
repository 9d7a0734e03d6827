"""Shows every view of a sighting or a spot side by side, cut from the full-size pictures."""

from functools import partial
from typing import Self

from PySide6.QtCore import QSize, Signal
from PySide6.QtWidgets import QWidget

from app.flight.review.review import SightingRef
from app.flight.review.spot_views import Basis, SpotView
from app.flight.store.edits import Standing, TimedBox
from app.flight.store.labels import as_box
from app.operations.reviewing import read_views
from app.ui.flights.judging.captions import title_of
from app.ui.flights.judging.job_dialog import JobDialog
from app.ui.flights.open_flight import OpenFlight
from app.ui.widgets.basics import button
from app.ui.widgets.picture_grid import GridItem, PictureGrid

_PICTURE = 420, 268  # so that three by two fit in a window of 1366 by 700


class ViewsDialog(JobDialog):
    """It is accepted when the operator goes to one of the views."""

    decided = Signal(str)
    """Carries a verdict on the sighting."""

    def __init__(
        self, parent: QWidget, flight: OpenFlight, subject: SightingRef | TimedBox, name: str
    ) -> None:
        super().__init__(parent, flight, f"Every view of {name}")
        self.views: list[SpotView] = []
        self.pictures: list[bytes] = []
        """The job's thread adds to these two lists, and never takes from them."""
        self._subject, self._name = subject, name
        self.grid = PictureGrid(self._grid_item, QSize(*_PICTURE), lines=1)
        verdicts = (
            button("Confirm  (C)", partial(self._decide, "confirmed"), "C"),
            button("Dismiss  (X)", partial(self._decide, "dismissed"), "X"),
        )
        for each in verdicts:
            each.setEnabled(isinstance(subject, SightingRef))
        show = button("Show in the picture", self._go_to_view, role="primary")
        show.setDefault(True)
        self.lay_out(self.grid, *verdicts, show, button("Close  (V)", self.reject, "V"))
        self.grid.doubleClicked.connect(self._go_to_view)
        self.ticks.timeout.connect(self._show_pictures)
        listeners = self.views.extend, self.pictures.append
        self.run(partial(read_views, flight.folder, subject, _PICTURE, *listeners), self._finish)
        self.open()

    @classmethod
    def of_sighting(cls, parent: QWidget, flight: OpenFlight, row: int) -> Self:
        ref = flight.review.ref(row)
        assert ref
        return cls(parent, flight, ref, title_of(flight.review, row))

    def _show_pictures(self) -> None:
        self.grid.set_count(len(self.views))
        if self.views and self.grid.current < 0:
            self.grid.choose(0)

    def _finish(self, _: None) -> None:
        self._show_pictures()
        flight, count = self.flight.review.flight, len(self.views)
        text = f"{count} views of {self._name}."
        if count == 0:
            text = "No picture is known to show that ground."
        elif count == 1:
            text = f"No other picture is known to show {self._name}."
        elif not flight.only_stills:
            text = f"{count} views of {self._name}, spread over the times when it was in view."
        if self.flight.review.unexamined():
            text += " There may be more in what has not been examined."
        self.message.setText(text)

    def _decide(self, standing: Standing) -> None:
        self.reject()
        self.decided.emit(standing)

    def _go_to_view(self) -> None:
        if self.grid.current >= 0:
            flight, view = self.flight, self.views[self.grid.current]
            self.accept()
            if isinstance(self._subject, SightingRef):
                flight.select(flight.review.row_of(self._subject), jump=False)
            flight.show_spot((view.time_s, as_box(view.xyxy)))

    def _grid_item(self, position: int) -> GridItem:
        view, is_read = self.views[position], position < len(self.pictures)
        jpeg = self.pictures[position] if is_read else b""
        remark = "the file is missing" if is_read and not jpeg else view.basis.value
        if view.basis is Basis.MATCHED and not isinstance(self._subject, SightingRef):
            remark = ""
        name = self.flight.review.flight.name_of_moment(view.time_s)
        return GridItem(jpeg, (f"{name}   {remark}",), faint=view.basis is not Basis.BOXED)
