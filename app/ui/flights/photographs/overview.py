"""Shows which part of the photograph is on screen, and which tiles of it have been swept."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from app.ui.flights.photographs.sweep import Sweep
from app.ui.theme import COLOURS
from app.ui.widgets.video_view import VideoView


class PhotoOverview(QWidget):
    """It lies beside the picture, since on it it would hide some of the ground."""

    def __init__(self, view: VideoView, sweep: Sweep) -> None:
        super().__init__()
        self.setFixedSize(104, 58)
        self.setAccessibleName("Where in the photograph")
        self._view, self._sweep = view, sweep
        view.view_changed.connect(self.update)
        view.picture_changed.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        if (image := self._view.image).isNull():
            return
        small = image.scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio)
        scale = small.width() / image.width()

        def area(xyxy: np.ndarray) -> QRectF:
            return QRectF(QPointF(*xyxy[:2] * scale), QPointF(*xyxy[2:] * scale))

        with QPainter(self) as painter:
            painter.setOpacity(0.55)
            painter.drawImage(0, 0, small)
            painter.setOpacity(1)
            swept, tint = QPainterPath(), QColor(COLOURS["good"])
            swept.setFillRule(Qt.FillRule.WindingFill)
            for tile in self._sweep.tiles[: self._sweep.index]:
                swept.addRect(area(tile))
            tint.setAlpha(120)
            painter.fillPath(swept, tint)
            if self._view.viewport.zoom > 1:
                painter.setPen(QPen(QColor(COLOURS["text"]), 2))
                painter.drawRect(area(self._view.viewport.in_view).adjusted(1, 1, -1, -1))
