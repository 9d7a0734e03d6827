"""Lists what retraining can learn from: the library's flights, and folders that were added."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QListWidgetItem

from app.operations.jobs import Job
from app.operations.labelling import describe_labelling
from app.ui.flights.controller import FlightController
from app.ui.train.hinted_list import HintedList

_PATH = Qt.ItemDataRole.UserRole
_HINT = "Import a flight in Flights, or drop a folder of pictures, videos or labels here."


class SourceList(HintedList):
    """Until the operator says otherwise, flights with labels are ticked, or else the newest."""

    ticks_changed = Signal(object)

    def __init__(self, controller: FlightController) -> None:
        super().__init__("What to learn from", _HINT)
        self._controller = controller
        self._flights: dict[Path, tuple[str, str]] = {}
        self._added: list[Path] = []
        self._choices: dict[Path, bool] = {}
        self.itemChanged.connect(self._note_choice)
        controller.library.changed.connect(self._describe)

    def showEvent(self, event: object) -> None:
        self._controller.library.refresh()

    @property
    def ticked(self) -> list[Path]:
        items = (self.item(row) for row in range(self.count()))
        return [Path(i.data(_PATH)) for i in items if i.checkState() == Qt.CheckState.Checked]

    def add(self, paths: Sequence[Path]) -> None:
        paths = [path.resolve() for path in paths]
        self._added = list(dict.fromkeys([*paths, *self._added]))
        self._choices |= dict.fromkeys(paths, True)
        self._list(self._flights)

    def _describe(self) -> None:
        if self.isVisible():
            work = partial(describe_labelling, self._controller.library.summaries)
            self._controller.jobs.listing.add(Job(work, self._list))

    def _note_choice(self, item: QListWidgetItem) -> None:
        self._choices[Path(item.data(_PATH))] = item.checkState() == Qt.CheckState.Checked
        self.ticks_changed.emit(self.ticked)

    def _list(self, flights: dict[Path, tuple[str, str]]) -> None:
        self._flights = flights
        usual = [path for path, (_, labelling) in flights.items() if labelling]
        usual = usual or list(flights)[: not self._added]
        rows = {path: f"{path.name}\n{path.parent}" for path in self._added}
        rows |= {p: f"{name}\n{done or 'No labels yet'}" for p, (name, done) in flights.items()}
        self.clear()
        for path, text in rows.items():
            item, ticked = QListWidgetItem(text), self._choices.get(path, path in usual)
            item.setData(_PATH, str(path))
            item.setCheckState(Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)
            self.addItem(item)
        self.ticks_changed.emit(self.ticked)
