"""Starts `train` with any architecture or preset, from any checkpoint, on any dataset."""

from pathlib import Path

from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QFileDialog, QFormLayout, QWidget

from app.home.model_library import OWN, installed_models
from app.ui.train.trainer import Trainer
from app.ui.widgets.basics import button, label
from detector.models.architecture import ARCHITECTURES

_PRESETS = {"YOLOD's recipe": "yolod", "UAV-YOLO's recipe": "uav-yolo"}
_STARTS = {"Random weights": ["--scratch"], "ImageNet (downloads)": ["--from", "imagenet"]}
_A_FILE = "A file…"


class AdvancedForm(QWidget):
    def __init__(self, trainer: Trainer) -> None:
        super().__init__()
        self._trainer = trainer
        self.dataset: Path | None = None
        self.network, self.start = QComboBox(), QComboBox()
        self.network.addItem("That of the checkpoint", [])
        for name in ARCHITECTURES:
            self.network.addItem(name, ["--arch", name])
        for text, name in _PRESETS.items():
            self.network.addItem(text, ["--preset", name])
        self.minutes = QDoubleSpinBox(minimum=0.01, maximum=100_000, value=30, suffix=" min")
        self._choose = button("Choose…", self._ask_for_dataset)
        self.go = button("Train", self._train)
        layout = QFormLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for name, field in (
            ("Dataset", self._choose),
            ("Network", self.network),
            ("Start from", self.start),
            ("For", self.minutes),
        ):
            field.setMinimumWidth(1)
            layout.addRow(name, field)
        layout.addRow(label("It does not protect old classes, or compare.", "muted", wrap=True))
        layout.addRow(self.go)
        self.start.activated.connect(self._ask_for_checkpoint)

    def showEvent(self, event: object) -> None:
        if not self.start.count():
            for text, options in (*_STARTS.items(), (_A_FILE, [])):
                self.start.addItem(text, options)
        for name, path in reversed(installed_models().items()):
            if path.suffix == OWN and self.start.findText(name) < 0:
                self._offer(path)

    def _offer(self, path: Path) -> None:
        self.start.insertItem(0, path.stem, ["--from", str(path)])
        self.start.setCurrentIndex(0)

    def _ask_for_checkpoint(self) -> None:
        if self.start.currentText() == _A_FILE:
            self.start.setCurrentIndex(0)
            kinds = "Checkpoints (*.safetensors *.weights)"
            if path := QFileDialog.getOpenFileName(self, "Start from", filter=kinds)[0]:
                self._offer(Path(path))

    def _ask_for_dataset(self) -> None:
        if path := QFileDialog.getExistingDirectory(self, "Choose a labelled dataset"):
            self.dataset = Path(path)
            self._choose.setText(self.dataset.name.replace("&", "&&"))

    def _train(self) -> None:
        if not self.dataset:
            self._ask_for_dataset()
        if self.dataset:
            options = [*self.network.currentData(), *self.start.currentData()]
            self._trainer.train([self.dataset], [*options, "--minutes", f"{self.minutes.value()}"])
