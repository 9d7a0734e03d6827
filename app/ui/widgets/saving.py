"""Asks where to save a file, starting in the folder that was last used."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QStandardPaths
from PySide6.QtWidgets import QFileDialog, QWidget

from app.system.file_names import file_stem
from app.ui.widgets.basics import confirm


class SaveLocation:
    def __init__(self) -> None:
        documents = QStandardPaths.StandardLocation.DocumentsLocation
        folder = Path(QStandardPaths.writableLocation(documents))
        self.folder = folder if folder.is_dir() else Path.home()

    def ask(self, parent: QWidget, name: str, kind: str, suffixes: Sequence[str]) -> Path | None:
        """Asks for a path, and then whether to replace any file that is there."""
        out = self.ask_path(parent, name, kind, suffixes)
        return out if out and (not out.exists() or may_replace(parent, out)) else None

    def ask_path(
        self, parent: QWidget, name: str, kind: str, suffixes: Sequence[str]
    ) -> Path | None:
        """Qt's own question about replacing would come before the suffix is added here."""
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


def may_replace(parent: QWidget, path: Path) -> bool:
    return confirm(parent, f"{path.name} exists. Replace it?", "Replace")
