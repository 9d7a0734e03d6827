"""Draws the user's base map under the flight's map, in a job so that panning never waits."""

from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, QRectF, QTimer, Signal
from PySide6.QtGui import QImage, QPainter

from app.operations.jobs import Job
from app.operations.telemetry import draw_map
from app.telemetry.wgs84 import LatLon
from app.ui.flights.controller import FlightController
from app.ui.map.map_painter import Viewport

_DEBOUNCE_MS = 120


class BaseMap(QObject):
    drawn = Signal()

    def __init__(self, controller: FlightController, parent: QObject) -> None:
        super().__init__(parent)
        self._controller = controller
        self._wanted: tuple[str, LatLon, Viewport, float] | None = None
        self._picture: tuple[QImage, Viewport] | None = None
        self._job: Job | None = None
        self._debounce = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        self._debounce.timeout.connect(self._draw)

    def paint(self, painter: QPainter, path: str, origin: LatLon, viewport: Viewport) -> None:
        """Paints the last rendering, stretched to fit, and asks for another once the view rests."""
        wanted = path, origin, viewport, painter.device().devicePixelRatio()
        if not self._wanted or wanted[:2] != self._wanted[:2]:
            self.stop()
            self._picture = self._job = None
        if wanted != self._wanted and not (self._job and self._job.failure):  # it is told once
            self._debounce.start()
        self._wanted = wanted
        if self._picture:
            low, high = viewport.to_px(np.array(self._picture[1].corners_m)).tolist()
            area = QRectF(low.real, high.imag, high.real - low.real, low.imag - high.imag)
            painter.drawImage(area, self._picture[0])

    def stop(self) -> None:
        self._debounce.stop()
        if self._job:
            self._job.cancel()

    def _draw(self) -> None:
        self.stop()
        if self._wanted and self._wanted[0]:
            path, origin, viewport, ratio = self._wanted
            size = round(viewport.size.real * ratio), round(viewport.size.imag * ratio)
            work = partial(draw_map, Path(path), origin, viewport.corners_m, size)
            self._job = self._controller.jobs.read(work, partial(self._take, viewport))

    def _take(self, viewport: Viewport, pixels: np.ndarray) -> None:
        height, width, _ = pixels.shape
        image = QImage(pixels.tobytes(), width, height, QImage.Format.Format_RGBA8888)
        self._picture = image.copy(), viewport
        self.drawn.emit()
