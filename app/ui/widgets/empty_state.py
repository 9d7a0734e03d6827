"""Says what to do next, where there is nothing to show yet."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from app.ui.widgets.basics import Grow, column, label


class EmptyState(QWidget):
    def __init__(self, title: str, advice: str) -> None:
        super().__init__()
        texts = label(title, "figure", wrap=True), label(advice, "muted", wrap=True)
        for each in texts:
            each.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setLayout(column(Grow(None, 2), *texts, Grow(None, 3)))
