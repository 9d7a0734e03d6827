"""The first screen."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from app.ui.widgets.basics import button, label


class Welcome(QWidget):
    def __init__(
        self,
        connect: Callable[[], None],
        open_video: Callable[[], None],
        simulate: Callable[[], None],
    ) -> None:
        super().__init__()
        self.setObjectName("welcome")
        choices = QHBoxLayout()
        choices.setSpacing(14)
        choices.addStretch()
        choices.addWidget(button("Connect to a drone", connect, role="primary"))
        choices.addWidget(button("Open a video", open_video))
        choices.addWidget(button("Try a simulated flight", simulate))
        choices.addStretch()

        centred = Qt.AlignmentFlag.AlignHCenter
        self._column = layout = QVBoxLayout(self)
        layout.addStretch(3)
        layout.addWidget(label("Skytally", "title"), alignment=centred)
        layout.addWidget(
            label("Finds and counts what your drone sees.", "muted"), alignment=centred
        )
        layout.addSpacing(28)
        layout.addLayout(choices)
        layout.addSpacing(18)
        layout.addWidget(label("Or drop a video on this window.", "muted"), alignment=centred)
        layout.addStretch(4)

    def add_footer(self, widget: QWidget) -> None:
        self._column.addWidget(widget)
