"""Renames or removes the chosen model, or renames one of its classes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QFile, Signal
from PySide6.QtWidgets import QMenu, QWidget

from app.home.model_library import ModelEntry, find_model
from app.operations.model_upkeep import remove_model, rename_class, rename_model
from app.ui.flights.controller import FlightController
from app.ui.session import Session
from app.ui.widgets.basics import ask_text, confirm, menu_text


class UpkeepMenu(QMenu):
    changed = Signal(object)
    """Carries the model's path as it now is, or None if it was removed."""

    def __init__(self, session: Session, controller: FlightController, parent: QWidget) -> None:
        super().__init__(parent)
        self._session, self._controller, self._page = session, controller, parent
        self._classes = QMenu("Rename a class", self)

    def show_entry(self, entry: ModelEntry) -> None:
        self.clear()
        self._classes.clear()
        self.addAction("Rename…", partial(self._rename, entry.path))
        self.addMenu(self._classes)
        self.addAction("Remove…", partial(self._remove, entry.path))
        for name in entry.card.classes if entry.card else ():
            self._classes.addAction(menu_text(name), partial(self._rename_class, entry.path, name))

    def _rename(self, path: Path) -> None:
        if name := ask_text(self._page, f"New name of {path.stem}:", path.stem):
            self._change(path, lambda: rename_model(path, name))

    def _rename_class(self, path: Path, old: str) -> None:
        def rename() -> Path:
            rename_class(path, old, name or old)
            return path

        if name := ask_text(self._page, f"New name of the class {old}:", old):
            self._change(path, rename)

    def _remove(self, path: Path) -> None:
        question = f"Move {path.stem} to the bin? The flights that it examined keep their results."
        if confirm(self._page, question, "Move to the bin"):
            self._change(path, lambda: remove_model(path, lambda e: QFile(str(e)).moveToTrash()))

    def _change(self, path: Path, change: Callable[[], Path | None]) -> None:
        """Makes the change in the background, and then loads the model again if it was in use."""

        def show(now: Path | None) -> None:
            status = self._session.run.status()
            if any(each and each.path == path for each in (status.model, status.for_recordings)):
                self._session.use_model(now or find_model())
            self.changed.emit(now)

        if self._controller.jobs.examining.pending:
            self._controller.notice.emit("A flight is being examined. Wait for it, or cancel it.")
        else:
            self._controller.jobs.write(lambda _: change(), show)
