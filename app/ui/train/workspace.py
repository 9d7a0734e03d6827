"""Lays out the Retrain button, what it learns from, and the runs so far."""

from pathlib import Path

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QFileDialog, QWidget

from app.live.detector_worker import LoadedModel
from app.live.run import Status
from app.retraining.runs import Record, Run, readable_runs
from app.retraining.wording import run_line
from app.ui.flights.controller import FlightController
from app.ui.session import Session
from app.ui.train.advanced import AdvancedDialog
from app.ui.train.hinted_list import HintedList
from app.ui.train.run_plan import RunPlan
from app.ui.train.run_view import RunView
from app.ui.train.source_list import SourceList
from app.ui.train.trainer import Trainer
from app.ui.widgets.basics import Grow, button, label, row, side_column, tip

_SIDE_PX = 350


class TrainWorkspace(QWidget):
    def __init__(self, session: Session, controller: FlightController) -> None:
        super().__init__()
        self.trainer = Trainer(session, controller, self)
        self._records: dict[Run, Record] = {}
        self._model: LoadedModel | None = None
        self.sources = SourceList(controller)
        self.retrain = button("Retrain", self._retrain, "Ctrl+R", "primary")
        tip(self.retrain, "Learns from what is ticked. The new model is used only if it is better")
        self.retrain.setMinimumHeight(44)
        self.plan = RunPlan(controller)
        self.runs = HintedList("Runs", "Each run will be listed here.")
        self.advanced = AdvancedDialog(self, self.trainer)
        self.unfold = tip(button("Advanced…", self.advanced.open), "Train any network on a dataset")
        self.view = RunView(self.trainer, lambda: self.plan.effort)
        self._lay_out()
        self.runs.currentRowChanged.connect(self._show_chosen)
        self.sources.ticks_changed.connect(self.plan.show_sources)
        self.trainer.runs_changed.connect(self._list_runs)
        session.status_changed.connect(self._show_model)

    def showEvent(self, event: object) -> None:
        self._list_runs(self.view.run)

    def _lay_out(self) -> None:
        add = button("Add a folder…", self._ask_for_folder)
        tip(add, "A labelled dataset, or unlabelled pictures and videos")
        side = side_column(
            _SIDE_PX,
            row(label("LEARN FROM", "heading"), None, add),
            Grow(self.sources, 3),
            self.plan,
            self.retrain,
            row(label("RUNS", "heading"), None, self.unfold),
            Grow(self.runs, 2),
        )
        self.setLayout(row(side, Grow(self.view), margins=16))

    def _ask_for_folder(self) -> None:
        if path := QFileDialog.getExistingDirectory(self, "Choose a dataset, or footage"):
            self.sources.add([Path(path)])

    def _retrain(self) -> None:
        if ticked := self.sources.ticked:
            self.trainer.retrain(ticked, self.plan.effort)
        else:
            self.trainer.controller.notice.emit("Tick a flight to learn from, or add a folder.")

    def _list_runs(self, chosen: Run | None) -> None:
        self._records = {run: each for run, each in readable_runs().items() if not each.removed}
        child = self.trainer.child
        with QSignalBlocker(self.runs):
            self.runs.clear()
            for run, record in self._records.items():
                self.runs.addItem(run_line(run, record, running=bool(child and child.run == run)))
            runs = list(self._records)
            self.runs.setCurrentRow(runs.index(chosen) if chosen in runs else 0)
        for each in (self.retrain, self.unfold):
            each.setEnabled(not child)
        self._show_chosen()

    def _show_chosen(self) -> None:
        index = self.runs.currentRow()
        self.view.show_run(*(list(self._records.items())[index] if index >= 0 else (None, None)))

    def _show_model(self, status: Status) -> None:
        if (model := status.for_recordings) and model is not self._model:
            self._model = model
            self.plan.show_model(model)
            self._show_chosen()
