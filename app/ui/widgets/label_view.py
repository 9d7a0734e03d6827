"""Shows a picture on which the operator draws, moves and resizes boxes."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPen

from app.flight.labelling.corrections import Origin
from app.ui.theme import COLOURS, class_colour
from app.ui.widgets.video_view import PAN_KEYS, VideoView

_GRIP_PX, _DRAG_PX = 7, 4
_LEAST_SIDE_PX, _NEW_SIDE_PX = 2, 48
_STYLES = {"yours": Qt.PenStyle.SolidLine, "followed": Qt.PenStyle.DashLine}


class LabelView(VideoView):
    pressed = Signal()
    box_chosen = Signal(int)
    box_drawn = Signal(object)
    ground_clicked = Signal(object)
    """This carries a point of the picture that is in no box."""
    box_changed = Signal(object)
    """This carries the chosen box's new corners."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Box editor")
        self.origins: Sequence[Origin] = ()
        self.chosen = -1
        self._press: QPointF | None = None
        self._dragged_sides = np.zeros(4, bool)  # which sides of the chosen box the pointer moves
        self._draft: np.ndarray | None = None

    def new_box(self) -> None:
        """Makes a box in the middle of the view, for the arrow keys to place."""
        middle, half = self._in_picture(QRectF(self.rect()).center()), _NEW_SIDE_PX / 2
        reach = half / self.viewport.scale
        self._emit_box(np.hstack([middle - reach, middle + reach]), new=True)

    @property
    def uses_arrows(self) -> bool:
        return self.chosen >= 0 or super().uses_arrows

    def reveal_chosen(self) -> None:
        for xyxy in self.viewport.to_widget(self.boxes.xyxy[self.chosen : self.chosen + 1]):
            if not QRectF(self.rect()).contains(_rectangle(xyxy)):
                shift = QRectF(self.rect()).center() - _rectangle(xyxy).center()
                self.viewport.pan(shift.toTuple())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        if event.button() == Qt.MouseButton.LeftButton:
            self.pressed.emit()
            self._press, self._dragged_sides = event.position(), self._sides_at(event.position())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._press is None:
            self.setCursor(_cursor_for(self._sides_at(event.position())))
            super().mouseMoveEvent(event)
            return
        dragged_px = (event.position() - self._press).manhattanLength()
        if self._draft is not None or dragged_px > _DRAG_PX:
            start, end = self._in_picture(self._press), self._in_picture(event.position())
            self._draft = np.hstack([start, end])
            if self._dragged_sides.any() and self.chosen >= 0:
                shift = np.tile(end - start, 2) * self._dragged_sides
                self._draft = self.boxes.xyxy[self.chosen] + shift
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        draft, press, self._draft, self._press = self._draft, self._press, None, None
        if draft is not None:
            self._emit_box(draft, new=not self._dragged_sides.any())
        elif press is not None:
            index, point = self._hovered(self._outlines()), self._in_picture(press)
            if index is None and (point >= 0).all() and (point < self._size).all():
                self.ground_clicked.emit(point)
            else:
                self.box_chosen.emit(-1 if index is None else index)
        self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.chosen < 0 or event.key() not in PAN_KEYS:
            super().keyPressEvent(event)
            return
        keys = Qt.KeyboardModifier
        step_px = 8 if event.modifiers() & keys.ControlModifier else 1
        step = -np.sign(PAN_KEYS[event.key()]) * step_px
        top_left_step = 0 * step if event.modifiers() & keys.ShiftModifier else step
        self._emit_box(self.boxes.xyxy[self.chosen] + np.hstack([top_left_step, step]), new=False)

    def _emit_box(self, corners: np.ndarray, *, new: bool) -> None:
        xyxy = np.sort(corners.reshape(2, 2), axis=0).clip(0, self._size).ravel()
        if (xyxy[2:] - xyxy[:2]).min() >= _LEAST_SIDE_PX:
            (self.box_drawn if new else self.box_changed).emit(xyxy)

    def _in_picture(self, point: QPointF) -> np.ndarray:
        self._measure()
        return self.viewport.to_picture(point.toTuple())

    def _sides_at(self, point: QPointF) -> np.ndarray:
        """Marks the chosen box's sides that are under the pointer, or all four from inside it."""
        if self.chosen < 0:
            return np.zeros(4, bool)
        xyxy = self.viewport.to_widget(self.boxes.xyxy[self.chosen])
        inward = (np.tile(point.toTuple(), 2) - xyxy) * (1, 1, -1, -1)
        near = inward < np.minimum(np.tile(xyxy[2:] - xyxy[:2], 2) / 4, _GRIP_PX)
        return (near if near.any() else ~near) & (inward.min() >= -_GRIP_PX)

    def _paint_boxes(self, painter: QPainter) -> None:
        """Draws boxes with no gap around their objects, since their edges are being judged."""
        placed, hovered = self.viewport.to_widget(self.boxes.xyxy), self._hovered(self._outlines())
        for index, (xyxy, origin) in enumerate(zip(placed, self.origins, strict=True)):
            style = _STYLES.get(origin, Qt.PenStyle.SolidLine)
            width, edge = (3, 2) if origin in _STYLES else (1, 1)
            colour = class_colour(self.boxes.class_ids[index], self._classes)
            painter.setPen(QPen(QColor(0, 0, 0), 1))  # a dark edge, outside the colour
            painter.drawRect(_rectangle(xyxy).adjusted(-edge, -edge, edge, edge))
            painter.setPen(QPen(colour, width, style))
            painter.drawRect(_rectangle(xyxy))
        for index in {self.chosen, -1 if hovered is None else hovered} - {-1}:
            self._paint_name(painter, placed[index], int(self.boxes.class_ids[index]))
        active = placed[self.chosen] if self.chosen >= 0 else None
        if self._draft is not None:
            active = self.viewport.to_widget(self._draft)
        if active is not None:
            painter.setPen(QPen(QColor(COLOURS["text"]), 1))
            painter.drawRect(_rectangle(active))
            for x, y in active[[[0, 1], [2, 1], [0, 3], [2, 3]]].tolist():
                painter.fillRect(QRectF(x - 4, y - 4, 8, 8), QColor(0, 0, 0))
                painter.fillRect(QRectF(x - 3, y - 3, 6, 6), QColor(COLOURS["text"]))

    def _paint_name(self, painter: QPainter, xyxy: np.ndarray, class_id: int) -> None:
        name = self._classes[class_id]
        tag = QRectF(painter.fontMetrics().boundingRect(name)).adjusted(-4, 0, 4, 0)
        tag.moveBottomLeft(QPointF(max(xyxy[0], 0), max(xyxy[1] - 6, tag.height())))
        painter.fillRect(tag, class_colour(class_id, self._classes))
        painter.setPen(QColor(0, 0, 0))
        painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, name)


def _rectangle(xyxy: np.ndarray) -> QRectF:
    return QRectF(QPointF(*xyxy[:2].tolist()), QPointF(*xyxy[2:].tolist()))


def _cursor_for(sides: np.ndarray) -> Qt.CursorShape:
    shapes, (left, top, right, bottom) = Qt.CursorShape, sides.tolist()
    if sides.all() or not sides.any():
        return shapes.SizeAllCursor if left else shapes.CrossCursor
    if (left or right) and (top or bottom):
        return shapes.SizeFDiagCursor if left == top else shapes.SizeBDiagCursor
    return shapes.SizeHorCursor if left or right else shapes.SizeVerCursor
