"""Plots a run's loss and accuracy against time."""

from collections.abc import Sequence
from itertools import accumulate

import pyqtgraph
from PySide6.QtWidgets import QWidget

from app.retraining.runs import Point
from app.ui.theme import COLOURS, Plot
from app.ui.widgets.basics import row


class CurvePlots(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setMinimumHeight(150)
        loss = _plot("Error while learning (lower is better)")
        accuracy = _plot("Score on samples kept aside (higher is better)")
        self.loss = loss.plot(pen=pyqtgraph.mkPen(COLOURS["line"]), antialias=True)
        self.trend = loss.plot(pen=pyqtgraph.mkPen(COLOURS["accent"], width=2), antialias=True)
        self.accuracy = accuracy.plot(
            pen=pyqtgraph.mkPen(COLOURS["good"], width=2),
            symbol="o",
            symbolSize=6,
            symbolPen=None,
            symbolBrush=COLOURS["good"],
        )
        self._plots = loss, accuracy
        self.setLayout(row(loss, accuracy, margins=0))

    def show_points(self, points: Sequence[Point]) -> None:
        losses = [(each.minutes, each.loss) for each in points if each.loss is not None]
        scores = [(e.minutes, 100 * e.accuracy) for e in points if e.accuracy is not None]
        lines = (self.loss, losses), (self.trend, _trend(losses)), (self.accuracy, scores)
        for line, pairs in lines:
            line.setData([x for x, _ in pairs], [y for _, y in pairs])
        self._plots[0].setYRange(0, max((loss for _, loss in losses), default=1))
        self._plots[1].setVisible(bool(scores))
        for plot in self._plots:
            plot.setXRange(0, max(points[-1].minutes if points else 0, 0.1), padding=0.03)


def _trend(pairs: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """Returns a running mean, since a step's loss depends mostly on which pictures it drew."""
    reach = max(len(pairs) // 10, 3)
    sums = [0, *accumulate(loss for _, loss in pairs)]
    spans = ((max(i - reach, 0), min(i + reach + 1, len(pairs))) for i in range(len(pairs)))
    return [(x, (sums[b] - sums[a]) / (b - a)) for (x, _), (a, b) in zip(pairs, spans, strict=True)]


def _plot(title: str) -> Plot:
    plot = Plot()
    plot.setTitle(title, color=COLOURS["muted"], size="10pt")
    for side in ("left", "bottom"):
        plot.getAxis(side).enableAutoSIPrefix(False)
    plot.getAxis("bottom").setLabel("minutes")
    return plot
