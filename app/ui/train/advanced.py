"""Starts `train` with any architecture or preset, from any checkpoint, on any dataset."""

from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QDialog, QDoubleSpinBox, QFileDialog, QFormLayout, QWidget

from app.home.model_library import OWN, installed_models
from app.ui.train.trainer import Trainer
from app.ui.widgets.basics import Grow, button, dialog_buttons, label, row
from detector.models.architecture import ARCHITECTURES

_PRESETS = {"YOLOD's recipe": "yolod", "UAV-YOLO's recipe": "uav-yolo"}
_STARTS = {"Random weights": ["--scratch"], "ImageNet (downloads)": ["--from", "imagenet"]}
_A_FILE = "A file…"
_WARNING = (
    "Unlike Retrain, this does not protect the old classes or compare the models.\n"
    "Its model is used only if you say so."
)


class AdvancedDialog(QDialog):
    def __init__(self, parent: QWidget, trainer: Trainer) -> None:
        super().__init__(parent)
        self.setWindowTitle("Advanced training")
        self._trainer = trainer
        self.dataset: Path | None = None
        self.network, self.start = QComboBox(), QComboBox()
        self.network.addItem("That of the model it starts from", [])
        for name in ARCHITECTURES:
            self.network.addItem(name, ["--arch", name])
        for text, name in _PRESETS.items():
            self.network.addItem(text, ["--preset", name])
        self.minutes = QDoubleSpinBox(decimals=0, minimum=1, maximum=100_000, suffix=" min")
        self.minutes.setValue(30)
        self._chosen = label("None chosen", wrap=True)
        choose = button("Choose…", self._ask_for_dataset)
        choose.setAutoDefault(False)
        layout = QFormLayout(self, verticalSpacing=12, horizontalSpacing=16)
        layout.setContentsMargins(20, 20, 20, 20)
        layout.addRow("Dataset", row(Grow(self._chosen), choose))
        layout.addRow("Start from", self.start)
        layout.addRow("Network", self.network)
        layout.addRow("Train for", row(self.minutes, None))
        layout.addRow(label(_WARNING, "muted"))
        layout.addRow(dialog_buttons(self, "Train"))
        self.start.activated.connect(self._ask_for_checkpoint)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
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
            self._chosen.setText(self.dataset.name)

    def accept(self) -> None:
        if not self.dataset:
            self._ask_for_dataset()
        if self.dataset:
            options = [*self.network.currentData(), *self.start.currentData()]
            self._trainer.train([self.dataset], [*options, "--minutes", f"{self.minutes.value()}"])
            super().accept()
