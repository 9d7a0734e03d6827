"""Shows every waiting alert, likeliest first. A click shows one large, and answers nothing."""

from PySide6.QtCore import QModelIndex, QPoint, QSize, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent

from app.live.alert_queue import AlertQueue
from app.live.alerts import Alert
from app.ui.theme import themed
from app.ui.widgets.picture_grid import GridItem, PictureGrid

_PICTURE = QSize(70, 42)
_TWO_ROWS_PX = 140


class WaitingAlerts(PictureGrid):
    chosen = Signal(object)
    menu_requested = Signal(object, QPoint)

    def __init__(self, queue: AlertQueue) -> None:
        super().__init__(self._item_at, _PICTURE, lines=1)
        self.setAccessibleName("Waiting alerts, likeliest first")
        self.setFixedHeight(_TWO_ROWS_PX)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # after a click, Space must still mean play
        self.setAutoScroll(False)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._ask_for_menu)
        self.alerts: list[Alert] = []
        self._queue = queue
        self._showing = False
        self.selectionModel().selectionChanged.connect(self._choose)

    def refresh(self) -> None:
        """Under the pointer, each alert keeps its place even when answered, and new ones follow."""
        kept = self.alerts if self.underMouse() else []
        self.alerts = list(dict.fromkeys([*kept, *self._queue.likeliest_first]))
        current = self._queue.current
        self._showing = True
        self.set_count(len(self.alerts))
        self.choose(next((i for i, each in enumerate(self.alerts) if each is current), -1))
        self._showing = False

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.alerts:
            with QPainter(self.viewport()) as painter:
                painter.setPen(themed("muted"))
                text = "Alerts wait here, likeliest first."
                painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, text)

    def _choose(self) -> None:
        index = self.model().index(self.current, 0)
        if not self._showing and (alert := self._waiting_at(index)):
            if not self.underMouse():
                self.scrollTo(index)
            self.chosen.emit(alert)

    def _waiting_at(self, index: QModelIndex) -> Alert | None:
        alert = self.alerts[index.row()] if index.isValid() else None
        return alert if alert in self._queue.waiting else None

    def _item_at(self, position: int) -> GridItem:
        alert = self.alerts[position]
        caption = f"#{alert.number} {alert.score:.0%}"
        return GridItem(alert.crop, (caption,), dimmed=alert not in self._queue.waiting)

    def _ask_for_menu(self, point: QPoint) -> None:
        if alert := self._waiting_at(self.indexAt(point)) or self._waiting_at(self.currentIndex()):
            self.menu_requested.emit(alert, self.viewport().mapToGlobal(point))
