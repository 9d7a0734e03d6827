"""Lists the confirmed and added finds with their positions, oldest first."""

from PySide6.QtCore import QPoint, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from app.live.alert_queue import AlertQueue
from app.live.finds import Find
from app.ui.live.status_text import position_lines
from app.ui.widgets.basics import Grow, button, column, label, row, tip

_ICON = QSize(40, 40)


class FindList(QWidget):
    chosen = Signal(object)
    menu_requested = Signal(object, QPoint)

    def __init__(self, queue: AlertQueue) -> None:
        super().__init__()
        self.setObjectName("alerts")
        self._queue = queue
        self._finds: list[Find] = []
        self._heading = label("FINDS", "heading")
        self._hand_over = button("Hand over…", self._hand_over_chosen)
        tip(self._hand_over, "Copy the find's position, show its QR code, or send it to TAK")
        self.list = QListWidget()
        self.list.setIconSize(_ICON)
        self.list.setAccessibleName("Finds")
        self.list.setStyleSheet("QListWidget::item { padding: 2px; }")
        self.list.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.list.customContextMenuRequested.connect(self._ask_for_menu)
        self.list.itemSelectionChanged.connect(self._choose)
        self._hint = label("Confirm an alert, or right-click to add a find.", "muted", wrap=True)
        top = row(self._heading, None, self._hand_over)
        self.setLayout(column(top, self._hint, Grow(self.list), margins=(6, 6, 0, 0)))

    def refresh(self, form: str) -> None:
        """Shows the finds, with their coordinates in that form."""
        finds = self._queue.finds
        with QSignalBlocker(self.list):
            for gone in [each for each in self._finds if each not in finds]:
                self.list.takeItem(self._finds.index(gone))
                self._finds.remove(gone)
            for find in [each for each in finds if each not in self._finds]:
                self._append(find)
            for index, find in enumerate(self._finds):
                where, caveat = position_lines(find, form)
                item, text = self.list.item(index), f"{find.name}  ·  {find.at:%H:%M:%S}"
                item.setText(f"{text}\n{where}\n{caveat}")
                item.setSelected(find is self._queue.current)
        self._heading.setText(f"FINDS: {len(finds)}" if finds else "FINDS")
        self._hint.setVisible(not finds)
        self._hand_over.setEnabled(bool(finds))

    def _append(self, find: Find) -> None:
        crop = QPixmap()
        crop.loadFromData(find.crop)
        self._finds.append(find)
        self.list.addItem(QListWidgetItem(crop, ""))
        if not self.list.underMouse():
            self.list.scrollToBottom()

    def _chosen(self) -> Find | None:
        return next((self._finds[self.list.row(item)] for item in self.list.selectedItems()), None)

    def _choose(self) -> None:
        if find := self._chosen():
            self.chosen.emit(find)

    def _hand_over_chosen(self) -> None:
        below = self._hand_over.mapToGlobal(self._hand_over.rect().bottomLeft())
        self.menu_requested.emit(self._chosen() or self._finds[-1], below)

    def _ask_for_menu(self, point: QPoint) -> None:
        if find := self._chosen():
            self.menu_requested.emit(find, self.list.viewport().mapToGlobal(point))
