"""Keeps the window's list of flights up to date, and adds flights to it or removes them."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QFile, QMetaMethod, QObject, Signal

from app.flight.archives.importing import import_archive
from app.flight.archives.unpacking import is_archive
from app.flight.ingest.library_import import Imported, import_footage, summarise_library
from app.flight.library import Summary, remember_flight
from app.flight.store.database import is_flight
from app.operations.footage_copies import copy_footage_in, is_on_another_drive
from app.operations.jobs import Job
from app.operations.library import acknowledge_recovery, is_unexamined, remove_flight, rename_flight
from app.telemetry.files import TELEMETRY_SUFFIXES
from app.ui.controllers.exports import ExportController
from app.ui.controllers.job_queues import JobQueues
from app.ui.session import Session

_STILL_ON_CARD = (
    "The footage stays on its card or drive. Before you reuse that, right-click each flight in "
    "All flights and choose Keep a copy."
)


class LibraryController(QObject):
    changed = Signal()
    added = Signal()
    open_requested = Signal(object)
    spot_requested = Signal(object, object)
    """Carries the folder of a flight to open, and the time and box to show in it."""
    examination_requested = Signal(object)
    """Carries the folder of a flight that was imported and has no results yet."""
    telemetry_offered = Signal(object)
    """Carries the paths of subtitles or logs, for the flight that is open."""

    def __init__(self, session: Session, jobs: JobQueues, exports: ExportController) -> None:
        super().__init__(session)
        self.summaries: list[Summary] = []
        self._session, self._jobs, self._exports = session, jobs, exports
        self._listing: Job | None = None
        self._opens_import = False
        jobs.ended.connect(self._refresh_after)

    def refresh(self) -> None:
        """Lists the flights again in the background, unless a listing is waiting to start."""
        waiting = self._jobs.listing.pending[1:]
        if self._listing not in waiting:
            self._listing = self._jobs.listing.add(Job(summarise_library, self._show))

    def add(self, paths: Sequence[Path]) -> None:
        """Takes in what the operator chose or dropped: flights, archives, footage or telemetry."""
        notify = self._session.notice.emit
        if all(path.suffix.lower() in TELEMETRY_SUFFIXES and path.is_file() for path in paths):
            if not self.isSignalConnected(QMetaMethod.fromSignal(self.telemetry_offered)):
                notify("Open the flight that this telemetry belongs to, and drop it there.")
            self.telemetry_offered.emit(paths)
            return
        self.added.emit()
        for folder in [path.resolve() for path in paths if is_flight(path)]:
            with self._session.reporting():
                remember_flight(folder)
            self.open_requested.emit(folder)
        # A flight that opened after a long wait would interrupt other work.
        archives = list(filter(is_archive, paths))
        footage = [path for path in paths if not (is_flight(path) or path in archives)]
        if archives or footage:
            self._opens_import = not self._jobs.files.pending and len(archives) + bool(footage) == 1
        for archive in archives:
            self._jobs.write(partial(import_archive, archive, notify), self._unpacked)
        if footage:
            self._jobs.write(partial(import_footage, footage, notify), self._imported)

    def rename(self, folder: Path, name: str) -> None:
        self._jobs.quietly(lambda progress: rename_flight(folder, name), lambda _: self.refresh())

    def copy_footage(self, folder: Path, name: str) -> None:
        def finish(_: None) -> None:
            self._session.news.emit(f"{name} now has its own copy of its footage.")

        self._jobs.files.add(Job(partial(copy_footage_in, folder), finish, flight=folder))

    def remove(self, folder: Path) -> None:
        busy = [job.flight for job in self._jobs.pending if job.flight]
        busy += [flight for request in self._exports.requests for flight in request.flights]
        with self._session.reporting():
            remove_flight(folder, busy, lambda path: QFile(str(path)).moveToTrash())
        self.refresh()

    def _unpacked(self, folder: Path) -> None:
        self.refresh()
        if self._opens_import:
            self.open_requested.emit(folder)

    def _imported(self, imported: Imported) -> None:
        folders = imported.new + imported.known
        for folder in folders:
            with self._session.reporting():
                if is_unexamined(folder):  # a known one can be, if a verdict in Live imported it
                    self.examination_requested.emit(folder)
        if imported.new:
            self._jobs.listing.add(Job(lambda _: self._warn_if_on_card(imported.new)))
        if len(folders) == 1 and self._opens_import:
            self.open_requested.emit(folders[0])
        elif known := len(imported.known):
            self._session.notice.emit(f"In the library already: {known} of those flights.")

    def _warn_if_on_card(self, folders: Sequence[Path]) -> None:
        """Runs in a job, since it reads part of every file."""
        if any(map(is_on_another_drive, folders)):
            self._session.notice.emit(_STILL_ON_CARD)

    def _show(self, summaries: list[Summary]) -> None:
        self.summaries = summaries
        for each in summaries:
            if each.facts and each.facts.recovered:
                self._session.notice.emit(
                    f"{each.facts.name} was cut off, and has been recovered. It is in Flights."
                )
                with self._session.reporting():
                    acknowledge_recovery(each.folder)
        self.changed.emit()

    def _refresh_after(self, job: Job) -> None:
        if job.flight or job.then == self._imported:
            self.refresh()
