"""Lists the installed models, for the operator to read about, add, try, change or switch to."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import (
    QFileDialog,
    QInputDialog,
    QListWidget,
    QMenu,
    QWidget,
)

from app.export.licences import forbids_commerce
from app.home.lineage import ancestors
from app.home.model_library import ONNX, OWN, ModelEntry, installed_models
from app.live.detector_worker import LoadedModel
from app.live.run import Status
from app.operations.model_upkeep import is_own
from app.ui.flights.controller import FlightController
from app.ui.models.card_view import CardView
from app.ui.models.trial_view import TrialView
from app.ui.models.upkeep_menu import UpkeepMenu
from app.ui.session import Session
from app.ui.widgets.basics import (
    Grow,
    button,
    column,
    label,
    menu_text,
    row,
    side_column,
    tip,
)
from app.ui.widgets.title_label import TitleLabel

_MODEL_FILES = "Models (*.safetensors *.onnx *.weights);;All files (*)"
_EXPORTS = {OWN: "For Skytally on another computer…", ONNX: "As ONNX, for other software…"}
_SIDE_PX = 260


class ModelsWorkspace(QWidget):
    def __init__(self, session: Session, controller: FlightController) -> None:
        super().__init__()
        self._session, self._controller = session, controller
        self._entries: list[ModelEntry] = []
        self._in_use: LoadedModel | None = None
        self._for_recordings: LoadedModel | None = None
        self._loading = True
        self.names = QListWidget()
        self.names.setAccessibleName("Installed models")
        self.names.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.title = TitleLabel("figure")
        self.card = CardView()
        self.trial = TrialView(controller, session.device)
        self.use = button("Use this model", self._use_selected, role="primary")
        self.roll_back = button("Roll back", self._roll_back)
        self.roll_back.hide()
        self.export = button("Export", lambda: None)
        self.export.setMenu(formats := QMenu(self))
        for suffix, text in _EXPORTS.items():
            formats.addAction(text, partial(self.ask_for_export, suffix))
        self.change = button("Change", lambda: None)
        self._upkeep = UpkeepMenu(session, controller, self)
        self.change.setMenu(self._upkeep)
        self._lay_out()

        self._upkeep.changed.connect(self._show_changed)
        self.names.currentRowChanged.connect(self._show_selected)
        self.names.itemActivated.connect(self._use_selected)
        session.status_changed.connect(self._show_status)
        self._list_models()
        self._show_selected()

    def ask_for_model(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "Add a model", filter=_MODEL_FILES)
        if path:
            self._session.use_model(Path(path))

    def ask_for_name(self) -> None:
        prompt = "Its name, such as facebook/detr-resnet-50. Skytally will download it."
        name, accepted = QInputDialog.getText(self, "Add from Hugging Face", prompt)
        if accepted and name.strip():
            self._session.use_model(name.strip())

    def ask_for_export(self, suffix: str) -> None:
        entry = self._entries[self.names.currentRow()]
        if out := self._controller.exports.save_location.ask(self, entry.name, "Model", [suffix]):
            self._controller.exports.export_model(entry.path, out)

    def _lay_out(self) -> None:
        fetch = button("Add from Hugging Face…", self.ask_for_name)
        side = side_column(
            _SIDE_PX,
            label("INSTALLED MODELS", "heading"),
            Grow(self.names),
            tip(button("Add a model…", self.ask_for_model), "A Skytally, ONNX or Darknet file"),
            tip(fetch, "By its name. This needs the internet"),
            label("Or drop a model on this window.", "muted", wrap=True),
        )
        top = row(
            Grow(self.title),
            tip(self.roll_back, "Use the model that the one in use came from. Both stay installed"),
            tip(self.change, "Rename or remove a model that you added or trained"),
            tip(self.export, "Skytally's own models can be exported"),
            tip(self.use, "For live video, and for flights that are examined from now on"),
            spacing=8,
        )
        about = row(Grow(self.card, 2), Grow(self.trial, 3), spacing=12)
        chosen = column(top, Grow(about), spacing=0)
        self.setLayout(row(side, Grow(chosen), spacing=20, margins=16))

    def _use_selected(self) -> None:
        if self.names.currentRow() >= 0:
            self._session.use_model(self._entries[self.names.currentRow()].path)

    def _roll_back(self) -> None:
        if self._in_use:
            self._session.roll_back(self._in_use.path)

    def _show_status(self, status: Status) -> None:
        shown = status.model, status.for_recordings, status.loading_model
        if shown != (self._in_use, self._for_recordings, self._loading):
            self._in_use, self._for_recordings, self._loading = shown
            if not self._loading:
                self._list_models()
            self._show_selected()

    def _show_changed(self, path: Path | None) -> None:
        self._list_models(path)
        self._show_selected()

    def _list_models(self, chosen: Path | None = None) -> None:
        entries = {path: ModelEntry.of(path) for path in installed_models().values()}
        in_use = self._in_use.path if self._in_use else None
        if self._in_use and not is_own(self._in_use.path):  # as when named on the command line
            entries[self._in_use.path] = ModelEntry(self._in_use.path, self._in_use.card)
        uses = {in_use: "In use"}
        if self._for_recordings and self._for_recordings is not self._in_use:
            uses = {
                in_use: "In use for live video",
                self._for_recordings.path: "In use for flights",
            }
        line = ancestors(in_use) if in_use and len(uses) == 1 else []
        self.roll_back.setVisible(bool(line))
        if line:
            self.roll_back.setText(menu_text(f"Roll back to {line[0].stem[:24]}"))
        self.names.clear()
        self._entries = list(entries.values())
        for entry in self._entries:
            about = ", ".join(entry.card.classes) if entry.card else "Cannot be used"
            terms = (
                "\nNot for paid work" if entry.card and forbids_commerce(entry.card.licence) else ""
            )
            self.names.addItem(f"{entry.name}\n{uses.get(entry.path, about)}{terms}")
        with QSignalBlocker(self.names):  # a card is slow to show, so it is shown only once
            shown = chosen or in_use
            self.names.setCurrentRow(
                list(entries).index(shown) if shown and shown in entries else 0
            )

    def _show_selected(self) -> None:
        if self.names.currentRow() < 0:
            return
        entry = self._entries[self.names.currentRow()]
        self.title.setText(entry.name)
        self.card.show_entry(entry)
        self.trial.set_model(entry.path if entry.card else None)
        self._upkeep.show_entry(entry)
        self.change.setEnabled(is_own(entry.path))
        self.export.setEnabled(entry.card is not None and entry.path.suffix == OWN)
        in_use = all(e and e.path == entry.path for e in (self._in_use, self._for_recordings))
        # Choosing the running model again is how a slow download is called off.
        if in_use:
            self.use.setText("Keep this model" if self._loading else "In use")
        else:
            self.use.setText("Use this model")
        self.use.setEnabled(entry.card is not None and (self._loading or not in_use))
