"""Asks where to save a file, starting in the folder that was last used."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QStandardPaths
from PySide6.QtWidgets import QFileDialog, QWidget

from app.system.file_names import file_stem


class SaveLocation:
    def __init__(self) -> None:
        documents = QStandardPaths.StandardLocation.DocumentsLocation
        folder = Path(QStandardPaths.writableLocation(documents))
        self.folder = folder if folder.is_dir() else Path.home()

    def ask(self, parent: QWidget, name: str, kind: str, suffixes: Sequence[str]) -> Path | None:
        """Asks for a path. The caller confirms any overwrite, as the suffix may be added here."""
        chosen, _ = QFileDialog.getSaveFileName(
            parent,
            "Export",
            str(self.folder / f"{file_stem(name)}{suffixes[0]}"),
            f"{kind} ({' '.join(f'*{each}' for each in suffixes)})",
            options=QFileDialog.Option.DontConfirmOverwrite,
        )
        if not chosen:
            return None
        self.folder = Path(chosen).parent
        return Path(chosen if Path(chosen).suffix.lower() in suffixes else chosen + suffixes[0])
