"""Plots a zone's stock of each class over the days. A point can be clicked."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyqtgraph
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor

from app.flight.sites.stock import Stock
from app.ui.theme import COLOURS, Plot

_POINT_PX = 13
_MOST_DATES = 9


class StockPlot(Plot):
    point_clicked = Signal(object, str)
    """Carries the day's Stock, and the class."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Stock over the days")
        self.getAxis("left").setWidth(44)
        self.getPlotItem().setContentsMargins(0, 4, 10, 2)
        self.points = pyqtgraph.ScatterPlotItem(
            hoverable=True, hoverSize=_POINT_PX + 5, tip=None, size=_POINT_PX
        )
        self.points.sigClicked.connect(lambda _, spots: self.point_clicked.emit(*spots[0].data()))
        self._chosen = pyqtgraph.InfiniteLine(pen=pyqtgraph.mkPen(COLOURS["line"], width=18))
        self._chosen.setZValue(-1)

    def show_stock(self, days: Sequence[Stock], colours: Mapping[str, QColor]) -> None:
        """Takes one zone's days in order, and the colour of each class to plot. A day on which only
        part was seen has a hollow triangle, which no line joins. What was not seen or not counted
        has no point."""
        self.clear()
        self.addItem(self._chosen)
        dates = np.array([each.day.toordinal() for each in days])
        is_whole = np.array([each.seen_percent == 100 for each in days], bool)
        spots = []
        for name, colour in colours.items():
            counts = np.array([each.counts[name] for each in days])
            pen = pyqtgraph.mkPen(colour, width=2)
            is_full = is_whole & np.array([name not in each.uncounted for each in days], bool)
            self.plot(dates[is_full], counts[is_full], pen=pen, antialias=True)
            for index in np.flatnonzero([each.count(name) is not None for each in days]).tolist():
                spots.append(
                    {
                        "pos": (dates[index], counts[index]),
                        "data": (days[index], name),
                        "symbol": "o" if is_full[index] else "t1",
                        "pen": pen,
                        "brush": colour if is_full[index] else QColor(COLOURS["window"]),
                    }
                )
        self.points.setData(spots)
        self.addItem(self.points)
        for index in np.flatnonzero(~is_whole).tolist():
            self._mark(days[index])
        self._scale(days, max((max(e.counts.values(), default=0) for e in days), default=0))

    def choose(self, stock: Stock) -> None:
        self._chosen.setValue(stock.day.toordinal())

    def _mark(self, stock: Stock) -> None:
        text = f"{stock.seen_percent}% seen" if stock.seen_share else "not seen"
        pen = pyqtgraph.mkPen(COLOURS["warning"], style=Qt.PenStyle.DotLine)
        options = {"color": COLOURS["warning"], "position": 0.95, "fill": COLOURS["window"]}
        options["anchors"] = [(0.5, 0.5)] * 2
        line = pyqtgraph.InfiniteLine(stock.day.toordinal(), pen=pen, label=text, labelOpts=options)
        line.setZValue(-1)
        self.addItem(line)

    def _scale(self, days: Sequence[Stock], most: int) -> None:
        step = max(round(most / 4, -(len(str(most // 4)) - 1)), 1)
        self.setYRange(0, 1.2 * max(most, 1), padding=0.06)
        self.getAxis("left").setTicks([[(n, f"{n:g}") for n in np.arange(0, 1.2 * most + 1, step)]])
        if not days:
            return
        first, last = (days[end].day.toordinal() for end in (0, -1))
        margin, ticks = max((last - first) / 16, 0.5), list[tuple[int, str]]()
        self.setXRange(first - margin, last + margin, padding=0)
        for day in (each.day for each in days):
            if not ticks or day.toordinal() - ticks[-1][0] >= (last - first) / _MOST_DATES:
                ticks.append((day.toordinal(), day.isoformat()))
        self.getAxis("bottom").setTicks([ticks])
