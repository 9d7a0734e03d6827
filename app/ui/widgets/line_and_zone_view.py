"""Shows a picture on which the operator picks boxes, and sees and draws lines and zones."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen

from app.counting.lines_and_zones import LineOrZone, Point
from app.counting.name_plates import name_centres
from app.ui.theme import COLOURS
from app.ui.widgets.video_view import PAN_KEYS, VideoView

CLICK_PX = 5
_FAR_PX = 1e5
_HINTS = {
    "line": "Click the line's two ends. Or use the arrows and Enter. Esc gives up.",
    "zone": "Click each corner, and the last one twice. Or use the arrows and Enter. Esc gives up.",
}


class LineAndZoneView(VideoView):
    box_clicked = Signal(int)
    drawn = Signal(object)
    """This carries the points that were drawn, or None if the operator gave up."""

    drawing = ""
    """This says what is being drawn: "line", "zone", or nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.numbers: Sequence[int] = ()
        self.chosen: Sequence[int] = ()
        """These are the indices of the boxes to circle."""
        self.lines_and_zones: Sequence[LineOrZone] = ()
        self._points: list[Point] = []
        self._pressed = QPointF()
        self._hint = ""

    @property
    def uses_arrows(self) -> bool:
        return bool(self.drawing) or super().uses_arrows

    def start_drawing(self, kind: str, hint: str = "") -> None:
        self.drawing, self._points, self._hint = kind, [], hint or _HINTS[kind]
        self._pointer = self._pointer or QRectF(self.rect()).center()
        self.setFocus()
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.update()

    def stop_drawing(self, *, keep: bool = False) -> None:
        if self.drawing:
            enough = len(self._points) >= (2 if self.drawing == "line" else 3)
            self.drawing = ""
            self.unsetCursor()
            self.update()
            self.drawn.emit(tuple(self._points) if keep and enough else None)

    def event(self, event: QEvent) -> bool:
        if self.drawing and event.type() == QEvent.Type.ShortcutOverride:
            event.accept()  # Esc must end the drawing, and no key may move the picture under it
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        self._pressed = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.drawing == "line" and event.buttons() and not self._points:
            self._add_point(self._pressed)  # a line can be dragged out, too
        if self.drawing == "line":
            self._pointer = event.position()
        super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position()
        clicked = (event.position() - self._pressed).manhattanLength() <= CLICK_PX
        if self.drawing == "line" or (self.drawing and clicked):
            self._add_point(event.position())
        elif clicked and (index := self._hovered(self._outlines())) is not None:
            self.box_clicked.emit(index)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.drawing == "zone" and len(self._points) > 2:
            self.stop_drawing(keep=True)
        elif not self.drawing:
            super().mouseDoubleClickEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, pointer = event.key(), self._pointer or QRectF(self.rect()).center()
        if not self.drawing:
            super().keyPressEvent(event)
        elif key in PAN_KEYS:
            self._pointer = pointer - QPointF(*PAN_KEYS[key]) / 10
            self.update()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._add_point(pointer)
        elif key == Qt.Key.Key_Escape:
            self.stop_drawing()

    def _add_point(self, position: QPointF) -> None:
        """Adds a corner. One on top of the last, or of the first, closes a zone."""
        point = self.viewport.to_picture(position.toTuple()).clip(0, self._size)
        ends = np.reshape(self._points[:1] + self._points[-1:], (-1, 2))
        if not (np.abs(ends - point).max(axis=1) * self.viewport.scale <= CLICK_PX).any():
            self._points.append((float(point[0]), float(point[1])))
            if self.drawing == "line" and len(self._points) == 2:
                self.stop_drawing(keep=True)
        elif len(self._points) > 2:
            self.stop_drawing(keep=True)
        self.update()

    def _tag(self, index: int) -> str:
        if not self.numbers:
            return super()._tag(index)
        return f"#{self.numbers[index]} {self._classes[self.boxes.class_ids[index]]}"

    def _paint_picture(self, painter: QPainter) -> None:
        super()._paint_picture(painter)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for left, top, right, bottom in self._outlines()[list(self.chosen)].tolist():
            radius = np.hypot(right - left, bottom - top) / 2 + 8
            for pen in outlined_pens(COLOURS["text"]):
                painter.setPen(pen)
                painter.drawEllipse(QPointF(left + right, top + bottom) / 2, radius, radius)
        painter.save()
        corners = self._on_widget([(0, 0), self._size])
        painter.setClipRect(QRectF(corners[0], corners[1]))
        self._paint_lines_and_zones(painter)
        painter.restore()
        if self.drawing:
            points = self._on_widget(self._points) + ([self._pointer] if self._pointer else [])
            for pen in outlined_pens(COLOURS["text"]):
                painter.setPen(pen)
                painter.drawPolyline(points)
                for point in points:
                    painter.drawEllipse(point, 4, 4)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.drawing:
            return
        with QPainter(self) as painter:
            flags = Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextWordWrap
            painter.setFont(self.font())
            area = painter.boundingRect(self.rect().adjusted(12, 0, -12, 0), flags, self._hint)
            area.moveBottom(self.height() - 12)
            painter.fillRect(area.adjusted(-10, -5, 10, 5), QColor(0, 0, 0, 210))
            painter.setPen(QColor(COLOURS["text"]))
            painter.drawText(area, flags, self._hint)

    def _paint_lines_and_zones(self, painter: QPainter) -> None:
        for line_or_zone in self.lines_and_zones:
            for pen in outlined_pens(COLOURS["text"]):
                painter.setPen(pen)
                painter.drawPolygon(self._on_widget(line_or_zone.points))
        for name, centre in self._name_centres(painter).items():
            self._paint_tag(painter, name, QPointF(*centre))

    def _name_centres(self, painter: QPainter) -> dict[str, Point]:
        def size_of(name: str) -> Point:
            plate = _plate(painter, name)
            return plate.width(), plate.height()

        shapes = [
            replace(each, points=tuple((p.x(), p.y()) for p in self._on_widget(each.points)))
            for each in self.lines_and_zones
        ]
        area = self._visible_area(painter)
        return name_centres(shapes, size_of, (area.left(), area.top(), area.right(), area.bottom()))

    def _paint_tag(
        self, painter: QPainter, text: str, centre: QPointF, fill: str = "text", ink: str = "canvas"
    ) -> QRectF:
        """Writes a text on a plate as near that point as fits in view, and returns the plate."""
        visible, tag = self._visible_area(painter), _plate(painter, text)
        tag.moveCenter(centre)
        tag.moveLeft(max(min(tag.left(), visible.right() - tag.width()), visible.left()))
        tag.moveTop(max(min(tag.top(), visible.bottom() - tag.height()), visible.top()))
        painter.fillRect(tag, QColor(COLOURS[fill]))
        painter.setPen(QColor(COLOURS[ink]))
        painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)
        return tag

    def _visible_area(self, painter: QPainter) -> QRectF:
        return painter.clipBoundingRect().intersected(QRectF(self.rect())).adjusted(-1, -1, 1, 1)

    def _on_widget(self, points: Sequence[Point]) -> list[QPointF]:
        moved = np.reshape(points, (-1, 2)) * self.viewport.scale + self.viewport.origin
        return [QPointF(x, y) for x, y in moved.clip(-_FAR_PX, _FAR_PX)]


def _plate(painter: QPainter, text: str) -> QRectF:
    return QRectF(painter.fontMetrics().boundingRect(text)).adjusted(-5, -1, 5, 1)


def outlined_pens(colour: str) -> tuple[QPen, QPen]:
    return QPen(QColor(0, 0, 0), 4), QPen(QColor(colour), 2)
