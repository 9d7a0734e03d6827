"""Plots how many objects were in a zone over time."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent

from app.flight.traffic.periods import Occupancy
from app.ui.flights.counts.breakdowns import moment_text
from app.ui.theme import COLOURS, Plot

_TICK_SHARES = (0.1, 0.5, 0.9)


class OccupancyPlot(Plot):
    moment_clicked = Signal(object, float)
    """Carries a flight's folder, and a time in that flight."""

    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(190)
        self.setToolTip(
            "Click to see that moment. A break in the line is time that was not watched."
        )
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.getPlotItem().setContentsMargins(2, 8, 10, 2)
        self.line = self.plot(pen=pyqtgraph.mkPen(COLOURS["accent"]), connect="finite")
        self._parts: Sequence[Occupancy] = ()
        self._clocks_s: list[np.ndarray] = []

    def show_occupancy(self, parts: Sequence[Occupancy]) -> None:
        self._parts = [each for each in parts if len(each.times_s)]
        self._clocks_s = [_clock_s(each) for each in self._parts]
        if not self._parts:
            self.line.setData([], [])
            return
        clocks_s = np.concatenate([np.append(each, each[-1]) for each in self._clocks_s])
        inside = np.concatenate([np.append(each.inside, np.nan) for each in self._parts])
        self.line.setData(clocks_s, inside, connect="finite")
        top = max(int(np.nan_to_num(inside).max()), 1)
        self.setRange(xRange=(clocks_s.min(), clocks_s.max() + 0.1), yRange=(0, top), padding=0.04)
        self.getAxis("left").setTicks([[(each, str(each)) for each in {0, top // 2, top}]])
        ticks = []
        for share in _TICK_SHARES:
            part, time_s, clock_s = self._nearest(clocks_s.min() + share * np.ptp(clocks_s))
            ticks.append((clock_s, moment_text(part.counts.flight, time_s)))
        self.getAxis("bottom").setTicks([ticks])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._parts:
            point = self.getViewBox().mapSceneToView(self.mapToScene(event.position().toPoint()))
            part, time_s, _ = self._nearest(point.x())
            self.moment_clicked.emit(part.counts.flight.folder, time_s)

    def _nearest(self, clock_s: float) -> tuple[Occupancy, float, float]:
        """Returns the part that is nearest to a time on the plot, and its own time and the plot's
        there."""
        gaps_s = [np.abs(each - clock_s) for each in self._clocks_s]
        which = int(np.argmin([each.min() for each in gaps_s]))
        index, part = gaps_s[which].argmin(), self._parts[which]
        return part, float(part.times_s[index]), float(self._clocks_s[which][index])


def _clock_s(part: Occupancy) -> np.ndarray:
    facts = part.counts.flight.facts
    return facts.started.timestamp() + facts.true_s(part.times_s)
