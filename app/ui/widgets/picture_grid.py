"""Shows a grid of captioned pictures, and loads only those that are on screen."""

import html
from collections.abc import Callable
from typing import Any, NamedTuple

from PySide6.QtCore import QModelIndex, QPoint, QRect, QSize, QStringListModel, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen, QPixmap, QPixmapCache
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate

from app.ui.theme import COLOURS, themed

_PAD_PX, _LINE_PX = 4, 17


class GridItem(NamedTuple):
    jpeg: bytes
    lines: tuple[str, ...]
    """The lines of its caption, of which the first is bold. Its tooltip has any more."""
    badge: str = ""
    badge_colour: str = "warning"
    dimmed: bool = False
    faint: bool = False
    """Whether its caption is played down."""


class PictureGrid(QListView):
    def __init__(self, item_at: Callable[[int], GridItem], picture: QSize, lines: int) -> None:
        super().__init__()
        self.setObjectName("pictures")
        self._model = _ItemModel(item_at)
        self._delegate = _ItemDelegate(item_at, picture, lines)
        for helper in (self._model, self._delegate):
            helper.setParent(self)
        self.setModel(self._model)
        self.setItemDelegate(self._delegate)
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setUniformItemSizes(True)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.verticalScrollBar().setSingleStep(24)

    @property
    def current(self) -> int:
        return self.currentIndex().row() if self.selectionModel().hasSelection() else -1

    def set_count(self, count: int) -> None:
        """Changes the number of items, and keeps the scrolling position."""
        before = self._model.rowCount()
        if count > before:
            self._model.insertRows(before, count - before)
        elif count < before:
            self._model.removeRows(count, before - count)
        self.viewport().update()

    def choose(self, position: int) -> None:
        if position < 0:
            self.selectionModel().clear()
        elif position != self.current:
            self.setCurrentIndex(self._model.index(position))

    def set_picture_size(self, picture: QSize) -> None:
        self._delegate.picture = picture
        self.setGridSize(self._delegate.cell)
        self.doItemsLayout()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setAutoScroll(False)  # or a click on an item at the edge scrolls it from the pointer
        super().mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        self.setAutoScroll(True)

    def moveCursor(self, action: QListView.CursorAction, modifiers: Any) -> QModelIndex:
        """Left and right go on from the end of one row to the start of the next."""
        steps = {QListView.CursorAction.MoveLeft: -1, QListView.CursorAction.MoveRight: 1}
        if action in steps and self.currentIndex().isValid():
            return self._model.index(self.currentIndex().row() + steps[action])
        return super().moveCursor(action, modifiers)

    def keyboardSearch(self, text: str) -> None:
        """Does nothing, where Qt would ask for every item in turn."""


class _ItemModel(QStringListModel):
    """Its strings stay empty. Qt asks for the row count once for each row at every layout, which
    is slow if Python has to answer."""

    def __init__(self, item_at: Callable[[int], GridItem]) -> None:
        super().__init__()
        self._item_at = item_at

    def data(self, index: Any, role: int = 0) -> str | None:
        if role not in (Qt.ItemDataRole.AccessibleTextRole, Qt.ItemDataRole.ToolTipRole):
            return None
        item = self._item_at(index.row())
        if role == Qt.ItemDataRole.ToolTipRole:  # in full, where the item has to shorten it
            return f"<p style='white-space: pre'>{'<br>'.join(map(html.escape, item.lines))}</p>"
        return ", ".join((*item.lines, item.badge))


class _ItemDelegate(QStyledItemDelegate):
    def __init__(self, item_at: Callable[[int], GridItem], picture: QSize, lines: int) -> None:
        super().__init__()
        self._item_at, self._lines, self.picture = item_at, lines, picture

    @property
    def cell(self) -> QSize:
        return self.picture + QSize(2 * _PAD_PX, 2 * _PAD_PX + 2 + self._lines * _LINE_PX)

    def sizeHint(self, option: Any, index: Any) -> QSize:
        return self.cell

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        item = self._item_at(index.row())
        area = QRect(option.rect.topLeft(), self.picture).translated(_PAD_PX, _PAD_PX)
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setBrush(themed("chosen"))
            painter.setPen(QPen(themed("accent"), 2))
            painter.drawRect(option.rect.adjusted(1, 1, -1, -1))
        elif option.state & QStyle.StateFlag.State_HasFocus:
            painter.setPen(QPen(themed("text"), 1, Qt.PenStyle.DashLine))
            painter.drawRect(option.rect.adjusted(1, 1, -2, -2))
        painter.fillRect(area, QColor(COLOURS["canvas"]))
        if item.jpeg:
            pixmap = _filling(item.jpeg, self.picture * option.widget.devicePixelRatio())
            painter.setOpacity(0.35 if item.dimmed else 1)
            painter.drawPixmap(area, pixmap)
            painter.setOpacity(1)
        font = painter.font()
        font.setPointSizeF(9)
        for number, text in enumerate(item.lines[: self._lines]):
            is_plain = number or item.faint
            font.setBold(not is_plain)
            painter.setFont(font)
            painter.setPen(themed("muted" if is_plain or item.dimmed else "text"))
            line = QRect(area.left(), area.bottom() + 3 + number * _LINE_PX, area.width(), _LINE_PX)
            text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, line.width())
            painter.drawText(line, Qt.AlignmentFlag.AlignVCenter, text)
        if item.badge:
            tag = QRect(area.topLeft(), painter.fontMetrics().size(0, item.badge) + QSize(10, 2))
            painter.fillRect(tag, QColor(COLOURS[item.badge_colour]))
            painter.setPen(QColor(COLOURS["canvas"]))
            painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, item.badge)
        painter.restore()


def _filling(jpeg: bytes, size: QSize) -> QPixmap:
    """Returns the middle of a picture at that size. It is cached, since a grid repaints often."""
    key, pixmap = f"{hash(jpeg)} {size.toTuple()}", QPixmap()
    if not QPixmapCache.find(key, pixmap) and pixmap.loadFromData(jpeg):
        covering = Qt.AspectRatioMode.KeepAspectRatioByExpanding
        pixmap = pixmap.scaled(size, covering, Qt.TransformationMode.SmoothTransformation)
        middle = QRect(QPoint(), size)
        middle.moveCenter(pixmap.rect().center())
        pixmap = pixmap.copy(middle)
        QPixmapCache.insert(key, pixmap)
    return pixmap
