"""Provides a list that says what belongs in it while it is empty."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QListWidget

from app.ui.theme import themed


class HintedList(QListWidget):
    def __init__(self, name: str, hint: str) -> None:
        super().__init__()
        self._hint = hint
        self.setAccessibleName(name)
        self.setMinimumHeight(50)
        self.setStyleSheet("::item { padding: 4px 6px; }")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.count():
            with QPainter(self.viewport()) as painter:
                painter.setPen(themed("muted"))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect().adjusted(16, 0, -16, 0), flags, self._hint)
