"""Starts, pauses and ends the window's one training run, and reports on it in Qt's thread."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import QObject, Qt, QTimer, Signal

from app.home.model_library import find_model, installed_model
from app.operations.jobs import Job
from app.operations.model_choice import ExaminationSettings
from app.operations.retraining import flights_to_recount, recount
from app.retraining import promotion
from app.retraining.child import TrainingChild
from app.retraining.efforts import Effort
from app.retraining.runs import Budget, Record, Recount, Run
from app.retraining.starting import start_longer, start_retraining, start_training
from app.retraining.wording import headline, recount_text
from app.ui.flights.controller import FlightController
from app.ui.session import Session

_EVERY_MS = 400
_CLOSE_WAIT_S = 5.0
_LONGEST_NAME = 60


class Trainer(QObject):
    ticked = Signal()
    runs_changed = Signal(object)
    """Carries the run that changed."""
    _ended = Signal()

    def __init__(self, session: Session, controller: FlightController, parent: QObject) -> None:
        super().__init__(parent)
        self.child: TrainingChild | None = None
        self.budget = Budget()
        self._starting: Job | None = None
        self.controller, self._session = controller, session
        self._ended.connect(self._finish, Qt.ConnectionType.QueuedConnection)
        self._timer = QTimer(self, interval=_EVERY_MS)
        self._timer.timeout.connect(self._tick)

    @property
    def model_path(self) -> Path | None:
        return self.controller.model.path if self.controller.model else None

    def source_names(self, record: Record) -> list[str]:
        flights = {
            each.folder: each.facts.name for each in self.controller.library.summaries if each.facts
        }
        return [flights.get(path, path.name) for path in map(Path, record.sources)]

    def retrain(self, sources: Sequence[Path], effort: Effort) -> None:
        parent, budget = self.model_path, replace(self.budget, effort=effort)
        self._start(lambda: start_retraining(sources, parent or find_model(), budget))

    def train_longer(self, run: Run, effort: Effort) -> None:
        """A first try is too short to be worth repeating, so that becomes a quick run."""
        budget = replace(self.budget, effort="quick" if effort == "first" else effort)
        self._start(lambda: start_longer(run.number, budget))

    def examine_again(self, run: Run) -> None:
        """Examines the flights that a run learnt from with its model."""

        def tell(result: Recount) -> None:
            self.controller.news.emit(recount_text(result))
            self.runs_changed.emit(run)

        with self.controller.reporting():
            record, notify = run.read(), self.controller.notice.emit
            settings = ExaminationSettings(record.installed, device=self._session.device)
            for folder in flights_to_recount(record):
                work = partial(recount, run, folder, settings, notify)
                self.controller.queue_examination(folder, work, tell)
        self.runs_changed.emit(run)

    def rename(self, run: Run, name: str) -> None:
        with self.controller.reporting():
            run.change(name=name[:_LONGEST_NAME])
        self.runs_changed.emit(run)

    def remove(self, run: Run) -> None:
        with self.controller.reporting():
            run.remove()
        self.runs_changed.emit(None)

    def train(self, datasets: Sequence[Path], options: Sequence[str]) -> None:
        self._start(lambda: start_training(datasets, options))

    def resume(self, run: Run) -> None:
        if not self.child:
            with self.controller.reporting():
                self.child = TrainingChild(run, self._session.device, self._ended.emit)
                self._timer.start()
        self.runs_changed.emit(run)

    def cancel(self, run: Run) -> None:
        if self.child and self.child.run == run:
            self.child.cancel()
            return
        with self.controller.reporting():
            run.cancel()
        self.runs_changed.emit(run)

    def answer(self, run: Run, index: int, is_object: bool | None) -> None:
        with self.controller.reporting():
            promotion.answer(run, index, is_object)
        self.runs_changed.emit(run)

    def conclude(self, run: Run) -> None:
        self.controller.jobs.write(
            lambda _: promotion.conclude(run), lambda record: self._apply_ruling(run, record)
        )

    def use(self, run: Run) -> None:
        def switch(path: Path) -> None:
            self._session.use_model(path)
            self.runs_changed.emit(run)

        def install(_: object) -> Path:
            return installed_model(run.read().installed) or promotion.install(run)

        self.controller.jobs.write(install, switch)

    def roll_back(self) -> None:
        with self.controller.reporting():
            self._session.roll_back(self.model_path or find_model())

    def close(self) -> None:
        """Stops the training process. Its run can be continued later."""
        self._timer.stop()
        if child := self.child:
            self.child = None
            child.stop()
            child.join(_CLOSE_WAIT_S)

    def _start(self, make: Callable[[], Run]) -> None:
        """Creates a run in the background and starts it. A second press meanwhile does nothing."""
        if not self.child and (not self._starting or self._starting.answered):
            self._starting = self.controller.jobs.read(lambda _: make(), self.resume)

    def _tick(self) -> None:
        if self.child:
            live = any(channel.source.live for channel in self._session.run.channels)
            self.child.pause(live and not self.child.stopping_early)
            self.ticked.emit()

    def _finish(self) -> None:
        if child := self.child:
            self.child = None
            self._timer.stop()
            if child.failure:
                self.controller.notice.emit(
                    f"Training stopped, and changed no model. {child.failure}"
                )
            with self.controller.reporting():
                self._apply_ruling(child.run, record := child.run.read())
                if record.state in ("promoted", "refused", "undecided", "trained"):
                    self.controller.news.emit(f"Training has ended. {headline(record)}. See Train.")

    def _apply_ruling(self, run: Run, record: Record) -> None:
        with self.controller.reporting():
            if record.state == "promoted" and promotion.name_in_use() == record.installed:
                self._session.use_model(find_model(record.installed))
        self.runs_changed.emit(run)
