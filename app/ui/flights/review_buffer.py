"""Keeps the open flight's `Review` up to date without blocking the window.

Building a long flight's sightings takes from a tenth of a second to seconds, so there are two
`Review`s, as in double buffering. The window shows one, a job reloads the other, and they swap.

What a key does can depend on the key before it: Confirm after Undo is for the sighting that Undo
went to. So while the shown sightings lack an edit, the operator's actions wait in a queue.
"""

from collections import deque
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from app.flight.geolocation.positions import Positions
from app.flight.review.review import Review
from app.operations.jobs import Job
from app.system.threads.progress import Progress
from app.ui.controllers.job_queues import JobQueues

Action = Callable[[], object]


def open_review(folder: Path, progress: Progress) -> Review:
    """Opens a flight in a job's thread, for the window to take over."""
    progress.begin("Opening the flight")
    review = Review(folder, locating=False)
    review.preload()
    review.defers_rebuilding = True
    return review


class ReviewBuffer(QObject):
    swapped = Signal(object)
    """Carries the `Review` that was shown until now, which may be read only during the signal."""

    def __init__(self, shown: Review, jobs: JobQueues, parent: QObject) -> None:
        super().__init__(parent)
        self.shown = shown
        self._folder, self._jobs = shown.flight.folder, jobs
        self._spare: Review | None = None  # it belongs to the job's thread while there is a job
        self._located: Positions | None = None
        self._job: Job | None = None
        self._waiting: deque[Action] = deque()
        self._is_acting = False
        self._next_turn = QTimer(self, singleShot=True)  # so the window is painted between actions
        self._next_turn.timeout.connect(self._act)
        jobs.ended.connect(self._swap_after)

    def close(self) -> None:
        self._jobs.ended.disconnect(self._swap_after)
        if self._job:
            self._job.cancel()
        self._jobs.quietly(self._close_spare)
        self.shown.close()

    @property
    def is_reloading(self) -> bool:
        return self._job is not None

    @property
    def is_behind(self) -> bool:
        """Whether the window has yet to show something that the operator did."""
        return bool(self._waiting) or self._awaits_rebuild

    def reload(self, located: Positions | None = None) -> None:
        """Starts to read all that has been saved, with any positions that a job has computed."""
        self._located = located or self._located
        if self._job:
            self._job.cancel()
        self._job = self._jobs.quietly(self._reload_spare)

    def note_write(self) -> None:
        """Call this after any write through `shown`. A reload that began before may lack it."""
        if self.shown.needs_rebuild or self._job:
            self.reload()

    def in_turn(self, action: Action) -> None:
        """Runs an operator's action once their earlier ones show, which is usually at once. If it
        is part of the action that is running, it goes ahead of those that wait."""
        if not self._is_acting:
            self._waiting.append(action)
            self._act()
        elif self._awaits_rebuild:
            self._waiting.appendleft(action)
        else:
            action()

    def finish_waiting(self, show: Action) -> None:
        """Does all that waits now, even if that means rebuilding in the window's thread. It calls
        `show` after each rebuild, since the next action may read the widgets."""
        while self.is_behind:
            if self.shown.needs_rebuild:
                self.shown.rebuild()
                show()
            self._act()

    @property
    def _awaits_rebuild(self) -> bool:
        return self.shown.needs_rebuild and self.is_reloading

    def _act(self) -> None:
        if self._waiting and not self._awaits_rebuild:
            self._is_acting = True
            try:
                self._waiting.popleft()()
            finally:
                self._is_acting = False
                if self._waiting:
                    self._next_turn.start()

    def _reload_spare(self, progress: Progress) -> None:
        if not self._spare:
            self._spare = open_review(self._folder, progress)
        self._spare.reload(self._located)
        self._spare.preload()

    def _close_spare(self, progress: Progress) -> None:
        if self._spare:
            self._spare.close()

    def _swap_after(self, job: Job) -> None:
        """If the job failed, the waiting actions go on with the old sightings, so none is lost."""
        if job is self._job:
            self._job = None
            if job.succeeded and self._spare:
                self.shown, self._spare = self._spare, self.shown
                self.swapped.emit(self._spare)
            self._next_turn.start()
