"""Shows a cell for each photograph: whether it was examined, holds a sighting, and was seen."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QMouseEvent, QPainter, QPaintEvent, QPen

from app.ui.flights.open_flight import OpenFlight
from app.ui.flights.range_bar import RangeBar
from app.ui.theme import COLOURS, class_colour
from app.video.files import SAME_TIME_S

_HEIGHT_PX, _CELL_PX = 24, 18
_TICK = np.array([(-4, 0), (-1, 3), (5, -4)])
_ROOMY_PX = 12  # a narrower cell has no room for a tick or a gap


class PhotoStrip(RangeBar):
    def __init__(self, flight: OpenFlight) -> None:
        super().__init__(flight)
        self.setFixedHeight(_HEIGHT_PX)
        self.setAccessibleName("Photographs")
        self.setToolTip(
            "A tick marks a photograph that you have seen, and green one that you have swept.\n"
            "A bar below marks one with a sighting, and hatching one that was not examined.\n"
            "Click to go to a photograph."
        )
        self._times_s = np.array([each.start_s for each in flight.review.flight.segments])
        self._is_unexamined = np.zeros(len(self._times_s), bool)
        self._colours: dict[int, QColor] = {}
        flight.slow_updates.add(self, self._read, flight.changed)
        flight.sought.connect(self.update)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = int(event.position().x() / self.width() * len(self._times_s))
        self._flight.seek(float(self._times_s[min(max(index, 0), len(self._times_s) - 1)]))

    mouseMoveEvent = mousePressEvent

    def paintEvent(self, event: QPaintEvent) -> None:
        facts, width = self._flight.review.flight.facts, self.width() / len(self._times_s)
        is_roomy, (from_s, to_s) = width >= _ROOMY_PX, self.marked or (0, 0)
        hatching = QBrush(QColor(COLOURS["warning"]).darker(190), Qt.BrushStyle.BDiagPattern)

        def cell_of(index: int) -> QRectF:
            return QRectF(index * width, 1, width - 2 * is_roomy, _CELL_PX)

        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, is_roomy)
            painter.setPen(QPen(QColor(COLOURS["text"]), 2))
            for index, time_s in enumerate(self._times_s.tolist()):
                cell, is_seen = cell_of(index), time_s in facts.seen_stills
                colour = QColor(COLOURS["line" if is_seen else "panel"])
                if time_s in facts.swept_stills:
                    colour = QColor(COLOURS["good"]).darker(190)
                painter.fillRect(cell, colour)
                if self._is_unexamined[index]:
                    painter.fillRect(cell, hatching)
                if from_s <= time_s < to_s:
                    painter.fillRect(cell, QColor(86, 180, 233, 70))
                if is_seen and is_roomy:
                    painter.drawPolyline([cell.center() + QPointF(*each) for each in _TICK])
                if index in self._colours:
                    bar = cell.adjusted(0, _CELL_PX + 2, 0, 5)
                    painter.fillRect(bar, self._colours[index])
            painter.setPen(QPen(QColor(COLOURS["accent" if self.hasFocus() else "text"]), 2))
            current = int(np.searchsorted(self._times_s, self._flight.segment.start_s))
            painter.drawRect(cell_of(current).adjusted(1, 0, 0, 0))

    def _read(self) -> None:
        review, sightings = self._flight.review, self._flight.review.sightings
        self._is_unexamined[:] = False
        for span in review.unexamined():
            first, end = np.searchsorted(self._times_s + SAME_TIME_S, span)
            self._is_unexamined[first:end] = True
        is_shown = review.shown[sightings.track_rows]
        class_ids = sightings.records["class_id"][sightings.track_rows[is_shown]]
        stills = np.searchsorted(self._times_s + SAME_TIME_S, sightings.tracks["best_s"][is_shown])
        # Where a photograph holds several classes, the first wins, which is usually people.
        pairs = set(zip(stills.tolist(), class_ids.tolist(), strict=True))
        self._colours = {
            still: class_colour(class_id, sightings.classes)
            for still, class_id in sorted(pairs, reverse=True)
        }
        self.update()
