"""Runs work that takes longer than a moment as jobs, one after another in a thread."""

import queue
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from app.home.failures import describe_failure
from app.system.threads.awake import staying_awake
from app.system.threads.progress import Progress
from app.system.threads.worker import Worker
from detector.errors import Cancelled


@dataclass(eq=False)
class Job:
    work: Callable[[Progress], Any]
    then: Callable[[Any], None] | None = None
    """The job's owner calls this with the result, in its own thread, if the job succeeds."""
    flight: Path | None = None
    """The folder of the flight that the job writes to, if any."""
    progress: Progress = field(default_factory=Progress)
    result: Any = None
    failure: str = ""
    succeeded: bool = False
    answered: bool = False
    """Whether its owner has heard that it ended."""

    def cancel(self) -> None:
        self.progress.cancelled = True


class JobQueue(Worker):
    """A thread that runs jobs in order. Only the thread that made it may add or cancel them."""

    def __init__(self, name: str, on_ended: Callable[[Job], None]) -> None:
        """`on_ended` runs in the queue's thread."""
        super().__init__(name, in_background=True)
        self._on_ended = on_ended
        self._waiting: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._pending: list[Job] = []
        self.start()

    @property
    def pending(self) -> list[Job]:
        """The jobs that have not ended, with the running one first."""
        return list(self._pending)

    def add(self, job: Job) -> Job:
        self._pending.append(job)
        self._waiting.put(job)
        return job

    def cancel_all(self) -> None:
        for job in self.pending:
            job.cancel()

    def stop(self) -> None:
        self.cancel_all()
        self._waiting.put(None)

    def _run(self) -> None:
        with staying_awake(lambda: bool(self._pending)):
            self._do_jobs()

    def _do_jobs(self) -> None:
        while job := self._waiting.get():
            try:
                job.progress.begin("Starting")
                job.result, job.succeeded = job.work(job.progress), True
            except Cancelled:
                pass
            except Exception as error:  # the next job must still run
                job.failure = describe_failure(error)
            self._pending.remove(job)
            self._on_ended(job)
