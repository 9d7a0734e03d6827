"""Runs the library's jobs, and brings their ends into Qt's thread."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakSet

from PySide6.QtCore import QFile, QMetaMethod, QObject, Qt, Signal

from app.export.request import Request
from app.flight import library
from app.flight.ingest import library_import
from app.flight.store.database import is_flight
from app.flight.store.flight import Flight
from app.flight.store.recording import is_being_recorded
from app.live.detector_worker import LoadedModel
from app.operations import flights as flight_operations
from app.operations import models as model_operations
from app.operations import telemetry as telemetry_operations
from app.operations.jobs import Job, JobQueue
from app.operations.labelling import write_labels
from app.retraining.runs import sources_in_use
from app.system.threads.progress import Progress
from app.telemetry.files import TELEMETRY_SUFFIXES
from app.ui.session import Session
from app.ui.widgets.saving import SavePlace
from detector.errors import UserError

_CLOSE_WAIT_S = 5.0  # for a cancelled job to save, or to take away its half-written file


class FlightController(QObject):
    library_changed = Signal()
    flight_changed = Signal(object)
    open_requested = Signal(object)
    telemetry_offered = Signal(object)
    """Subtitles or logs, for the flight that is open."""
    notice = Signal(str)
    saved = Signal(object)
    """A file that was exported."""
    _ended = Signal(object)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.summaries: list[library.Summary] = []
        self.left_at_s: dict[Path, float] = {}
        """Each flight's last frame on screen."""
        self.shown_in_place: WeakSet[Job] = WeakSet()
        """Jobs whose owner shows their progress, since the strip would move the picture."""
        self.save_place = SavePlace()
        self._session = session
        self.reporting, self.news = session.reporting, session.news
        self._closed = self._opens_import = False
        self._exports: dict[Job, Request | None] = {}
        self.notice.connect(session.notice)
        self._ended.connect(self._finish, Qt.ConnectionType.QueuedConnection)
        # Lanes, so that nothing short waits for an hour's examining.
        self._examining, self._proxies, self._files, self._glances = (
            JobQueue(name, self._ended.emit)
            for name in ("examining", "proxies", "files", "glances")
        )

    @property
    def lanes(self) -> Sequence[JobQueue]:
        return self._examining, self._files, self._proxies, self._glances

    @property
    def model(self) -> LoadedModel | None:
        return self._session.run.status().for_recordings

    @property
    def exporting(self) -> list[Request]:
        return [each for job in self._files.pending if (each := self._exports.get(job))]

    @property
    def is_exporting(self) -> bool:
        """Also a model, or labels."""
        return any(job in self._exports for job in self._files.pending)

    def is_examining(self, folder: Path) -> bool:
        return any(job.flight == folder for job in self._examining.pending)

    def refresh(self) -> None:
        self.glance(library_import.summarise_library, self._list)

    def glance(self, work: Callable[[Progress], Any], then: Callable[[Any], None]) -> Job:
        """For work that only reads."""
        return self._glances.add(Job(work, then))

    def write(self, work: Callable[[Progress], Any], then: Callable[[Any], None]) -> Job:
        """For work that makes files."""
        return self._files.add(Job(work, then))

    def bring_in(self, paths: Sequence[Path]) -> None:
        if all(path.suffix.lower() in TELEMETRY_SUFFIXES and path.is_file() for path in paths):
            if not self.isSignalConnected(QMetaMethod.fromSignal(self.telemetry_offered)):
                self.notice.emit(
                    "Open the flight that this telemetry belongs to, and drop it there."
                )
            self.telemetry_offered.emit(paths)
            return
        flights = [path.resolve() for path in paths if is_flight(path)]
        for folder in flights:
            with self.reporting():
                library.remember_flight(folder)
            self.open_requested.emit(folder)
        if footage := [path for path in paths if not is_flight(path)]:
            work = partial(library_import.import_footage, footage, self.notice.emit)
            self._opens_import = not self._files.pending  # later, it would interrupt other work
            self._files.add(Job(work, self._imported))

    def examine(self, folder: Path, *, again: bool = False) -> None:
        if not self.is_examining(folder):
            settings = (
                self.model.path if self.model else None,
                self._session.device,
                again,
                self.notice.emit,
            )
            work = partial(flight_operations.examine_flight, folder, *settings)
            self._examining.add(Job(work, flight=folder))
            self.library_changed.emit()

    def recording_saved(self, folder: Path) -> None:
        self.flight_changed.emit(folder)
        self.refresh()

    def make_proxies(self, folder: Path, then: Callable[[bool], None]) -> Job:
        return self._proxies.add(Job(partial(flight_operations.make_proxies, folder), then))

    def relink(self, folder: Path, source: Path) -> None:
        self._files.add(
            Job(partial(flight_operations.relink_footage, folder, source), flight=folder)
        )

    def attach(self, folder: Path, sources: Sequence[Path]) -> None:
        work = partial(telemetry_operations.attach_in_library, folder, sources, self.notice.emit)
        self._files.add(Job(work, self._card_attached, flight=folder))

    def reposition(
        self, folder: Path, action: Callable[[Flight], None], then: Callable[[str], None]
    ) -> Job:
        """Among the quick reads, so it waits for no export. `then` is told of a refusal."""
        return self._glances.add(
            Job(partial(telemetry_operations.change_flight, folder, action), then)
        )

    def follow_drawn_boxes(self, folder: Path) -> None:
        self._files.add(Job(partial(flight_operations.follow_drawn_boxes, folder), flight=folder))

    def copy_lines(self, source: Path, target: Path) -> None:
        self._files.add(Job(partial(flight_operations.copy_lines, source, target), flight=target))

    def export(self, request: Request) -> None:
        work = partial(flight_operations.export_file, request)
        self._exports[self.write(work, self.saved.emit)] = request

    def export_model(self, model: Path, out: Path) -> None:
        work = partial(model_operations.export_model, model, out)
        self._exports[self.write(work, self.saved.emit)] = None

    def export_labels(self, folder: Path, format_name: str, out: Path) -> None:
        work = partial(write_labels, folder, format_name, out)
        self._exports[self.write(work, self.news.emit)] = None

    def try_model(
        self, model: Path, source: Path | None, then: Callable[[model_operations.Trial], None]
    ) -> Job:
        time_s = self.left_at_s.get(source) if source else None
        frame = partial(model_operations.frame_from, source, time_s)
        settings = self._session.device, self.notice.emit
        return self.glance(partial(model_operations.try_model, model, frame, *settings), then)

    def remove(self, folder: Path) -> None:
        """The library's own goes to the system's bin. Another is only taken off the list."""
        with self.reporting():
            busy = [job.flight for lane in self.lanes for job in lane.pending]
            busy += [each for request in self.exporting for each in request.flights]
            busy += sources_in_use()
            if is_being_recorded(folder):
                raise UserError("That flight is being recorded. Stop the recording first.")
            if folder in busy:
                raise UserError("That flight is being worked on. Cancel that first.")
            if not library.is_own(folder):
                library.forget_flight(folder)
            elif not QFile(str(folder)).moveToTrash():
                raise UserError(f"{folder} could not be moved to the bin. Delete it by hand.")
        self.refresh()

    def close(self) -> None:
        self._closed = True
        for lane in self.lanes:
            lane.stop()
        deadline_s = time.monotonic() + _CLOSE_WAIT_S
        for lane in self.lanes:
            lane.join(deadline_s - time.monotonic())

    def _imported(self, imported: library_import.Imported) -> None:
        for folder in imported.new:
            self.examine(folder)
        for folder in imported.known:  # as when a verdict in Live brought it in
            with self.reporting(), Flight(folder) as flight:
                if flight.facts.examination is None:
                    self.examine(folder)
        if len(folders := imported.new + imported.known) == 1 and self._opens_import:
            self.open_requested.emit(folders[0])
        elif imported.known:
            self.notice.emit(f"In the library already: {len(imported.known)} of those flights.")

    def _card_attached(self, folder: Path | None) -> None:
        if folder:
            self.news.emit(
                "The card's video is aligned. It is also in All flights at full size, with your "
                "verdicts."
            )
            self.examine(folder)

    def _list(self, summaries: list[library.Summary]) -> None:
        self.summaries = summaries
        for each in summaries:
            if each.facts and each.facts.recovered:
                self.notice.emit(
                    f"{each.facts.name} was cut off, and has been recovered. It is in Flights."
                )
                with self.reporting(), Flight(each.folder) as flight:
                    flight.change(recovered=False)
        self.library_changed.emit()

    def _finish(self, job: Job) -> None:
        self._exports.pop(job, None)
        job.answered = True
        if self._closed:
            return
        if job.failure:
            self.notice.emit(job.failure)
        if job.succeeded and job.then and not job.progress.cancelled:
            job.then(job.result)
        if job.flight:
            self.flight_changed.emit(job.flight)
        if job.flight or job.then == self._imported:
            self.refresh()
