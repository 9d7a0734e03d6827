"""Ties Live to a search: its map shows the gaps as they close, and its recordings join it."""

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from app.live.run import Status
from app.ui.controllers.searches import SearchWatch
from app.ui.flights.controller import FlightController
from app.ui.live.workspace import LiveWorkspace
from app.ui.search.search_dialog import SearchDialog
from app.ui.session import Session
from app.ui.widgets.basics import button, row, tip
from detector.labels.synonyms import usual_name


class LiveSearch(QObject):
    _covered = Signal(object)

    def __init__(self, live: LiveWorkspace, session: Session, controller: FlightController) -> None:
        super().__init__(live)
        self._live, self._session, self._controller = live, session, controller
        self._ground = live.map.view.add_ground(controller.jobs)
        self.watch = SearchWatch(controller.searches, self)
        footer, set_up = QWidget(), button("Set up a search…", self.open)
        footer.setLayout(row(None, tip(set_up, "An area, to show the gaps as you fly"), None))
        live.welcome.add_footer(footer)
        live.map.search_requested.connect(self.open)
        self.watch.updated.connect(self._show)
        self._covered.connect(self.watch.show_live)
        controller.searches.changed.connect(self._follow_choice)
        controller.flight_changed.connect(self.watch.refresh)
        session.status_changed.connect(self._take_coverage)

    def open(self) -> SearchDialog:
        ref, chart = self._controller.searches.live_ref, self._live.map.view.chart
        backdrop = chart if self._session.run.channels else None
        dialog = SearchDialog(self._live, self._controller, ref, backdrop=backdrop, for_live=True)
        self._covered.connect(dialog.watch.show_live)
        dialog.show()
        return dialog

    def _follow_choice(self) -> None:
        if (ref := self._controller.searches.live_ref) != self.watch.ref:
            self.watch.watch(ref)

    def _take_coverage(self, status: Status) -> None:
        if not (self.watch.ref and status.model):
            return
        channels = self._session.run.channels
        for channel in channels:
            if channel.recorder and channel.recorder.folder:
                self._controller.searches.note_recording(channel.recorder.folder)
        coverages = [coverage for each in channels if (coverage := each.locator.coverage)]
        shown = set(status.model.card.classes) - self._live.panel.box_filter.hidden
        finds_people = "person" in map(usual_name, shown)
        self._covered.emit([each if finds_people else each.unseen for each in coverages])

    def _show(self) -> None:
        overview = self.watch.overview
        self._live.map.search = overview.layer if overview else None
        self._ground.show(overview.pictures if overview else ())
