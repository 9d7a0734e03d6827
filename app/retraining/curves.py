"""Averages a run's many steps into the few points of its loss and accuracy curves."""

from statistics import fmean

from app.retraining.runs import Point, Run

_EVERY_S = 2.0
_EVERY_SHARE = 0.005  # of the time so far, so that a day's run has about a thousand


class CurveWriter:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._losses: list[float] = []
        self._elapsed_s = self._due_s = 0.0

    def add_loss(self, elapsed_s: float, loss: float) -> None:
        self._elapsed_s = elapsed_s
        self._losses.append(loss)
        if elapsed_s >= self._due_s:
            self._run.add_point(Point(elapsed_s / 60, loss=fmean(self._losses)))
            self._losses, self._due_s = [], elapsed_s + max(_EVERY_S, _EVERY_SHARE * elapsed_s)

    def add_accuracy(self, accuracy: float) -> None:
        self._run.add_point(Point(self._elapsed_s / 60, accuracy=accuracy))
