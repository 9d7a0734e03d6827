"""Shows a grid of captioned pictures, and loads only those that are on screen."""

import html
from collections.abc import Callable
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractListModel, QModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate

from app.ui.theme import COLOURS

_PAD_PX, _LINE_PX = 4, 17


class Card(NamedTuple):
    jpeg: bytes
    lines: tuple[str, ...]
    """The lines of its caption, of which the first is bold."""
    badge: str = ""
    badge_colour: str = "warning"
    dimmed: bool = False


class CardGrid(QListView):
    def __init__(self, card_at: Callable[[int], Card], picture: QSize, lines: int) -> None:
        super().__init__()
        self.setObjectName("cards")
        self._model = _CardModel(card_at)
        self._delegate = _CardDelegate(card_at, picture, lines)
        for helper in (self._model, self._delegate):
            helper.setParent(self)
        self.setModel(self._model)
        self.setItemDelegate(self._delegate)
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setUniformItemSizes(True)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.verticalScrollBar().setSingleStep(24)

    @property
    def current(self) -> int:
        return self.currentIndex().row() if self.selectionModel().hasSelection() else -1

    def set_count(self, count: int) -> None:
        """Changes the number of cards, and keeps the scrolling position."""
        rows = self._model
        if count > rows.count:
            rows.beginInsertRows(QModelIndex(), rows.count, count - 1)
            rows.count = count
            rows.endInsertRows()
        elif count < rows.count:
            rows.beginRemoveRows(QModelIndex(), count, rows.count - 1)
            rows.count = count
            rows.endRemoveRows()
        self.viewport().update()

    def choose(self, position: int) -> None:
        if position < 0:
            self.selectionModel().clear()
        elif position != self.current:
            self.setCurrentIndex(self._model.index(position))


class _CardModel(QAbstractListModel):
    def __init__(self, card_at: Callable[[int], Card]) -> None:
        super().__init__()
        self.count = 0
        self._card_at = card_at

    def rowCount(self, parent: Any = None) -> int:
        return self.count

    def data(self, index: Any, role: int = 0) -> str | None:
        if role not in (Qt.ItemDataRole.AccessibleTextRole, Qt.ItemDataRole.ToolTipRole):
            return None
        card = self._card_at(index.row())
        if role == Qt.ItemDataRole.ToolTipRole:  # in full, where the card has to shorten it
            return f"<p style='white-space: pre'>{'<br>'.join(map(html.escape, card.lines))}</p>"
        return ", ".join((*card.lines, card.badge))


class _CardDelegate(QStyledItemDelegate):
    def __init__(self, card_at: Callable[[int], Card], picture: QSize, lines: int) -> None:
        super().__init__()
        self._card_at, self._picture = card_at, picture
        self._size = picture + QSize(2 * _PAD_PX, 2 * _PAD_PX + 2 + lines * _LINE_PX)

    def sizeHint(self, option: Any, index: Any) -> QSize:
        return self._size

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        card, pixmap = self._card_at(index.row()), QPixmap()
        area = QRect(option.rect.topLeft(), self._picture).translated(_PAD_PX, _PAD_PX)
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setBrush(QColor(COLOURS["line"]))
            painter.setPen(QPen(QColor(COLOURS["accent"]), 2))
            painter.drawRect(option.rect.adjusted(1, 1, -1, -1))
        painter.fillRect(area, QColor(COLOURS["canvas"]))
        if card.jpeg and pixmap.loadFromData(card.jpeg):
            shown = pixmap.rect()
            shown.setSize(area.size().scaled(pixmap.size(), Qt.AspectRatioMode.KeepAspectRatio))
            shown.moveCenter(pixmap.rect().center())
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.setOpacity(0.35 if card.dimmed else 1)
            painter.drawPixmap(area, pixmap, shown)
            painter.setOpacity(1)
        font = painter.font()
        font.setPointSizeF(9)
        for number, text in enumerate(card.lines):
            font.setBold(not number)
            painter.setFont(font)
            painter.setPen(QColor(COLOURS["muted" if number or card.dimmed else "text"]))
            line = QRect(area.left(), area.bottom() + 3 + number * _LINE_PX, area.width(), _LINE_PX)
            text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, line.width())
            painter.drawText(line, Qt.AlignmentFlag.AlignVCenter, text)
        if card.badge:
            tag = QRect(area.topLeft(), painter.fontMetrics().size(0, card.badge) + QSize(10, 2))
            painter.fillRect(tag, QColor(COLOURS[card.badge_colour]))
            painter.setPen(QColor(COLOURS["canvas"]))
            painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, card.badge)
        painter.restore()
