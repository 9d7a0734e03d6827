"""Marks the waiting alerts and the finds on the live picture, each with a numbered ring."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from app.live.alert_queue import AlertQueue
from app.live.finds import Find
from app.registration.homography import centres, within
from app.ui.theme import COLOURS
from app.ui.widgets.viewport import Viewport

_GAP_PX = 9


class Ring(NamedTuple):
    find: Find
    centre: complex
    radius_px: float
    is_waiting: bool
    is_current: bool


def rings_of(
    marks: Mapping[Find, np.ndarray], queue: AlertQueue, viewport: Viewport, size: tuple[int, int]
) -> list[Ring]:
    """Returns the rings in the widget's pixels, with that of the alert on show last, so on top."""
    listed = [find for find in (*queue.finds, *queue.waiting) if find in marks]
    boxes, rings = np.reshape([marks[find] for find in listed], (-1, 4)), []
    shown = zip(
        listed, viewport.to_widget(boxes).tolist(), within(centres(boxes), size), strict=True
    )
    for find, (left, top, right, bottom), is_in_picture in shown:
        if is_in_picture:
            centre, side = (
                complex(left + right, top + bottom) / 2,
                complex(right - left, bottom - top),
            )
            is_waiting, is_current = find not in queue.finds, find is queue.current
            rings.append(Ring(find, centre, abs(side) / 2 + _GAP_PX, is_waiting, is_current))
    return sorted(rings, key=lambda ring: ring.is_current)


def paint_rings(painter: QPainter, rings: Sequence[Ring]) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for find, centre, radius_px, is_waiting, is_current in rings:
        colour, ink = (
            QColor(COLOURS["warning" if is_waiting else "good"]),
            QColor(COLOURS["canvas"]),
        )
        middle, width = QPointF(centre.real, centre.imag), 4 if is_current else 1.5
        for pen in (QPen(ink, width + 2), QPen(colour, width)):
            painter.setPen(pen)
            painter.drawEllipse(middle, radius_px, radius_px)
        text = f"#{find.number}"
        tag = QRectF(painter.fontMetrics().boundingRect(text)).adjusted(-3, 0, 3, 0)
        tag.moveCenter(middle + QPointF(0, radius_px + tag.height() / 2))
        painter.fillRect(tag, colour if is_current else ink)
        painter.setPen(ink if is_current else colour)
        painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)
