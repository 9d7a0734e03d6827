"""A run's loss and accuracy over its minutes."""

from collections.abc import Sequence

from PySide6.QtCore import Qt  # isort: skip  (pyqtgraph takes whichever Qt is imported first)

import pyqtgraph
from PySide6.QtWidgets import QHBoxLayout, QWidget

from app.pipeline.retraining.runs import Point
from app.ui.theme import COLOURS


class CurvePlots(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setMinimumHeight(150)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        loss, accuracy = _plot("Error while learning"), _plot("Score on held-out samples")
        self.loss = loss.plot(pen=pyqtgraph.mkPen(COLOURS["accent"], width=2))
        self.accuracy = accuracy.plot(
            pen=pyqtgraph.mkPen(COLOURS["good"], width=2),
            symbol="o",
            symbolSize=6,
            symbolPen=None,
            symbolBrush=COLOURS["good"],
        )
        self._plots = loss, accuracy
        for plot in self._plots:
            layout.addWidget(plot)

    def show_points(self, points: Sequence[Point]) -> None:
        losses = [(each.minutes, each.loss) for each in points if each.loss is not None]
        scores = [(e.minutes, 100 * e.accuracy) for e in points if e.accuracy is not None]
        for line, pairs in ((self.loss, losses), (self.accuracy, scores)):
            line.setData([x for x, _ in pairs], [y for _, y in pairs])
        self._plots[0].setYRange(0, max((loss for _, loss in losses), default=1))
        self._plots[1].setVisible(bool(scores))
        for plot in self._plots:
            plot.setXRange(0, max(points[-1].minutes if points else 0, 0.1), padding=0.03)


def _plot(title: str) -> pyqtgraph.PlotWidget:
    plot = pyqtgraph.PlotWidget(background=COLOURS["window"], enableMenu=False)
    plot.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    plot.setMouseEnabled(False, False)
    plot.hideButtons()
    plot.setTitle(title, color=COLOURS["muted"], size="10pt")
    for side in ("left", "bottom"):
        axis = plot.getAxis(side)
        axis.setPen(COLOURS["line"])
        axis.setTextPen(COLOURS["muted"])
        axis.enableAutoSIPrefix(False)
    plot.getAxis("bottom").setLabel("minutes")
    return plot
