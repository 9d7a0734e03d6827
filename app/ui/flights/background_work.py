"""Keeps the open flight's positions up to date, in another thread."""

import time
from collections.abc import Callable
from functools import partial

from app.flight.geolocation.positions import Positions
from app.flight.review.review import Review
from app.operations.jobs import Job
from app.operations.telemetry import locate_flight
from app.ui.controllers.job_queues import JobQueues

_LOCATING_REST = 5  # times as long as it took, while an examination needs the processor


class BackgroundLocator:
    """Computes the sightings' positions."""

    def __init__(self, jobs: JobQueues, on_located: Callable[[Positions], None]) -> None:
        self.job: Job | None = None
        self._jobs, self._on_located = jobs, on_located
        self._rests_until_s = 0.0

    def update(self, review: Review, *, is_examining: bool) -> None:
        """Starts to compute the positions, if they are out of date."""
        is_resting = is_examining and time.monotonic() < self._rests_until_s
        is_under_way = self.job and not (self.job.progress.cancelled or self.job.failure)
        if review.positions.outdated and not (is_resting or is_under_way):
            then = partial(self._finish, time.monotonic())
            self.job = self._jobs.read(partial(locate_flight, review.flight.folder), then)

    def _finish(self, began_s: float, positions: Positions) -> None:
        now_s, self.job = time.monotonic(), None
        self._rests_until_s = now_s + _LOCATING_REST * (now_s - began_s)
        self._on_located(positions)
