"""Says what Retrain would learn, and offers the efforts with their times on this computer."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QButtonGroup, QGridLayout, QRadioButton, QWidget

from app.live.detector_worker import LoadedModel
from app.operations.jobs import Job
from app.operations.retraining import Syllabus, estimate_times, read_syllabus
from app.retraining.efforts import NAMES, Effort
from app.system.threads.progress import roughly
from app.ui.flights.controller import FlightController
from app.ui.widgets.basics import column, label, set_role, tip

_TIPS: dict[Effort, str] = {
    "first": "Enough to begin finding a new class. Train longer goes on from there",
    "quick": "Enough for a new site, or a few dozen corrections",
    "thorough": "For a new class, or hundreds of boxes",
    "overnight": "For thousands of boxes",
}


class RunPlan(QWidget):
    def __init__(self, controller: FlightController) -> None:
        super().__init__()
        self._controller = controller
        self._model: LoadedModel | None = None
        self._sources: Sequence[Path] = ()
        self._jobs: dict[str, Job] = {}
        self._is_chosen = False
        self.text = label(wrap=True)
        self.text.setMinimumHeight(3 * self.fontMetrics().lineSpacing())
        self.efforts = {name: tip(QRadioButton(text), _TIPS[name]) for name, text in NAMES.items()}
        self.efforts["quick"].setChecked(True)
        group, grid = QButtonGroup(self), QGridLayout()
        for place, each in enumerate(self.efforts.values()):
            group.addButton(each)
            grid.addWidget(each, place // 2, place % 2)
        group.buttonClicked.connect(self._note_choice)
        self.setLayout(column(self.text, grid, margins=0))

    @property
    def effort(self) -> Effort:
        return next(name for name, each in self.efforts.items() if each.isChecked())

    def showEvent(self, event: object) -> None:
        self.estimate()
        self.show_sources(self._sources)

    def show_model(self, model: LoadedModel) -> None:
        self._model = model
        self.estimate()
        self.show_sources(self._sources)

    def show_sources(self, sources: Sequence[Path]) -> None:
        self._sources = sources
        if self._model and self.isVisible():
            work = partial(read_syllabus, sources, self._model.card)
            self._queue("syllabus", Job(work, self._show_syllabus))

    def estimate(self) -> None:
        """Times the model, which takes a second or so."""
        if (model := self._model) and model.card.architecture and self.isVisible():
            work = partial(estimate_times, model.path, self._controller.device)
            self._queue("times", Job(work, self._show_times))

    def _queue(self, kind: str, job: Job) -> None:
        if earlier := self._jobs.get(kind):
            earlier.cancel()
        self._controller.jobs.shown_in_place.add(job)
        self._jobs[kind] = self._controller.jobs.listing.add(job)

    def _show_times(self, times_s: dict[Effort, float]) -> None:
        for name, time_s in times_s.items():
            self.efforts[name].setText(f"{NAMES[name]}, {roughly(time_s).removeprefix('about ')}")

    def _show_syllabus(self, syllabus: Syllabus) -> None:
        assert self._model
        name, classes, new = self._model.path.stem, self._model.card.classes, syllabus.new_classes
        text = f"It teaches {name} what is ticked, and keeps its {len(classes)} classes."
        if new:
            listed = ", ".join(new[:4]) + f" and {len(new) - 4} more" * (len(new) > 4)
            text = f"It teaches {name} the new class{'es' * (len(new) > 1)} {listed}, and keeps "
            text += f"its other {len(classes)}."
        if not self._model.card.architecture:
            syllabus = Syllabus(problem=f"{name} cannot be retrained. Choose another in Models.")
        self.text.setText(syllabus.problem or text)
        set_role(self.text, "warning" if syllabus.problem else "")
        if not self._is_chosen:
            self.efforts["first" if new else "quick"].setChecked(True)

    def _note_choice(self) -> None:
        self._is_chosen = True
