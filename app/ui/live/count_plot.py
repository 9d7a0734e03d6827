"""Plots how many of each class were in view over the last two minutes."""

import numpy as np
import pyqtgraph

from app.flight.store.spans import clock_text
from app.live.count_history import CountHistory
from app.tracking.box_filter import BoxFilter
from app.ui.theme import Plot, class_colour

_SHORTEST_SPAN_S = 10.0
_LONGEST_STEP_S = 3.0  # no line is drawn across an outage, of which nothing is known


class CountPlot(Plot):
    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(140)
        self.setToolTip("How many of each class were in view")
        self.lines: list[pyqtgraph.PlotDataItem] = []
        self._classes: tuple[str, ...] = ()
        self.getAxis("left").setLabel("in view")
        self.getAxis("left").setWidth(52)
        self.getPlotItem().setContentsMargins(4, 2, 10, 2)

    def show_history(self, history: CountHistory, box_filter: BoxFilter) -> None:
        times_s, counts = history.series(box_filter)
        joined = np.diff(times_s, append=np.inf) < _LONGEST_STEP_S
        if tuple(history.classes) != self._classes:
            self._use_classes(tuple(history.classes))
        for class_id, line in enumerate(self.lines):
            if class_id < len(history.classes) and counts[:, class_id].any():
                line.setData(times_s, counts[:, class_id], connect=joined)
            else:
                line.setData([], [], connect="all")
        start_s, end_s = (times_s[0], times_s[-1]) if len(times_s) else (0, 0)
        end_s = max(end_s, start_s + _SHORTEST_SPAN_S)
        self.setXRange(start_s, end_s, padding=0)
        step_s = 30 if end_s - start_s > 60 else 15 if end_s - start_s > 25 else 5
        ticks_s = range(int(start_s // step_s + 1) * step_s, int(end_s) + 1, step_s)
        self.getAxis("bottom").setTicks([[(each, clock_text(each)) for each in ticks_s]])
        top = (int(counts.max(initial=0)) // 10 + 1) * 10
        self.setYRange(0, top, padding=0.15)
        self.getAxis("left").setTicks([[(value, str(value)) for value in (0, top)]])

    def _use_classes(self, classes: tuple[str, ...]) -> None:
        self._classes = classes
        while len(self.lines) < len(classes):
            self.lines.append(self.plot())
        for class_id, line in enumerate(self.lines[: len(classes)]):
            line.setPen(class_colour(class_id, classes), width=2)
