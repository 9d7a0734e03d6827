"""Runs the background jobs that change one flight, and holds the window's other controllers."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from app.analysis.planning import PassPlanner
from app.flight.store.flight import Flight
from app.live.detector_worker import LoadedModel
from app.operations.analyzing import examine_flight
from app.operations.copying import copy_lines
from app.operations.flights import follow_drawn_boxes, make_proxies, relink_footage
from app.operations.jobs import Job
from app.operations.model_choice import ExaminationSettings
from app.operations.tak_markers import TakMarkers
from app.operations.telemetry import attach_in_library, change_flight
from app.system.threads.progress import Progress
from app.ui.controllers.exports import ExportController
from app.ui.controllers.job_queues import JobQueues
from app.ui.controllers.library import LibraryController
from app.ui.controllers.searches import SearchController
from app.ui.controllers.sites import SiteController
from app.ui.session import Session


class FlightController(QObject):
    flight_changed = Signal(object)
    """Carries the folder of a flight that a job or a recording has written to."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.jobs = JobQueues(session)
        self.exports = ExportController(session, self.jobs)
        self.library = LibraryController(session, self.jobs, self.exports)
        self.searches = SearchController(self.jobs)
        self.sites = SiteController(session, self.jobs)
        self.left_at_s: dict[Path, float] = {}
        """The time of the frame that was last on screen, for each flight."""
        self.reporting, self.notice, self.news = session.reporting, session.notice, session.news
        self._session = session
        self.jobs.ended.connect(self._announce_change)
        self.library.examination_requested.connect(self.examine)
        self.sites.flight_changed.connect(self.flight_changed)

    @property
    def model(self) -> LoadedModel | None:
        """The model that flights are examined with, or None while it is loading."""
        return self._session.run.status().for_recordings

    @property
    def markers(self) -> TakMarkers:
        return self._session.markers

    @property
    def device(self) -> str:
        return self._session.device

    def is_examining(self, folder: Path) -> bool:
        return any(job.flight == folder for job in self.jobs.examining.pending)

    def is_waiting(self, folder: Path) -> bool:
        """Returns whether its examination is queued behind another's."""
        return any(job.flight == folder for job in self.jobs.examining.pending[1:])

    def examine(
        self, folder: Path, *, again: bool = False, planner: PassPlanner | None = None
    ) -> None:
        """Queues an examination with the model in use, unless the flight has one queued."""
        model = str(self.model.path) if self.model else None
        settings = ExaminationSettings(model, device=self.device, again=again, planner=planner)
        self.queue_examination(folder, partial(examine_flight, folder, settings, self.notice.emit))

    def queue_examination(
        self,
        folder: Path,
        work: Callable[[Progress], Any],
        then: Callable[[Any], None] = lambda result: None,
    ) -> None:
        """Queues work that examines a flight, unless the flight has some queued."""

        def finish(result: object) -> None:
            self.sites.attend_to(folder, is_new_result=True)
            then(result)

        if not self.is_examining(folder):
            self.jobs.examining.add(Job(work, finish, flight=folder))
            self.library.changed.emit()

    def recording_saved(self, folder: Path) -> None:
        self.flight_changed.emit(folder)
        self.library.refresh()

    def make_proxies(self, folder: Path, then: Callable[[bool], None]) -> Job:
        return self.jobs.proxies.add(Job(partial(make_proxies, folder), then))

    def relink(self, folder: Path, source: Path) -> None:
        self.jobs.files.add(Job(partial(relink_footage, folder, source), flight=folder))

    def attach(self, folder: Path, sources: Sequence[Path]) -> None:
        work = partial(attach_in_library, folder, sources, self.notice.emit)
        self.jobs.files.add(Job(work, self._card_attached, flight=folder))

    def reposition(
        self, folder: Path, action: Callable[[Flight], None], then: Callable[[str], None]
    ) -> Job:
        """Changes a flight's telemetry or maps, without waiting for any export. `then` gets the
        reason for a refusal, or an empty string."""
        return self.jobs.read(partial(change_flight, folder, action), then)

    def follow_drawn_boxes(self, folder: Path) -> None:
        self.jobs.files.add(Job(partial(follow_drawn_boxes, folder), flight=folder))

    def copy_lines(self, source: Path, target: Path) -> None:
        self.jobs.files.add(Job(partial(copy_lines, source, target), flight=target))

    def _card_attached(self, folder: Path | None) -> None:
        if folder:
            self.news.emit(
                "The card's video is aligned. It is also in All flights at full size, with your "
                "verdicts and boxes."
            )
            self.examine(folder)

    def _announce_change(self, job: Job) -> None:
        if job.flight:
            self.flight_changed.emit(job.flight)
