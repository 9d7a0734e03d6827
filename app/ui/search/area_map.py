"""A map on which a search area can be drawn, by mouse or by keyboard."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent

from app.telemetry.wgs84 import LatLon, offset_m
from app.ui.map.map_painter import paint_outline
from app.ui.map.map_view import MapView

DRAWING_HINT = (
    "Click each corner, or move with the arrow keys and press Space. Enter or a double-click "
    "finishes, Backspace takes a corner back, and Esc cancels."
)


class AreaMap(MapView):
    drawn = Signal(object, object)
    """Carries the map's origin, and the outline's corners in metres from it."""
    drawing_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setToolTip("")
        self.corners: list[LatLon] | None = None
        """The outline so far, or None unless one is being drawn."""
        self.clicked.connect(self._add_corner)

    def begin_drawing(self) -> None:
        self.zoom_by(0.8)  # which leaves room around what is there, and holds the view still
        self._set_corners([])
        self.setFocus()

    def end_drawing(self) -> None:
        self._set_corners(None)

    def finish_drawing(self) -> None:
        if self.chart and self.corners and len(self.corners) >= 3:
            self.drawn.emit(self.chart.origin, self._corners_m())
            self.end_drawing()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, keys = event.key(), Qt.Key
        if key in (keys.Key_Plus, keys.Key_Equal, keys.Key_Minus):
            self.zoom_by(1 / 1.3 if key == keys.Key_Minus else 1.3)
        elif key == keys.Key_0:
            self.fit()
        elif self.corners is None:
            super().keyPressEvent(event)
        elif key == keys.Key_Space:
            self._add_corner(self.viewport.middle_m, 0)
        elif key in (keys.Key_Return, keys.Key_Enter):
            self.finish_drawing()
        elif key == keys.Key_Backspace:
            self._set_corners(self.corners[:-1])
        elif key == keys.Key_Escape:
            self.end_drawing()
        else:
            super().keyPressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.finish_drawing()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.chart and self.corners is not None:
            with QPainter(self) as painter:
                paint_outline(painter, self._corners_m(), self.viewport)

    def _add_corner(self, point_m: complex, reach_m: float) -> None:
        if self.chart and self.corners is not None:
            if len(self.corners) >= 3 and abs(point_m - self._corners_m()[0]) < reach_m:
                self.finish_drawing()
            else:
                self._set_corners([*self.corners, *self.chart.lat_lon(np.array([point_m]))])

    def _corners_m(self) -> np.ndarray:
        assert self.chart
        return offset_m(*self.chart.origin, *np.reshape(self.corners or [], (-1, 2)).T)

    def _set_corners(self, corners: list[LatLon] | None) -> None:
        self.corners = corners
        shapes = Qt.CursorShape
        self.setCursor(shapes.ArrowCursor if corners is None else shapes.CrossCursor)
        self.drawing_changed.emit()
        self.update()
