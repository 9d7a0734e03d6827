"""Draws base maps and orthomosaics under a map, in a job so that panning never waits."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, QRectF, QTimer, Signal
from PySide6.QtGui import QImage, QPainter

from app.flight.review.map_data import Viewport
from app.operations.jobs import Job
from app.operations.telemetry import draw_map
from app.telemetry.wgs84 import LatLon
from app.ui.controllers.job_queues import JobQueues

_DEBOUNCE_MS = 120


class BaseMap(QObject):
    drawn = Signal()
    """Emitted when the map needs painting again."""

    def __init__(self, jobs: JobQueues, parent: QObject) -> None:
        super().__init__(parent)
        self.paths: tuple[Path, ...] = ()
        self._jobs = jobs
        self._versions: list[tuple[Path, int]] = []
        self._wanted: tuple[LatLon, Viewport, float] | None = None
        self._picture: tuple[QImage, Viewport] | None = None
        self._job: Job | None = None
        self._debounce = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        self._debounce.timeout.connect(self._draw)

    def show(self, paths: Sequence[Path]) -> None:
        """Shows the pictures in those files, from the bottom up."""
        self.paths = tuple(dict.fromkeys(paths))
        versions = [(path, path.exists() and path.stat().st_mtime_ns) for path in self.paths]
        if versions != self._versions:
            self._versions = versions
            self._forget()
            self.drawn.emit()

    def paint(self, painter: QPainter, origin: LatLon, viewport: Viewport) -> None:
        """Paints the last rendering, stretched to fit, and asks for another once the view rests."""
        wanted = origin, viewport, painter.device().devicePixelRatio()
        if self._wanted and origin != self._wanted[0]:
            self._forget()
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

    def _forget(self) -> None:
        self.stop()
        self._wanted = self._picture = self._job = None

    def _draw(self) -> None:
        self.stop()
        if self._wanted and self.paths:
            origin, viewport, ratio = self._wanted
            size = round(viewport.size.real * ratio), round(viewport.size.imag * ratio)
            work = partial(draw_map, self.paths, origin, viewport.corners_m, size)
            self._job = self._jobs.read(work, partial(self._take, viewport))

    def _take(self, viewport: Viewport, pixels: np.ndarray) -> None:
        height, width, _ = pixels.shape
        image = QImage(pixels.tobytes(), width, height, QImage.Format.Format_RGBA8888)
        self._picture = image.copy(), viewport
        self.drawn.emit()
