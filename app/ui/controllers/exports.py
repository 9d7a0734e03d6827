"""Runs exports as background jobs, and knows which are unfinished."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from app.export.request import Request
from app.operations import models as model_operations
from app.operations.exports import export_file
from app.operations.jobs import Job
from app.operations.labelling import write_labels
from app.ui.controllers.job_queues import JobQueues
from app.ui.session import Session
from app.ui.widgets.saving import SaveLocation


class ExportController(QObject):
    saved = Signal(object)
    """Carries the path of a file that was exported."""

    def __init__(self, session: Session, jobs: JobQueues) -> None:
        super().__init__(session)
        self.save_location = SaveLocation()
        self._session, self._jobs = session, jobs
        self._unfinished: dict[Job, Request | None] = {}
        jobs.ended.connect(lambda job: self._unfinished.pop(job, None))

    @property
    def requests(self) -> list[Request]:
        """The exports of flights that are running or waiting."""
        return [request for request in self._unfinished.values() if request]

    @property
    def is_busy(self) -> bool:
        """Whether any export of a flight, a model or labels is unfinished."""
        return bool(self._unfinished)

    def export_flight(self, request: Request) -> None:
        work = partial(export_file, request, notify=self._session.notice.emit)
        self._unfinished[self._jobs.write(work, self.saved.emit)] = request

    def export_model(self, model: Path, out: Path) -> None:
        work = partial(model_operations.export_model, model, out)
        self._unfinished[self._jobs.write(work, self.saved.emit)] = None

    def export_labels(self, folder: Path, format_name: str, out: Path) -> None:
        work = partial(write_labels, folder, format_name, out)
        self._unfinished[self._jobs.write(work, self._session.news.emit)] = None
