"""A map on which a site's zones are drawn, and their corners moved by mouse or by keyboard."""

from collections.abc import Mapping

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent

from app.export.map_style import Patch
from app.flight.review.map_data import MapData
from app.ui.map.map_painter import paint_named_outline
from app.ui.search.area_map import AreaMap

MOVING_HINT = (
    "Drag a corner of the chosen zone. Or press E for its next corner, Shift and an arrow key to "
    "move that, and Enter to save."
)
_KEY_STEP_PX = 3
_STEPS: dict[int, complex] = {
    Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1, Qt.Key.Key_Up: 1j, Qt.Key.Key_Down: -1j,
}  # fmt: skip


class ZoneMap(AreaMap):
    moved = Signal(str, object)
    """Carries the name of a line or zone, and its new corners."""
    picked = Signal(str)
    """Carries the name of the line or zone whose corner was pressed."""

    def __init__(self) -> None:
        super().__init__()
        self.outlines_m: dict[str, np.ndarray] = {}
        self.chosen = ""
        self._corner: int | None = None
        self._before_m: np.ndarray | None = None  # the chosen outline, until its move is saved
        self._grip_m: complex | None = None  # from the pointer to the corner that it drags

    def show_outlines(self, outlines_m: Mapping[str, np.ndarray]) -> None:
        """Shows them, but leaves the one that is being moved as it is."""
        moving = {} if self._before_m is None else {self.chosen: self.outlines_m[self.chosen]}
        self.outlines_m = {name: each.copy() for name, each in outlines_m.items()} | moving
        self.update()

    def choose_outline(self, name: str) -> None:
        if name != self.chosen:
            self._save()
            self.chosen, self._corner = name, None
            self.update()

    def begin_drawing(self) -> None:
        """Keeps a view that was already set, or else each new zone would shrink the site again."""
        view = self._view
        super().begin_drawing()
        self._view = view or self._view

    def patches_of(self, chart: MapData) -> list[Patch]:
        """Tints nothing, since the outline of the ground that was seen would pass for a zone."""
        return []

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point_m = self._under(event)
        names = sorted(self.outlines_m, key=lambda name: name != self.chosen)
        for name in names if self.corners is None else ():
            apart_m = np.abs(self.outlines_m[name] - point_m)
            if apart_m.min() <= self.reach_m and event.button() == Qt.MouseButton.LeftButton:
                self.choose_outline(name)
                self.picked.emit(name)
                self._corner = int(apart_m.argmin())
                self._grip_m = self.outlines_m[name][self._corner] - point_m
                return
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._grip_m is None:
            super().mouseMoveEvent(event)
        else:
            self._move_corner(self._under(event) + self._grip_m)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._grip_m is None:
            super().mouseReleaseEvent(event)
        else:
            self._grip_m = None
            self._save()

    def focusOutEvent(self, event: object) -> None:
        self._save()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, corners_m = event.key(), self.outlines_m.get(self.chosen)
        is_shifted = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        if self.corners is not None or corners_m is None:
            super().keyPressEvent(event)
        elif key == Qt.Key.Key_E:
            self._corner = 0 if self._corner is None else (self._corner + 1) % len(corners_m)
            self.keep_in_sight(corners_m[self._corner])
            self.update()
        elif key in _STEPS and is_shifted and self._corner is not None:
            step_m = _STEPS[key] * _KEY_STEP_PX / self.viewport.px_per_m
            self._move_corner(corners_m[self._corner] + step_m)
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._save()
        elif key == Qt.Key.Key_Escape and self._before_m is not None:
            self.outlines_m[self.chosen], self._before_m, self._grip_m = self._before_m, None, None
            self.update()
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            for name, corners_m in self.outlines_m.items() if self.chart else ():
                is_chosen = name == self.chosen and self.corners is None
                corners = self.viewport.to_px(corners_m)
                paint_named_outline(painter, corners, name, is_chosen, self._corner)

    def _under(self, event: QMouseEvent) -> complex:
        return self.viewport.to_m(complex(event.position().x(), event.position().y()))

    def _move_corner(self, point_m: complex) -> None:
        if self.chosen in self.outlines_m and self._corner is not None:
            if self._before_m is None:
                self._before_m = self.outlines_m[self.chosen].copy()
            self.outlines_m[self.chosen][self._corner] = point_m
            self.update()

    def _save(self) -> None:
        if self._before_m is not None:
            self._before_m = None
            self.moved.emit(self.chosen, self.outlines_m[self.chosen].copy())
