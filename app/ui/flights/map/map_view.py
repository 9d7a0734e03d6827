"""Shows the flight's map. It follows the player, and a click on it moves the player."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF, Qt, QTimer
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from app.flight.review.map_data import MapData, aircraft_on, map_data_of
from app.flight.review.remarks import NO_TELEMETRY
from app.flight.review.sightings import Sightings
from app.ui.flights.map.base_map import BaseMap
from app.ui.flights.map.map_painter import (
    PaintingStep,
    Viewport,
    paint_aircraft,
    paint_chosen,
    paint_legend,
    painting_steps,
)
from app.ui.flights.open_flight import OpenFlight
from app.ui.theme import COLOURS

_FILLED = 0.86
_PX_PER_M = (1e-5, 60.0)
_REACH_PX, _DRAG_PX, _KEY_STEP_PX = 10, 4, 60
_PAINTED_AT_ONCE = 1000  # sightings and points of the path
_SLICE_S = 0.008
_PANS: dict[int, complex] = {
    Qt.Key.Key_Left: 1, Qt.Key.Key_Right: -1, Qt.Key.Key_Up: 1j, Qt.Key.Key_Down: -1j,
}  # fmt: skip


class MapView(QWidget):
    def __init__(self, flight: OpenFlight) -> None:
        super().__init__(focusPolicy=Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Map")
        self.setToolTip("Click a sighting or the path to go there. Drag to move, scroll to zoom.")
        self.setMinimumSize(220, 160)
        self.base = BaseMap(flight.controller, self)
        self._flight = flight
        self.chart: MapData | None = None
        self._sightings: Sightings | None = None  # whose rows the chart holds, once it is made
        self._charted_for: object = None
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
        self.base.drawn.connect(self._redraw)
        flight.slow_updates.add(self, self._rechart, flight.changed)
        flight.selection_changed.connect(self._follow)
        flight.shot_changed.connect(self._follow)
        flight.closing.connect(self.base.stop)
        flight.closing.connect(self._next_slice.stop)

    @property
    def is_painted(self) -> bool:
        """Whether it shows the flight as it now is, and has no more to paint."""
        return not (self in self._flight.slow_updates.due or self._next_slice.isActive())

    @property
    def viewport(self) -> Viewport:
        size = complex(self.width(), self.height())
        middle_m, span_m = self.chart.extent_m() if self.chart else (0j, size)
        fitted = _FILLED * min(size.real / span_m.real, size.imag / span_m.imag)
        return Viewport(*(self._view or (middle_m, fitted)), size)

    def zoom_by(self, factor: float, pivot: complex | None = None) -> None:
        viewport = self.viewport
        pivot = viewport.size / 2 if pivot is None else pivot
        zoomed = replace(viewport, px_per_m=float(np.clip(viewport.px_per_m * factor, *_PX_PER_M)))
        self._look(viewport.middle_m + viewport.to_m(pivot) - zoomed.to_m(pivot), zoomed.px_per_m)

    def fit(self) -> None:
        self._view = None
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(1.3 ** (event.angleDelta().y() / 120), _complex(event.position()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _PANS:
            self._pan(_PANS[event.key()] * _KEY_STEP_PX)
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._held = _complex(event.position()), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = _complex(event.position())
        if self._held and (self._held[1] or abs(point - self._held[0]) > _DRAG_PX):
            self._pan(point - self._held[0])
            self._held = point, True

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        held, self._held, viewport = self._held, None, self.viewport
        if held and not held[1] and (chart := self.chart) and self._sightings:
            point_m, reach_m = viewport.to_m(held[0]), _REACH_PX / viewport.px_per_m
            if (row := chart.row_near(point_m, reach_m, after=self._chosen_row)) is not None:
                track = int(self._sightings.records["id"][row])
                self._flight.in_turn(lambda: self._flight.select_track(track))
            elif (time_s := chart.time_near(point_m, reach_m)) is not None:
                self._flight.seek(time_s)

    def paintEvent(self, event: QPaintEvent) -> None:
        flight, chart, viewport = self._flight, self.chart, self.viewport
        with QPainter(self) as painter:
            if not (chart and self._sightings):
                painter.fillRect(self.rect(), QColor(COLOURS["panel"]))
                has_some = flight.review.flight.geodata.sources
                text = "The telemetry has no GPS position." if has_some else NO_TELEMETRY
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                if self._sightings:
                    painter.drawText(self.rect().adjusted(20, 0, -20, 0), flags, text)
                return
            if self._draft_is_outdated or self._draft_viewport != viewport:
                self._begin_draft(chart, viewport, self._sightings.records["sighting"][chart.rows])
            painter.drawPixmap(0, 0, self._backdrop)
            self._prepare(painter)
            if aircraft := aircraft_on(chart, flight.review.flight, flight.pose):
                paint_aircraft(painter, aircraft, viewport)
            row = self._chosen_row
            for index in np.flatnonzero(chart.rows == row).tolist():
                paint_chosen(painter, chart, viewport, index, self._sightings.number(row))
            paint_legend(painter, chart, viewport)
            if self.hasFocus():
                painter.fillRect(0, self.height() - 2, self.width(), 2, QColor(COLOURS["accent"]))

    @property
    def _chosen_row(self) -> int:
        return self._sightings.row_of_track(self._flight.track) if self._sightings else -1

    def _begin_draft(self, chart: MapData, viewport: Viewport, numbers: np.ndarray) -> None:
        """Starts a new backdrop. The old one stays meanwhile, unless the view has moved."""
        review, self._draft = self._flight.review, QPixmap(self.size() * self.devicePixelRatio())
        self._draft.setDevicePixelRatio(self.devicePixelRatio())
        self._draft.fill(QColor(COLOURS["panel"]))
        self._steps = painting_steps(chart, viewport, numbers)
        is_small = len(chart.rows) + len(chart.path_m) <= _PAINTED_AT_ONCE
        with QPainter(self._draft) as painter:
            self._prepare(painter)
            self.base.paint(painter, review.flight.facts.base_map, chart.origin, viewport)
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

    def _rechart(self) -> None:
        review = self._flight.review
        if (stamp := (review.counts_stamp, review.flight.facts)) != self._charted_for:
            before, self.chart = self.chart, map_data_of(review, np.flatnonzero(review.counted))
            self._sightings, self._charted_for = review.sightings, stamp
            if not (before and self.chart and before.origin == self.chart.origin):
                self._view = None
            self._redraw()

    def _redraw(self) -> None:
        self._draft_is_outdated = True
        self.update()

    def _follow(self) -> None:
        """Pans a zoomed view to keep the aircraft in sight, or at rest the chosen sighting."""
        flight = self._flight
        if self._view and not self._held and self.isVisible() and (chart := self.chart):
            chosen_m = chart.sightings_m[chart.rows == self._chosen_row] if flight.at_chosen else []
            aircraft = aircraft_on(chart, flight.review.flight, flight.pose)
            for position_m in [*chosen_m, *([aircraft.position_m] if aircraft else [])][:1]:
                point = complex(self.viewport.to_px(position_m))
                if not self.rect().contains(int(point.real), int(point.imag)):
                    self._look(position_m, self._view[1])
        self.update()

    def _pan(self, by: complex) -> None:
        viewport = self.viewport
        self._look(viewport.to_m(viewport.size / 2 - by), viewport.px_per_m)

    def _look(self, middle_m: complex, px_per_m: float) -> None:
        self._view = complex(middle_m), px_per_m
        self.update()


def _complex(point: QPointF) -> complex:
    return complex(point.x(), point.y())
