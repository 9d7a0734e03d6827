"""Plots the flight from end to end: counts, sightings, bookmarks and what was not examined."""

from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import (
    QBrush,
    QColor,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QWheelEvent,
)

from app.counting.wording import count_text
from app.flight.review.activity import APPEARANCE, extend_appearances, most_in_view
from app.flight.store.spans import Span, clock_text
from app.operations.jobs import Job
from app.operations.looking_harder import every_frame_spans
from app.ui.flights.open_flight import OpenFlight
from app.ui.flights.range_bar import RangeBar
from app.ui.theme import COLOURS, class_colour

_MARGIN_PX = 14
_PLOT_TOP, _PLOT_BOTTOM, _TICKS_BOTTOM, _HEIGHT = 14, 60, 72, 92
_LABEL_STEPS_S = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 3 * 3600, 86_400, 30 * 86_400)
_SHORTEST_VIEW_S = 2.0


class Timeline(RangeBar):
    def __init__(self, flight: OpenFlight) -> None:
        super().__init__(flight)
        self.setFixedHeight(_HEIGHT)
        self.setAccessibleName("Timeline")
        self.setToolTip(
            "Lines show how many of each class are in view, and ticks show new sightings.\n"
            "A green band shows where every frame was examined.\n"
            "Drag to move through the flight, and scroll to zoom."
        )
        self._duration_s = flight.review.flight.duration_s
        self._view = (0.0, self._duration_s)
        self._backdrop = QPixmap()
        self._drawn_for: object = None
        self.appearances = np.zeros(0, APPEARANCE)
        """When each track is in view. It is empty until another thread has read them."""
        self._reading: Job | None = None
        self._read_for: tuple[int | None, bytes] | None = None
        flight.closing.connect(self._stop_reading)
        flight.slow_updates.add(self, self._redraw_if_changed, flight.changed)
        flight.selection_changed.connect(self.update)
        flight.shot_changed.connect(self._keep_playhead_in_view)

    def x_of(self, time_s: np.ndarray | float) -> np.ndarray:
        return np.asarray(np.interp(time_s, self._view, (_MARGIN_PX, self.width() - _MARGIN_PX)))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._flight.seek(self._time_at(event.position().x()))
        self.update()

    mouseMoveEvent = mousePressEvent

    def wheelEvent(self, event: QWheelEvent) -> None:
        pivot_s, span_s = self._time_at(event.position().x()), self._view[1] - self._view[0]
        new_s = max(span_s * 0.7 ** (event.angleDelta().y() / 120), _SHORTEST_VIEW_S)
        self._look_at(pivot_s - (pivot_s - self._view[0]) * new_s / span_s, new_s)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step_s = max((self._view[1] - self._view[0]) / 50, 1)
        targets: dict[int, float] = {
            Qt.Key.Key_Left: self._flight.time_s - step_s,
            Qt.Key.Key_Right: self._flight.time_s + step_s,
            Qt.Key.Key_Home: 0,
            Qt.Key.Key_End: self._duration_s,
        }
        if event.key() in targets:
            self._flight.seek(min(max(targets[event.key()], 0), self._duration_s))
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        ratio = self.devicePixelRatio()
        if self._backdrop.size() != self.size() * ratio:
            self._backdrop = QPixmap(self.size() * ratio)
            self._backdrop.setDevicePixelRatio(ratio)
            self._backdrop.fill(QColor(COLOURS["window"]))
            if self._drawn_for:  # the page first appears without it, which is quicker
                with QPainter(self._backdrop) as painter:
                    self._paint_backdrop(painter)
        flight, sightings = self._flight, self._flight.review.sightings
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._backdrop)
            if self.marked:
                painter.fillRect(
                    self._band(self.marked, 0, _TICKS_BOTTOM), QColor(86, 180, 233, 70)
                )
            for span in sightings.track_spans[sightings.track_rows == flight.row].tolist():
                band = self._band(span, _TICKS_BOTTOM, _TICKS_BOTTOM + 3)
                painter.fillRect(band, QColor(COLOURS["text"]))
            playhead = self._band((flight.time_s,) * 2, 0, _TICKS_BOTTOM + 4)
            painter.fillRect(playhead, QColor(COLOURS["accent" if self.hasFocus() else "text"]))

    def _redraw_if_changed(self) -> None:
        review = self._flight.review
        if (stamp := (review.counts_stamp, review.bookmarks)) != self._drawn_for:
            self._drawn_for = stamp
            self._redraw()

    def _redraw(self) -> None:
        if self._duration_s != self._flight.review.flight.duration_s:  # its recording has ended
            self._duration_s = self._flight.review.flight.duration_s
            self._view = (0.0, self._duration_s)
        self._read_appearances()
        self._backdrop = QPixmap()
        self.update()

    def _read_appearances(self) -> None:
        """Reads the appearances if the tracks have changed. While they grow, it reads the rest."""
        flight, tracks = self._flight, self._flight.review.sightings.tracks
        examination = flight.review.flight.facts.examination
        wanted = examination, tracks["last_s"][tracks["id"] > 0].tobytes()
        if wanted == self._read_for or (self._reading and not self._reading.answered):
            return
        if not (self._read_for and self._read_for[0] == examination):
            self.appearances = self.appearances[:0]
        is_growing = not (flight.review.examination and flight.review.examination.finished)
        is_growing = is_growing and flight.controller.is_examining(flight.folder)
        kept = self.appearances if is_growing else self.appearances[:0]
        self._read_for = wanted
        work = partial(extend_appearances, flight.folder, kept)
        self._reading = flight.controller.jobs.read(work, self._take_appearances)

    def _take_appearances(self, appearances: np.ndarray) -> None:
        self.appearances = appearances
        self._redraw()

    def _stop_reading(self) -> None:
        if self._reading:
            self._reading.cancel()

    def _keep_playhead_in_view(self) -> None:
        if not self._view[0] <= self._flight.time_s <= self._view[1]:
            span_s = self._view[1] - self._view[0]
            self._look_at(self._flight.time_s - span_s / 10, span_s)
        self.update()

    def _look_at(self, start_s: float, span_s: float) -> None:
        span_s = min(span_s, self._duration_s)
        start_s = min(max(start_s, 0), self._duration_s - span_s)
        self._view = start_s, start_s + span_s
        self._redraw()

    def _time_at(self, x: float) -> float:
        return float(np.interp(x, (_MARGIN_PX, self.width() - _MARGIN_PX), self._view))

    def _band(self, span: Span, top: int, bottom: int) -> QRectF:
        left, right = self.x_of(np.array(span))
        return QRectF(left - 1, top, right - left + 2, bottom - top)

    def _in_view(self, span: Span) -> bool:
        return span[1] >= self._view[0] and span[0] <= self._view[1]

    def _paint_backdrop(self, painter: QPainter) -> None:
        review, font = self._flight.review, self.font()
        font.setPointSizeF(8.5)
        painter.setFont(font)
        painter.fillRect(self._band(self._view, _PLOT_TOP, _TICKS_BOTTOM), QColor(COLOURS["panel"]))
        self._paint_counts(painter)
        self._paint_thoroughness(painter)
        hatching = QBrush(QColor(COLOURS["warning"]).darker(190), Qt.BrushStyle.BDiagPattern)
        # A first pass leaves out nearly all, and hatching that would hide what it found.
        unexamined = [] if review.is_first_pass else review.unexamined()
        for text, spans, brush in (
            ("Not examined", unexamined, hatching),
            ("No video", review.gaps(), QBrush(QColor(COLOURS["canvas"]))),
        ):
            for span in filter(self._in_view, spans):
                band = self._band(span, _PLOT_TOP, _TICKS_BOTTOM).adjusted(1, 0, -1, 0)
                painter.fillRect(band, QColor(COLOURS["panel"]))  # unknown is not zero
                painter.fillRect(band, brush)
                if band.width() > painter.fontMetrics().horizontalAdvance(text) + 8:
                    painter.setPen(QColor(COLOURS["warning"]))
                    painter.drawText(band, Qt.AlignmentFlag.AlignCenter, text)
        self._paint_sightings(painter)
        painter.setPen(QColor(COLOURS["muted"]))
        wanted_s = (self._view[1] - self._view[0]) * 80 / self.width()
        step_s = next((each for each in _LABEL_STEPS_S if each >= wanted_s), wanted_s)
        for time_s in np.arange(np.ceil(self._view[0] / step_s), self._view[1] / step_s) * step_s:
            area = QRectF(float(self.x_of(time_s)) - 40, _TICKS_BOTTOM + 3, 80, 16)
            painter.drawText(area, Qt.AlignmentFlag.AlignCenter, clock_text(time_s))
        painter.setBrush(QColor(COLOURS["warning"]))
        painter.setPen(Qt.PenStyle.NoPen)
        for bookmark in review.bookmarks.values():
            if self._in_view((bookmark.time_s,) * 2):
                x = float(self.x_of(bookmark.time_s))
                painter.drawPolygon([QPointF(x - 6, 1), QPointF(x + 6, 1), QPointF(x, _PLOT_TOP)])

    def _paint_thoroughness(self, painter: QPainter) -> None:
        """Marks where every frame was examined, or says that this is only a first pass."""
        review, green = self._flight.review, QColor(COLOURS["good"])
        caption, right = self._band(self._view, 0, _PLOT_TOP), Qt.AlignmentFlag.AlignRight
        spans = [] if review.flight.has_stills else every_frame_spans(review)
        if review.is_first_pass:
            painter.setPen(QColor(COLOURS["warning"]))
            painter.drawText(caption, right, "First pass: most frames are not examined yet")
        elif spans := list(filter(self._in_view, spans)):
            for span in spans:
                band = self._band(span, _PLOT_BOTTOM + 1, _TICKS_BOTTOM)
                painter.fillRect(band, green.darker(280))
            painter.setPen(green)
            painter.drawText(caption, right, "Green band: every frame examined")

    def _paint_counts(self, painter: QPainter) -> None:
        edges_s = np.linspace(*self._view, max(self.width() // 3, 2))
        most = most_in_view(self._flight.review, edges_s, self.appearances)
        if not (peak := most.max(initial=0)):
            return
        xs = self.x_of((edges_s[1:] + edges_s[:-1]) / 2)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for class_id in np.flatnonzero(most.any(axis=1))[::-1]:
            ys = _PLOT_BOTTOM - most[class_id] / peak * (_PLOT_BOTTOM - _PLOT_TOP - 3)
            painter.setPen(QPen(class_colour(class_id, self._flight.review.sightings.classes), 1))
            painter.drawPolyline([QPointF(x, y) for x, y in zip(xs, ys, strict=True)])
        painter.setPen(QColor(COLOURS["muted"]))
        name = self._flight.review.sightings.classes[most.max(axis=1).argmax()]
        painter.drawText(_MARGIN_PX + 4, _PLOT_TOP - 2, f"Most at once: {count_text(peak, name)}")

    def _paint_sightings(self, painter: QPainter) -> None:
        """Paints a tick at the time when each sighting was first seen."""
        review = self._flight.review
        first_s, class_ids = (review.sightings.records[name] for name in ("first_s", "class_id"))
        shown = review.counted & (first_s >= self._view[0]) & (first_s <= self._view[1])
        for class_id in np.unique(class_ids[shown])[::-1]:
            colour = class_colour(class_id, review.sightings.classes)
            xs = np.unique(self.x_of(first_s[shown & (class_ids == class_id)]).astype(int))
            apart = np.diff(xs) > 2  # ticks that touch are painted as one
            lefts, rights = xs[np.r_[True, apart]] - 1, xs[np.r_[apart, True]] + 1
            for left, right in zip(lefts.tolist(), rights.tolist(), strict=True):
                painter.fillRect(left, _PLOT_BOTTOM + 4, right - left, 8, colour)
