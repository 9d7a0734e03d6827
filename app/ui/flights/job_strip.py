"""Shows each running job with its progress and a button to cancel it."""

from collections.abc import Container

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QProgressBar, QWidget

from app.operations.jobs import Job, JobQueue
from app.ui.flights.controller import FlightController
from app.ui.flights.saved_line import SavedLine
from app.ui.widgets.basics import Grow, button, column, row
from app.ui.widgets.title_label import TitleLabel

_EVERY_MS = 300


class JobStrip(QWidget):
    def __init__(self, controller: FlightController) -> None:
        super().__init__()
        lines = [_Line(queue, controller.jobs.shown_in_place) for queue in controller.jobs.queues]
        self.setLayout(column(*lines, SavedLine(controller), spacing=0, margins=0))
        timer = QTimer(self)
        for line in lines:
            timer.timeout.connect(line.refresh)
        timer.start(_EVERY_MS)


class _Line(QFrame):
    def __init__(self, queue: JobQueue, left_out: Container[Job]) -> None:
        super().__init__()
        self.setObjectName("jobs")
        self.hide()
        self._queue, self._left_out = queue, left_out
        self._job: Job | None = None
        self._text, self._bar = TitleLabel(role=""), QProgressBar(textVisible=False)
        self._bar.setFixedWidth(260)
        cancel = button("Cancel", self._cancel)
        self._cancel_all = button("Cancel all", queue.cancel_all)
        parts = Grow(self._text), self._bar, cancel, self._cancel_all
        self.setLayout(row(*parts, spacing=14, margins=(12, 4, 12, 4)))

    def refresh(self) -> None:
        """A job shows from its second tick, so that quick ones do not make the window jump."""
        pending = [job for job in self._queue.pending if job not in self._left_out]
        job, waiting = next(iter(pending), None), pending[1:]
        self.setVisible(job is not None and (job is self._job or not self.isHidden()))
        self._job = job
        self._cancel_all.setVisible(bool(waiting))
        if job:
            text = "Stopping…" if job.progress.cancelled else str(job.progress) or "Waiting"
            self._text.setText(text + (f"  ({len(waiting)} more waiting)" if waiting else ""))
            self._bar.setValue(round(100 * job.progress.share))

    def _cancel(self) -> None:
        if self._job:
            self._job.cancel()
