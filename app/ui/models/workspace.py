"""The installed models: read their cards, add one, switch while the video runs."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QFileDialog,
    QHBoxLayout,
    QInputDialog,
    QListWidget,
    QVBoxLayout,
    QWidget,
)

from app.home.lineage import ancestors, parent_of
from app.home.model_library import ModelEntry, installed_models
from app.pipeline.detector_worker import LoadedModel
from app.pipeline.live import Status
from app.ui.models.card_view import CardView
from app.ui.session import Session
from app.ui.widgets.basics import button, label

_MODEL_FILES = "Models (*.safetensors *.onnx *.weights);;All files (*)"


class ModelsWorkspace(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._entries: list[ModelEntry] = []
        self._in_use: LoadedModel | None = None
        self._for_recordings: LoadedModel | None = None
        self._loading = True
        self.names = QListWidget()
        self.names.setAccessibleName("Installed models")
        self.names.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.card = CardView()
        self.use = button("Use this model", self._use_selected, role="primary")

        self.roll_back = button("Roll back", self._roll_back)
        self.roll_back.hide()
        side = QWidget()
        side.setFixedWidth(300)
        column = QVBoxLayout(side)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(8)
        column.addWidget(label("INSTALLED MODELS", "heading"))
        column.addWidget(self.names, 1)
        column.addWidget(self.use)
        column.addWidget(self.roll_back)
        column.addWidget(button("Add a model…", self.ask_for_model))
        column.addWidget(button("Add from Hugging Face…", self.ask_for_name))
        column.addWidget(
            label("Or drop a model's file or folder on this window.", "muted", wrap=True)
        )
        layout = QHBoxLayout(self)
        layout.setContentsMargins(16, 16, 16, 16)
        layout.addWidget(side)
        layout.addWidget(self.card, 1)

        self.names.currentRowChanged.connect(self._show_selected)
        self.names.itemActivated.connect(self._use_selected)
        session.status_changed.connect(self._show_status)
        self._list_models()

    def ask_for_model(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "Add a model", filter=_MODEL_FILES)
        if path:
            self._session.use_model(Path(path))

    def ask_for_name(self) -> None:
        prompt = "Its name, such as facebook/detr-resnet-50. Skytally will download it."
        name, accepted = QInputDialog.getText(self, "Add from Hugging Face", prompt)
        if accepted and name.strip():
            self._session.use_model(name.strip())

    def _use_selected(self) -> None:
        if self.names.currentRow() >= 0:
            self._session.use_model(self._entries[self.names.currentRow()].path)

    def _roll_back(self) -> None:
        if self._in_use:
            with self._session.reporting():
                self._session.use_model(parent_of(self._in_use.path))

    def _show_status(self, status: Status) -> None:
        shown = status.model, status.for_recordings, status.loading_model
        if shown != (self._in_use, self._for_recordings, self._loading):
            self._in_use, self._for_recordings, self._loading = shown
            if not self._loading:
                self._list_models()
            self._show_selected()

    def _list_models(self) -> None:
        entries = {path: ModelEntry.of(path) for path in installed_models().values()}
        in_use = self._in_use.path if self._in_use else None
        if self._in_use:  # which, if named on the command line, is not installed
            entries[self._in_use.path] = ModelEntry(self._in_use.path, self._in_use.card)
        uses = {in_use: "In use:  "}
        if self._for_recordings and self._for_recordings is not self._in_use:
            uses = {in_use: "For live video:  ", self._for_recordings.path: "For flights:  "}
        line = ancestors(in_use) if in_use and len(uses) == 1 else []
        self.roll_back.setVisible(bool(line))
        self.roll_back.setText(
            f"Roll back to {line[0].stem[:24]}".replace("&", "&&") if line else ""
        )
        self.names.clear()
        self._entries = list(entries.values())
        for entry in self._entries:
            self.names.addItem(uses.get(entry.path, "") + entry.name)
        self.names.setCurrentRow(list(entries).index(in_use) if in_use else 0)

    def _show_selected(self) -> None:
        if self.names.currentRow() < 0:
            return
        entry = self._entries[self.names.currentRow()]
        self.card.show_entry(entry)
        in_use = all(e and e.path == entry.path for e in (self._in_use, self._for_recordings))
        # Choosing the running model again is how a slow download is called off.
        if in_use:
            self.use.setText("Keep this model" if self._loading else "In use")
        else:
            self.use.setText("Use this model")
        self.use.setEnabled(entry.card is not None and (self._loading or not in_use))
