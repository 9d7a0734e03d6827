"""Shows each running job in the status line, with its progress and a button to cancel it."""

import html
from collections.abc import Container

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QProgressBar, QSizePolicy, QWidget

from app.operations.jobs import Job, JobQueue
from app.ui.flights.controller import FlightController
from app.ui.flights.saved_line import SavedLine
from app.ui.widgets.basics import Grow, button, row
from app.ui.widgets.title_label import TitleLabel

_EVERY_MS = 300


class JobStrip(QWidget):
    def __init__(self, controller: FlightController) -> None:
        super().__init__()
        lines = [_Line(queue, controller.jobs.shown_in_place) for queue in controller.jobs.queues]
        saved = SavedLine(controller)
        parts = map(Grow, (saved, *reversed(lines)))
        self.setLayout(row(*parts, spacing=0, margins=0))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        timer = QTimer(self)
        for line in lines:
            timer.timeout.connect(line.refresh)
        timer.timeout.connect(lambda: saved.set_crowded(sum(e.isVisible() for e in lines) > 1))
        timer.start(_EVERY_MS)


class _Line(QFrame):
    def __init__(self, queue: JobQueue, left_out: Container[Job]) -> None:
        super().__init__()
        self.setObjectName("jobs")
        self.hide()
        self._queue, self._left_out = queue, left_out
        self._job: Job | None = None
        self._text, self._bar = TitleLabel(role=""), QProgressBar(textVisible=False)
        self._bar.setFixedWidth(110)
        cancel = button("Cancel", self._cancel)
        self._cancel_all = button("Cancel all", queue.cancel_all)
        parts = Grow(self._text), self._bar, self._cancel_all, cancel
        self.setLayout(row(*parts, spacing=8, margins=(12, 0, 8, 0)))

    def refresh(self) -> None:
        """A job shows from its second tick, so that quick ones do not flicker."""
        pending = [job for job in self._queue.pending if job not in self._left_out]
        job, waiting = next(iter(pending), None), pending[1:]
        self.setVisible(job is not None and (job is self._job or not self.isHidden()))
        self._job = job
        self._cancel_all.setVisible(bool(waiting))
        if job:
            text = "Stopping…" if job.progress.cancelled else str(job.progress) or "Waiting"
            self._text.setText(text + (f"  ({len(waiting)} more waiting)" if waiting else ""))
            self._text.setToolTip(f"<p>{html.escape(self._text.text())}</p>")
            self._bar.setValue(round(100 * job.progress.share))

    def _cancel(self) -> None:
        if self._job:
            self._job.cancel()
