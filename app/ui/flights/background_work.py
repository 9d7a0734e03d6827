"""Keeps the open flight's traces and positions up to date, in other threads."""

import time
from collections.abc import Callable
from functools import partial

from app.flight.counts.traces import Trace, trace_inputs
from app.flight.geolocation.positions import Positions
from app.flight.review.review import Review
from app.operations.flights import trace_flight
from app.operations.jobs import Job
from app.operations.telemetry import locate_flight
from app.ui.controllers.job_queues import JobQueues

_LOCATING_REST = 5  # times as long as it took, while an examination needs the processor


class Tracer:
    """Computes what crossed each line and entered each zone."""

    def __init__(self, jobs: JobQueues, on_traced: Callable[[], None]) -> None:
        self.traces: list[Trace] | None = []
        """The trace of each line and zone, or None while they are being computed."""
        self.job: Job | None = None
        self._jobs, self._on_traced = jobs, on_traced
        self._traced_for: object = None

    def update(self, review: Review) -> None:
        """Starts to trace the lines and zones, unless they have been for the flight as it is."""
        shapes, examination = list(review.lines_and_zones.values()), review.examination
        wanted = None
        if examination and shapes:
            wanted = examination.id, shapes, trace_inputs(examination, review.sightings)
        ended_without_result = self.job and self.job.answered
        if wanted == self._traced_for and not ended_without_result:
            return
        if self.job:
            self.job.cancel()
        self._traced_for, self.job = wanted, None
        if not wanted:
            self.traces = []
            return
        if shapes != [each.line_or_zone for each in self.traces or []]:
            self.traces = None
        self.job = self._jobs.read(partial(trace_flight, review.flight.folder), self._finish)

    def _finish(self, traces: list[Trace]) -> None:
        self.traces, self.job = traces, None
        self._on_traced()


class Locator:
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
