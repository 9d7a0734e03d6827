"""A map that can be moved and zoomed. It shows whatever its owner gives it."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from app.export.map_style import Patch, patches_of
from app.flight.review.map_data import Aircraft, MapData, Viewport
from app.ui.controllers.job_queues import JobQueues
from app.ui.map.base_map import BaseMap
from app.ui.map.map_painter import (
    PaintingStep,
    paint_aircraft,
    paint_chosen,
    paint_legend,
    painting_steps,
)
from app.ui.theme import COLOURS

_FILLED = 0.9
_PX_PER_M = (1e-5, 60.0)
_REACH_PX, _DRAG_PX, _KEY_STEP_PX = 10, 4, 60
_PAINTED_AT_ONCE = 1000  # sightings and points of the path
_SLICE_S = 0.008
_PANS: dict[int, complex] = {
    Qt.Key.Key_Left: 1, Qt.Key.Key_Right: -1, Qt.Key.Key_Up: 1j, Qt.Key.Key_Down: -1j,
}  # fmt: skip


class MapView(QWidget):
    clicked = Signal(object, float)
    """Carries the point, and how far from it a thing still counts as clicked, both in metres."""
    menu_requested = Signal(object, QPoint)
    """Carries the LatLon of a right-click, and where on the screen its menu belongs. From the
    keyboard's Menu key, that is the middle of the map."""

    def __init__(self) -> None:
        super().__init__(focusPolicy=Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Map")
        self.setToolTip("Drag to move, scroll to zoom.")
        self.setMinimumSize(220, 160)
        self.chart: MapData | None = None
        self.aircraft: Aircraft | None = None
        self.chosen_row = -1
        self._why_empty = ""
        self._ground: BaseMap | None = None
        self._by_pixels = False
        self._patches: list[Patch] = []
        self._under_pointer: Viewport | None = None  # a growing chart must not move meanwhile
        self._view: tuple[complex, float] | None = None  # until it is moved, it shows everything
        self._backdrop = QPixmap()
        # A large chart is painted a slice at a time, so that the window stays responsive.
        self._draft = QPixmap()
        self._draft_viewport: Viewport | None = None
        self._draft_is_outdated = True
        self._steps: Iterator[PaintingStep] = iter(())
        self._next_slice = QTimer(self, singleShot=True)
        self._next_slice.timeout.connect(self._paint_slice)
        self._held: tuple[complex, bool] | None = None  # and whether it has become a drag

    def show_chart(self, chart: MapData | None, why_empty: str = "") -> None:
        """Shows the path, the ground seen and the sightings, or else that text. It paints them
        all again, so it should be called about once a second at most."""
        if not (self.chart and chart and self.chart.origin == chart.origin):
            self._view = self._under_pointer = None
        elif _has_area(chart) != _has_area(self.chart):
            self._under_pointer = None  # a resting pointer must not keep the area out of sight
        self.chart, self._why_empty = chart, why_empty
        self.redraw()

    def add_ground(self, jobs: JobQueues) -> BaseMap:
        """Gives the map a layer under its chart, which can show pictures of the ground."""
        self._ground = BaseMap(jobs, self)
        self._ground.drawn.connect(self.redraw)
        return self._ground

    def colour_by_pixels(self, on: bool) -> None:
        self._by_pixels = on
        self.redraw()

    def show_aircraft(self, aircraft: Aircraft | None) -> None:
        """Moves the aircraft and its footprint, which is cheap enough to do for every frame."""
        self.aircraft = aircraft
        self.update()

    def choose(self, row: int) -> None:
        """Highlights the sighting with that value in the chart's `rows`, or none for -1."""
        self.chosen_row = row
        self.update()

    def keep_in_sight(self, point_m: complex) -> None:
        """Pans a zoomed view to a point that lies outside it, unless the operator holds the map."""
        point = complex(self.viewport.to_px(point_m))
        is_in_sight = self.rect().contains(int(point.real), int(point.imag))
        if self._view and not (self._held or is_in_sight):
            self._look(point_m, self._view[1])

    def redraw(self) -> None:
        self._draft_is_outdated = True
        self.update()

    def stop(self) -> None:
        self._next_slice.stop()
        if self._ground:
            self._ground.stop()

    @property
    def is_painted(self) -> bool:
        """Whether it has no more to paint."""
        return not self._next_slice.isActive()

    @property
    def viewport(self) -> Viewport:
        size = complex(self.width(), self.height())
        if self._view:
            return Viewport(*self._view, size)
        if self._under_pointer and self._under_pointer.size == size:
            return self._under_pointer
        return self.chart.fitted(size, _FILLED) if self.chart else Viewport(0j, 1, size)

    @property
    def reach_m(self) -> float:
        """How far from a click a thing still counts as clicked."""
        return _REACH_PX / self.viewport.px_per_m

    def zoom_by(self, factor: float, pivot: complex | None = None) -> None:
        viewport = self.viewport
        pivot = viewport.size / 2 if pivot is None else pivot
        zoomed = replace(viewport, px_per_m=float(np.clip(viewport.px_per_m * factor, *_PX_PER_M)))
        self._look(viewport.middle_m + viewport.to_m(pivot) - zoomed.to_m(pivot), zoomed.px_per_m)

    def fit(self) -> None:
        self._view = self._under_pointer = None
        self.update()

    def enterEvent(self, event: object) -> None:
        self._under_pointer = self.viewport

    def leaveEvent(self, event: object) -> None:
        self._under_pointer = None
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(1.3 ** (event.angleDelta().y() / 120), _complex(event.position()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _PANS:
            self._pan(_PANS[event.key()] * _KEY_STEP_PX)
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._held = _complex(event.position()), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = _complex(event.position())
        if self._held and (self._held[1] or abs(point - self._held[0]) > _DRAG_PX):
            self._pan(point - self._held[0])
            self._held = point, True

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        held, self._held, viewport = self._held, None, self.viewport
        if held and not held[1] and self.chart:
            self.clicked.emit(viewport.to_m(held[0]), self.reach_m)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.chart:
            by_mouse = event.reason() == QContextMenuEvent.Reason.Mouse
            point = event.pos() if by_mouse else self.rect().center()
            (spot,) = self.chart.lat_lon(np.array([self.viewport.to_m(_complex(point))]))
            self.menu_requested.emit(spot, self.mapToGlobal(point))

    def paintEvent(self, event: QPaintEvent) -> None:
        chart, viewport = self.chart, self.viewport
        with QPainter(self) as painter:
            if not chart:
                painter.fillRect(self.rect(), QColor(COLOURS["panel"]))
                painter.setPen(QColor(COLOURS["text"]))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(20, 0, -20, 0), flags, self._why_empty)
                return
            if self._draft_is_outdated or self._draft_viewport != viewport:
                self._begin_draft(chart, viewport)
            painter.drawPixmap(0, 0, self._backdrop)
            self._prepare(painter)
            if self.aircraft:
                paint_aircraft(painter, self.aircraft, viewport)
            for index in np.flatnonzero(chart.rows == self.chosen_row).tolist():
                paint_chosen(painter, chart, viewport, index)
            paint_legend(painter, chart, self._patches, viewport)
            if self.hasFocus():
                painter.fillRect(0, self.height() - 2, self.width(), 2, QColor(COLOURS["accent"]))

    def patches_of(self, chart: MapData) -> list[Patch]:
        """Returns the kinds of ground to tint."""
        return patches_of(chart, by_pixels=self._by_pixels)

    def _begin_draft(self, chart: MapData, viewport: Viewport) -> None:
        """Starts a new backdrop. The old one stays meanwhile, unless the view has moved."""
        self._draft = QPixmap(self.size() * self.devicePixelRatio())
        self._draft.setDevicePixelRatio(self.devicePixelRatio())
        self._draft.fill(QColor(COLOURS["panel"]))
        self._patches = self.patches_of(chart)
        self._steps = painting_steps(chart, self._patches, viewport)
        is_small = len(chart.rows) + len(chart.path_m) <= _PAINTED_AT_ONCE
        with QPainter(self._draft) as painter:
            self._prepare(painter)
            if self._ground:
                self._ground.paint(painter, chart.origin, viewport)
            for step in self._steps if is_small else ():
                step(painter)
        if is_small or viewport != self._draft_viewport:
            self._backdrop = self._draft
        if not is_small:
            self._next_slice.start(1)
        self._draft_viewport, self._draft_is_outdated = viewport, False

    def _paint_slice(self) -> None:
        until_s = time.monotonic() + _SLICE_S
        with QPainter(self._draft) as painter:
            self._prepare(painter)
            for step in self._steps:
                step(painter)
                if time.monotonic() > until_s:
                    self._next_slice.start(1)
                    break
            else:
                self._backdrop = self._draft
        if self._backdrop is self._draft:
            self.update()

    def _prepare(self, painter: QPainter) -> None:
        font = self.font()
        font.setPointSizeF(9)
        painter.setFont(font)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def _pan(self, by: complex) -> None:
        viewport = self.viewport
        self._look(viewport.to_m(viewport.size / 2 - by), viewport.px_per_m)

    def _look(self, middle_m: complex, px_per_m: float) -> None:
        self._view = complex(middle_m), px_per_m
        self.update()


def _complex(point: QPoint | QPointF) -> complex:
    return complex(point.x(), point.y())


def _has_area(chart: MapData) -> bool:
    return bool(chart.search and chart.search.area_m)
