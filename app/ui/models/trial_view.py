"""Shows what the chosen model finds in one frame, without putting it to use."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QFileDialog, QWidget

from app.flight.ingest.recordings import VIDEO_SUFFIXES
from app.operations.jobs import Job
from app.operations.models import Trial, try_model
from app.ui.flights.controller import FlightController
from app.ui.widgets.basics import Grow, button, column, label, row, tip
from app.ui.widgets.empty_state import EmptyState
from app.ui.widgets.video_view import VideoView
from detector.images import IMAGE_SUFFIXES

TRIAL_SUFFIXES = sorted(IMAGE_SUFFIXES | VIDEO_SUFFIXES)
_FILES = f"Pictures and videos ({' '.join(f'*{each}' for each in TRIAL_SUFFIXES)});;All files (*)"
_HINT = "Press Try, or drop a picture or video here.\nThe model in use does not change."


class TrialView(QWidget):
    """Once it has been asked, it tries each model and frame that is chosen."""

    def __init__(self, controller: FlightController, device: str) -> None:
        super().__init__()
        self._controller, self._device = controller, device
        self._model: Path | None = None
        self._files: list[Path] = []
        self._job: Job | None = None
        self.frames = QComboBox(minimumContentsLength=8)
        self.frames.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.frames.setAccessibleName("Frame to try")
        tip(self.frames, "Of a flight, it takes the frame that you last looked at")
        self.video = VideoView()
        self.video.hide()
        self._empty = EmptyState("See what it finds", _HINT)
        self.result = label(wrap=True)
        self._try = tip(button("Try", self._begin), "Show what this model finds in that frame")
        choose = tip(button("Another file…", self._ask_for_file), "A picture or a video")
        heading = label("TRY IT ON A FRAME", "heading")
        choices = row(Grow(self.frames), choose, self._try, spacing=8)
        shown = Grow(self.video), Grow(self._empty), self.result
        self.setLayout(column(heading, choices, *shown, margins=(0, 12, 0, 0)))
        self.frames.activated.connect(self._begin)
        controller.library.changed.connect(self._list)
        self._list()

    def set_model(self, path: Path | None) -> None:
        """Chooses the model to try. None stands for one that cannot be used."""
        before, self._model = self._model, path
        self.setEnabled(path is not None)
        if self._job and path != before and self.isVisible():
            self._begin()

    def _ask_for_file(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Try the model on", filter=_FILES)[0]:
            self.try_file(Path(path))

    def try_file(self, path: Path) -> None:
        self._files = list(dict.fromkeys([path, *self._files]))
        self._list()
        self.frames.setCurrentIndex(0)
        self._begin()

    def _list(self) -> None:
        chosen = self.frames.currentData() if self._job else None
        self.frames.clear()
        for path in self._files:
            self.frames.addItem(path.name, str(path))
        for each in self._controller.library.summaries:
            if each.facts and not each.recording:
                self.frames.addItem(each.facts.name, str(each.folder))
        self.frames.addItem("A simulated town", "")
        self.frames.setCurrentIndex(0 if chosen is None else max(self.frames.findData(chosen), 0))

    def _begin(self) -> None:
        if self._job:
            self._job.cancel()
        if self._model:
            source = Path(chosen) if (chosen := self.frames.currentData()) else None
            time_s = self._controller.left_at_s.get(source) if source else None
            notify = self._controller.notice.emit
            work = partial(try_model, self._model, source, time_s, self._device, notify)
            self._job = self._controller.jobs.read(work, self._show)

    def _show(self, trial: Trial) -> None:
        self.video.show_picture(trial.pixels, trial.boxes, trial.card.classes)
        self._empty.hide()
        self.video.show()
        self.result.setText(str(trial))
