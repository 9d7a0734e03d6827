"""Lays out a large dialog of pictures, which a job fills and which cancels that job on closing."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtWidgets import QDialog, QWidget

from app.operations.jobs import Job
from app.system.threads.progress import Progress
from app.ui.flights.open_flight import OpenFlight
from app.ui.widgets.basics import Grow, column, label, row

_EVERY_MS = 100


class JobDialog(QDialog):
    def __init__(self, parent: QWidget, flight: OpenFlight, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(parent.window().size() - QSize(30, 50))
        self.flight = flight
        self.message = label(wrap=True)
        self.message.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 4)
        self.ticks = QTimer(self, interval=_EVERY_MS)
        """It runs while the job does."""
        self.ticks.timeout.connect(self._show_progress)

    def lay_out(self, grid: QWidget, *buttons: QWidget) -> None:
        self.setLayout(column(Grow(grid), row(Grow(self.message), *buttons), margins=8))
        grid.setFocus()

    def run(self, work: Callable[[Progress], Any], then: Callable[[Any], None]) -> None:
        """Starts the job, whose progress is the dialog's message until it ends."""
        jobs = self.flight.controller.jobs
        jobs.shown_in_place.add(job := Job(work, then))
        self._job = jobs.reads.add(job)
        self.finished.connect(lambda: job.cancel())
        self.ticks.start()

    def _show_progress(self) -> None:
        if self._job.answered:
            self.ticks.stop()
        if self._job.failure or not self._job.answered:
            self.message.setText(self._job.failure or str(self._job.progress) or "Waiting")
