"""Paints a feed's state over its picture: badges in the corner, and an alarm across it."""

from collections.abc import Sequence
from typing import Self

from PySide6.QtCore import QPointF, QRect, Qt
from PySide6.QtGui import QColor, QFont, QPainter

from app.ui.theme import COLOURS

_MARGIN_PX, _BADGE_PX, _LAMP_PX = 10, 26, 16
_CENTRED = Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextWordWrap


class InfoBadge(str):
    """The text of a badge that is no warning. Other badges are amber, which means "look here"."""

    lamp: str

    def __new__(cls, text: str, lamp: str = "") -> Self:
        badge = super().__new__(cls, text)
        badge.lamp = lamp
        return badge


def paint_badges(painter: QPainter, area: QRect, font: QFont, badges: Sequence[str]) -> None:
    painter.setFont(_sized(font, 9.5, bold=True))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    left = top = _MARGIN_PX
    for text in badges:
        lamp, background, ink = "", "warning", "canvas"
        if isinstance(text, InfoBadge):
            lamp, background, ink = text.lamp, "canvas", "text"
        indent, room = _LAMP_PX * bool(lamp), area.width() - 4 * _MARGIN_PX
        shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, room - indent)
        width = painter.fontMetrics().horizontalAdvance(shown) + 2 * _MARGIN_PX + indent
        if left > _MARGIN_PX and left + width > area.width():
            left, top = _MARGIN_PX, top + _BADGE_PX + 6
        badge = QRect(left, top, width, _BADGE_PX)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(COLOURS[background]))
        painter.drawRoundedRect(badge, 5, 5)
        if lamp:
            painter.setBrush(QColor(COLOURS[lamp]))
            painter.drawEllipse(QPointF(left + _MARGIN_PX + 4, top + _BADGE_PX / 2), 5, 5)
        painter.setPen(QColor(COLOURS[ink]))
        painter.drawText(badge.adjusted(indent, 0, 0, 0), Qt.AlignmentFlag.AlignCenter, shown)
        left += width + 6


def paint_alarm(painter: QPainter, area: QRect, font: QFont, alarm: str, remedy: str) -> None:
    painter.fillRect(area, QColor(0, 0, 0, 170))
    middle, roomy = area.height() * (2 if remedy else 3) // 5, area.width() > 700
    painter.setFont(_sized(font, 22 if roomy else 15, bold=True))
    painter.setPen(QColor(COLOURS["warning"]))
    above = QRect(_MARGIN_PX, 0, area.width() - 2 * _MARGIN_PX, middle)
    painter.drawText(above, _CENTRED | Qt.AlignmentFlag.AlignBottom, alarm)
    painter.setFont(_sized(font, 15 if roomy else 10, bold=False))
    painter.setPen(QColor(COLOURS["text"]))
    painter.drawText(area.adjusted(20, middle + 12, -20, 0), _CENTRED, remedy)


def _sized(font: QFont, points: float, *, bold: bool) -> QFont:
    font = QFont(font)
    font.setPointSizeF(points)
    font.setBold(bold)
    return font
