"""Shows messages over the window's top edge. A warning stays until closed; good news expires."""

from PySide6.QtCore import QRect, QTimer
from PySide6.QtWidgets import QFrame, QWidget

from app.ui.widgets.basics import Grow, button, label, row, set_role, tip

_MOST_MESSAGES = 3
_NEWS_SHOWN_MS = 8000


class Banner(QFrame):
    """It is in no layout, so that nothing moves when it comes or goes."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setObjectName("banner")
        self.hide()
        self._warnings: list[str] = []
        self._news = ""
        self._room = QRect()
        self.expiry = QTimer(self, singleShot=True, interval=_NEWS_SHOWN_MS)
        self.expiry.timeout.connect(lambda: self.tell(""))
        self._text = label(wrap=True, selectable=True)
        close = tip(button("OK", self.dismiss), "Close this message", "Esc")
        self.setLayout(row(Grow(self._text), close, margins=(10, 1, 6, 1)))

    @property
    def messages(self) -> list[str]:
        return [*self._warnings, *filter(None, [self._news])]

    def place(self, room: QRect) -> None:
        """Gives it an area of its parent. It grows down from there if the text needs more."""
        self._room = room
        self._show()

    def add(self, warning: str) -> None:
        self._warnings = [*(w for w in self._warnings if w != warning), warning][-_MOST_MESSAGES:]
        self._show()

    def tell(self, news: str) -> None:
        """Shows good news in place of any earlier news, and leaves the warnings."""
        self._news = news
        if news:
            self.expiry.start()
        self._show()

    def dismiss(self) -> None:
        self._warnings = []
        self.tell("")

    def _show(self) -> None:
        self._text.setText("\n".join(self.messages))
        set_role(self, "warning" if self._warnings else "news")
        self.setVisible(bool(self.messages))
        room = self._room
        height = max(room.height(), self.heightForWidth(room.width()))
        self.setGeometry(room.x(), room.y(), room.width(), height)
        self.raise_()
