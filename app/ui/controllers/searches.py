"""Changes searches in the background, and keeps each map's view of a search up to date."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from app.flight.maps.overview import Overview
from app.flight.store.flight import SearchRef
from app.geo.coverage import Coverage
from app.operations.jobs import Job
from app.operations.searches import add_flight, build_ground_picture, search_overview
from app.system.threads.progress import Progress
from app.ui.controllers.job_queues import JobQueues

_LIVE_EVERY_MS = 2000


class SearchController(QObject):
    changed = Signal()
    """Emitted when any search may have changed, or another has been chosen for Live."""

    def __init__(self, jobs: JobQueues) -> None:
        super().__init__(jobs)
        self.jobs = jobs
        self.live_ref: SearchRef | None = None
        """The search that recordings join. It is forgotten on quitting, so that next week's
        flights cannot count towards today's search."""
        self._joined: set[tuple[str, Path]] = set()

    def change(self, work: Callable[[Progress], Any], flight: Path | None = None) -> Job:
        """Queues an operation on a search. `flight` is one that it may change."""
        return self.jobs.reads.add(Job(work, lambda result: self.changed.emit(), flight))

    def build_picture(self, folder: Path) -> Job:
        """Builds a flight's orthomosaic if it needs one. The job's result is its path, or None."""
        work = partial(build_ground_picture, folder)
        return self.jobs.maps.add(Job(work, lambda path: self.changed.emit()))

    def use_for_live(self, ref: SearchRef | None) -> None:
        self.live_ref = ref
        self.changed.emit()

    def note_recording(self, folder: Path) -> None:
        """Puts a recording into Live's search, but only once, as the operator may take it out."""
        if self.live_ref and (key := (self.live_ref.id, folder)) not in self._joined:
            self._joined.add(key)
            self.change(partial(add_flight, self.live_ref, folder))


class SearchWatch(QObject):
    """One search as it now stands, for one map."""

    updated = Signal()

    def __init__(self, searches: SearchController, parent: QObject) -> None:
        super().__init__(parent)
        self.ref: SearchRef | None = None
        self.overview: Overview | None = None
        self._jobs = searches.jobs
        self._job: Job | None = None
        self._also: tuple[Path, ...] = ()
        self._live: Sequence[Coverage] = ()
        self._live_timer = QTimer(self, singleShot=True, interval=_LIVE_EVERY_MS)
        self._live_timer.timeout.connect(self._add_live)
        searches.changed.connect(self.refresh)

    @property
    def is_busy(self) -> bool:
        return bool(self._job and not self._job.answered)

    def watch(self, ref: SearchRef | None, *also: Path) -> None:
        """Turns to a search, or to none. `also` are flights that need not be in the library."""
        is_another = (ref and ref.id) != (self.ref and self.ref.id)
        self.ref, self._also = ref, also
        if is_another:
            self._show(None)
        self.refresh()

    def refresh(self) -> None:
        self._cancel()
        if self.ref:
            self._start(partial(search_overview, self.ref, self._also, self._live))

    def show_live(self, coverages: Sequence[Coverage]) -> None:
        """Adds what the flights in the air have covered so far, within a few seconds."""
        if list(map(id, coverages)) != list(map(id, self._live)):
            self._live = coverages
            if self.ref and not self._live_timer.isActive():
                self._live_timer.start()

    def stop(self) -> None:
        self._cancel()
        self.ref = None

    def _add_live(self) -> None:
        if self.is_busy:
            self._live_timer.start()
        elif self.ref and (shown := self.overview):
            work = partial(Overview.of, shown.search, shown.pictures, self._live)
            self._start(lambda progress: work())

    def _start(self, work: Callable[[Progress], Overview]) -> None:
        self._job = self._jobs.read(work, self._show)
        self._jobs.shown_in_place.add(self._job)

    def _cancel(self) -> None:
        self._live_timer.stop()
        if self._job:
            self._job.cancel()

    def _show(self, overview: Overview | None) -> None:
        self.overview = overview
        self.updated.emit()
