"""Holds the comparison that the window shows, and runs the jobs that make and correct it."""

from functools import partial
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from app.flight.comparing.comparison import Comparison
from app.flight.store.edits import Outcome
from app.operations.comparing import compare_flights, correct_spot
from app.operations.jobs import Job
from app.ui.flights.controller import FlightController

Folders = tuple[Path, Path]


class OpenComparison(QObject):
    changed = Signal()
    """The same spots have other outcomes, or a job has begun or ended."""
    replaced = Signal()
    """There are other spots, or none."""

    def __init__(self, controller: FlightController, parent: QObject) -> None:
        super().__init__(parent)
        self._controller, self._jobs = controller, controller.jobs
        self.folders: Folders | None = None
        self.comparison: Comparison | None = None
        self.job: Job | None = None
        """The last job that compared, whether or not it has ended."""
        self._saving: set[Job] = set()
        self._is_outdated = False
        self._earlier_outcomes: list[tuple[int, Outcome | None]] = []
        self._jobs.ended.connect(self._job_ended)

    @property
    def is_comparing(self) -> bool:
        return bool(self.job and not self.job.answered)

    def open(self, folders: Folders | None) -> None:
        """Compares those flights. If they are open already, the result stays meanwhile."""
        if folders != self.folders:
            if self.job:
                self.job.cancel()
            self.folders, self.job = folders, None
            self._take(None)
        self._is_outdated = True
        self._compare_when_saved()

    def correct(self, index: int, outcome: Outcome | None) -> None:
        """Gives a spot the operator's outcome, or with None the one that was computed."""
        if self.comparison:
            spot = self.comparison.spots[index]
            self._earlier_outcomes.append((index, spot.outcome if spot.corrected else None))
            self._save(index, outcome)

    def undo(self) -> int:
        """Takes back the last correction, and returns its spot's index, or -1 if there is none."""
        if not self._earlier_outcomes:
            return -1
        index, outcome = self._earlier_outcomes.pop()
        self._save(index, outcome)
        return index

    def _save(self, index: int, outcome: Outcome | None) -> None:
        """An outcome shows at once. Only the computed one has to be read again."""
        assert self.comparison and self.folders
        spots = list(self.comparison.spots)
        store = partial(correct_spot, *self.folders, spots[index], outcome)
        self._saving.add(self._jobs.quietly(lambda _: store()))
        if self.is_comparing or not outcome:
            self._is_outdated = True
        if outcome:
            spots[index] = spots[index].corrected_to(outcome)
            self.comparison = replace(self.comparison, spots=tuple(spots))
            self.changed.emit()

    def _compare_when_saved(self) -> None:
        if self.folders and self._is_outdated and not (self._saving or self.is_comparing):
            self._is_outdated = False
            work = partial(compare_flights, *self.folders, device=self._controller.device)
            self.job = self._jobs.comparing.add(Job(work, self._take_if_current))
            self.changed.emit()

    def _take_if_current(self, comparison: Comparison) -> None:
        if not (self._is_outdated and self.comparison):
            self._take(comparison)

    def _take(self, comparison: Comparison | None) -> None:
        before, self.comparison = self.comparison, comparison
        if before and comparison and _views_of(before) == _views_of(comparison):
            self.changed.emit()
        else:
            self._earlier_outcomes.clear()
            self.replaced.emit()

    def _job_ended(self, job: Job) -> None:
        if job in self._saving:
            self._saving.remove(job)
            self._is_outdated |= not job.succeeded  # so that what was not saved does not show
            self._compare_when_saved()
        elif job is self.job:
            if job.succeeded:
                self._compare_when_saved()
            self.changed.emit()


def _views_of(comparison: Comparison) -> list[object]:
    return [(spot.before, spot.after) for spot in comparison.spots]
