"""Names the file that was last exported, with buttons to open it or its folder."""

from pathlib import Path

from PySide6.QtCore import Qt, QTimer, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFrame

from app.ui.flights.controller import FlightController
from app.ui.widgets.basics import Grow, button, row
from app.ui.widgets.title_label import TitleLabel

_SHOWN_MS = 20_000
_LEAST_TEXT_PX = 90  # jobs share the status line, and would squeeze it to nothing


class SavedLine(QFrame):
    def __init__(self, controller: FlightController) -> None:
        super().__init__()
        self.setObjectName("jobs")
        self.hide()
        self._controller = controller
        self._path = Path()
        self._text = TitleLabel(role="", elide=Qt.TextElideMode.ElideMiddle)
        self._text.setMinimumWidth(_LEAST_TEXT_PX)
        open_it = button("Open it", lambda: self._open(self._path))
        self._lesser_buttons = (
            button("Show the folder", lambda: self._open(self._path.parent)),
            button("Close", self.hide),
        )
        buttons = open_it, *self._lesser_buttons
        self.setLayout(row(Grow(self._text), *buttons, spacing=8, margins=(12, 0, 8, 0)))
        self._hide_timer = QTimer(self, singleShot=True, interval=_SHOWN_MS)
        self._hide_timer.timeout.connect(self.hide)
        controller.exports.saved.connect(self._show)

    def set_crowded(self, is_crowded: bool) -> None:
        """Keeps only its first button while there is no room to read them all."""
        for each in self._lesser_buttons:
            each.setVisible(not is_crowded)

    def _show(self, path: Path) -> None:
        self._path = path
        self._text.setText(f"Saved {path}")
        self.show()
        self._hide_timer.start()

    def _open(self, path: Path) -> None:
        self.hide()
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(str(path))):
            self._controller.notice.emit(f"This computer has no program that opens {path}")
