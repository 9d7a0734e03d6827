"""Shows a picture with boxes, which the operator can zoom and pan."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from app.ui.theme import COLOURS
from app.ui.widgets.box_painter import outlines, paint_boxes, paint_candidates
from app.ui.widgets.picture_state import paint_alarm, paint_badges
from app.ui.widgets.viewport import MAX_ZOOM, Viewport
from detector.boxes import Detections, areas, clipped
from detector.images import Picture

ZOOM_STEP = 1.4
PAN_KEYS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (80, 0),
    Qt.Key.Key_Right: (-80, 0),
    Qt.Key.Key_Up: (0, 80),
    Qt.Key.Key_Down: (0, -80),
}


class VideoView(QWidget):
    picture_changed = Signal()
    view_changed = Signal()
    """Emitted when the picture has been zoomed or panned."""
    resized = Signal()

    def __init__(self) -> None:
        super().__init__(mouseTracking=True, focusPolicy=Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(320, 180)
        self.setAccessibleName("Picture")
        self.viewport = Viewport()
        self.boxes = Detections.empty()
        self.candidates = Detections.empty()
        """These boxes are not counted, and so are drawn without a class."""
        self.badges: Sequence[str] = ()
        self.alarm = self.remedy = ""
        self._classes: Sequence[str] = ()
        self._pixels: Picture | None = None
        self.image = QImage()
        self._size = (1, 1)
        self._pointer: QPointF | None = None

    def show_picture(
        self,
        pixels: Picture,
        boxes: Detections,
        classes: Sequence[str],
        size: tuple[int, int] | None = None,
    ) -> None:
        """Shows a frame. If `pixels` is a smaller copy, `size` is the size that the boxes fit."""
        self._size = size or (pixels.shape[1], pixels.shape[0])
        if is_new := pixels is not self._pixels:
            height, width, _ = pixels.shape
            rgb = QImage(pixels.data, width, height, 3 * width, QImage.Format.Format_RGB888)
            self.image = rgb.convertToFormat(QImage.Format.Format_RGB32)  # Qt scales this fastest
        self._pixels, self.boxes, self._classes = pixels, boxes, classes
        self.update()
        if is_new:
            self.picture_changed.emit()

    @property
    def uses_arrows(self) -> bool:
        """Whether the arrow keys have anything to move."""
        return self.viewport.zoom > 1

    @property
    def pointed_at(self) -> np.ndarray:
        """The point of the picture that is under the pointer, or else in the middle of the view."""
        point = self._pointer or QRectF(self.rect()).center()
        return self.viewport.to_picture(point.toTuple()).clip(0, self._size)

    def clear(self) -> None:
        self._pixels, self.image, self.boxes = None, QImage(), Detections.empty()
        self.update()

    def show_state(self, badges: Sequence[str], alarm: str, remedy: str = "") -> None:
        """Shows badges in the corner, and any alarm across the dimmed picture."""
        if (badges, alarm, remedy) != (self.badges, self.alarm, self.remedy):
            self.badges, self.alarm, self.remedy = badges, alarm, remedy
            self.update()

    def fit(self) -> None:
        self.zoom_by(1 / MAX_ZOOM)

    def zoom_by(self, factor: float, anchor: QPointF | None = None) -> None:
        self._measure()
        self.viewport.zoom_by(factor, None if anchor is None else (anchor.x(), anchor.y()))
        self._show_view()

    def look_at(self, point: np.ndarray, scale: float) -> None:
        """Centres a point of the picture, with that many of the widget's pixels to each of its."""
        self._measure()
        self.viewport.look_at(point, scale)
        self._show_view()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._measure()
        self.resized.emit()
        self.view_changed.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(ZOOM_STEP ** (event.angleDelta().y() / 120), event.position())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.zoom_by(1 / MAX_ZOOM if self.viewport.zoom > 1 else 3, event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() and self._pointer is not None:
            shift = event.position() - self._pointer
            self.viewport.pan((shift.x(), shift.y()))
            self.view_changed.emit()
        self._pointer = event.position()
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer = None
        self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in PAN_KEYS:
            self.viewport.pan(PAN_KEYS[event.key()])
            self._show_view()
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(COLOURS["canvas"]))
            if not self.image.isNull():
                self._paint_picture(painter)
            if self.alarm:
                paint_alarm(painter, self.rect(), self.font(), self.alarm, self.remedy)
            paint_badges(painter, self.rect(), self.font(), self.badges)

    def _show_view(self) -> None:
        zoomed = self.viewport.zoom > 1
        self.setCursor(Qt.CursorShape.OpenHandCursor if zoomed else Qt.CursorShape.ArrowCursor)
        self.update()
        self.view_changed.emit()

    def _measure(self) -> None:
        self.viewport.resize(self._size, (self.width(), self.height()))

    def _paint_picture(self, painter: QPainter) -> None:
        self._measure()
        target = QRectF(QPointF(*self.viewport.origin), QSizeF(*self._size) * self.viewport.scale)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(target, self.image)
        paint_candidates(painter, outlines(self.viewport.to_widget(self.candidates.xyxy)))
        self._paint_boxes(painter)

    def _paint_boxes(self, painter: QPainter) -> None:
        xyxy = self._outlines()
        seen = np.all((xyxy[:, 2:] > 0) & (xyxy[:, :2] < (self.width(), self.height())), axis=1)
        boxes = Detections(xyxy, self.boxes.class_ids, self.boxes.scores)[seen]
        indices = np.flatnonzero(seen)
        hovered = self._hovered(boxes.xyxy)
        paint_boxes(painter, boxes, self._classes, lambda i: self._tag(indices[i]), hovered)

    def _outlines(self) -> np.ndarray:
        return outlines(self.viewport.to_widget(clipped(self.boxes.xyxy, (0, 0, *self._size))))

    def _tag(self, index: int) -> str:
        return f"{self._classes[self.boxes.class_ids[index]]} {self.boxes.scores[index]:.0%}"

    def _hovered(self, xyxy: np.ndarray) -> int | None:
        if self._pointer is None:
            return None
        point = (self._pointer.x(), self._pointer.y())
        under = np.all((xyxy[:, :2] <= point) & (xyxy[:, 2:] >= point), axis=1)
        return int(np.where(under, areas(xyxy), np.inf).argmin()) if under.any() else None
