"""Shows the first screen, which offers a drone, a video or a simulated flight."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QApplication, QLabel, QWidget

from app.ui.widgets.basics import Grow, button, column, label, row, tip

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
        choices = (
            tip(button("Connect to a drone", connect, role="primary"), "Watch and record its feed"),
            tip(button("Open a video", open_video), "Watch it with boxes and counts"),
            tip(button("Try a simulated flight", simulate), "See Skytally at work, with no drone"),
        )
        for choice in choices:
            choice.setAutoDefault(True)  # so that Enter presses it
        icon = QLabel(pixmap=QApplication.windowIcon().pixmap(QSize(_ICON_PX, _ICON_PX)))
        name = label("Skytally", "title")
        tagline = label("Finds and counts what your drone sees.", "muted")
        hint = label("Or drop a video, or the drone's card, on this window.", "muted")
        for each in (icon, name, tagline, hint):
            each.setAlignment(Qt.AlignmentFlag.AlignCenter)
        buttons = row(None, *choices, None, spacing=14)
        above, below = Grow(None, 3), Grow(None, 4)
        self._column = column(above, icon, name, tagline, 28, buttons, 18, hint, below)
        self.setLayout(self._column)

    def add_footer(self, widget: QWidget) -> None:
        self._column.addWidget(widget)
