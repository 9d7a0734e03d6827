"""Says what to do next, where there is nothing to show yet."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QVBoxLayout, QWidget

from app.ui.widgets.basics import label


class EmptyState(QWidget):
    def __init__(self, title: str, advice: str) -> None:
        super().__init__()
        layout = QVBoxLayout(self)
        layout.addStretch(2)
        for each in (label(title, "figure", wrap=True), label(advice, "muted", wrap=True)):
            each.setAlignment(Qt.AlignmentFlag.AlignCenter)
            layout.addWidget(each)
        layout.addStretch(3)
