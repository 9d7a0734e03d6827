"""Owns the window's job queues, and reports the end of each job in Qt's thread."""

import time
from collections.abc import Callable
from typing import Any
from weakref import WeakSet

from PySide6.QtCore import QObject, Qt, Signal

from app.operations.jobs import Job, JobQueue
from app.system.threads.progress import Progress
from app.ui.session import Session

_CLOSE_WAIT_S = 5.0  # for a cancelled job to save, or to take away its half-written file


class JobQueues(QObject):
    """Each kind of work has a queue and a thread, so that nothing short waits for long work."""

    ended = Signal(object)
    """Carries a job that has ended in any way, after its owner has had the result."""
    _ended_in_worker = Signal(object)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.shown_in_place: WeakSet[Job] = WeakSet()
        """Jobs whose owner shows their progress, so that the job strip leaves them out."""
        self._session, self._closed = session, False
        self._ended_in_worker.connect(self._finish, Qt.ConnectionType.QueuedConnection)
        names = "examining", "files", "proxies", "reads", "listing", "reviewing"
        self.queues = [JobQueue(name, self._ended_in_worker.emit) for name in names]
        self.examining, self.files, self.proxies, self.reads, self.listing, self.reviewing = (
            self.queues
        )
        self.maps = JobQueue("maps", self._ended_in_worker.emit)
        self.comparing = JobQueue("comparing", self._ended_in_worker.emit)
        self.queues += self.maps, self.comparing

    @property
    def pending(self) -> list[Job]:
        """The jobs that are running or waiting, in all queues."""
        return [job for queue in self.queues for job in queue.pending]

    def read(self, work: Callable[[Progress], Any], then: Callable[[Any], None]) -> Job:
        """Queues short work, such as counting. `then` gets its result in Qt's thread."""
        return self.reads.add(Job(work, then))

    def write(self, work: Callable[[Progress], Any], then: Callable[[Any], None]) -> Job:
        """Queues work that writes files. `then` gets its result in Qt's thread."""
        return self.files.add(Job(work, then))

    def quietly(
        self, work: Callable[[Progress], Any], then: Callable[[Any], None] | None = None
    ) -> Job:
        """Queues a moment's work that keeps the open flight up to date, and shows no progress."""
        self.shown_in_place.add(job := Job(work, then))
        return self.reviewing.add(job)

    def close(self) -> None:
        """Cancels every job, and waits a few seconds for the running ones to stop."""
        self._closed = True
        for queue in self.queues:
            queue.stop()
        deadline_s = time.monotonic() + _CLOSE_WAIT_S
        for queue in self.queues:
            queue.join(deadline_s - time.monotonic())

    def _finish(self, job: Job) -> None:
        job.answered = True
        if self._closed:
            return
        if job.failure:
            self._session.notice.emit(job.failure)
        if job.succeeded and job.then and not job.progress.cancelled:
            job.then(job.result)
        self.ended.emit(job)
