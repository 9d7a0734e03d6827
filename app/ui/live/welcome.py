"""Shows the first screen, which offers a drone, a video or a simulated flight."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QApplication, QHBoxLayout, QLabel, QVBoxLayout, QWidget

from app.ui.widgets.basics import button, label, tip

_ICON_PX = 88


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
        for choice in (
            tip(button("Connect to a drone", connect, role="primary"), "Watch and record its feed"),
            tip(button("Open a video", open_video), "Watch it with boxes and counts"),
            tip(button("Try a simulated flight", simulate), "See Skytally at work, with no drone"),
        ):
            choice.setAutoDefault(True)  # so that Enter presses it
            choices.addWidget(choice)
        choices.addStretch()

        centred = Qt.AlignmentFlag.AlignHCenter
        self._column = layout = QVBoxLayout(self)
        layout.addStretch(3)
        icon = QLabel()
        icon.setPixmap(QApplication.windowIcon().pixmap(QSize(_ICON_PX, _ICON_PX)))
        layout.addWidget(icon, alignment=centred)
        layout.addWidget(label("Skytally", "title"), alignment=centred)
        tagline = label("Finds and counts what your drone sees.", "muted")
        layout.addWidget(tagline, alignment=centred)
        layout.addSpacing(28)
        layout.addLayout(choices)
        layout.addSpacing(18)
        hint = label("Or drop a video, or the drone's card, on this window.", "muted")
        layout.addWidget(hint, alignment=centred)
        layout.addStretch(4)

    def add_footer(self, widget: QWidget) -> None:
        self._column.addWidget(widget)
