"""Spreads the review page's slower updates over time, so that together they do not stall it."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer, SignalInstance
from shiboken6 import isValid

_APART_MS = 60


class SlowUpdates(QObject):
    """Runs the updates that are due one at a time, with keys and painting handled in between."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.due: dict[QObject, Callable[[], None]] = {}
        self._timer = QTimer(self, interval=_APART_MS)
        self._timer.timeout.connect(self._run_next)
        self._is_stopped = False

    def add(self, widget: QObject, update: Callable[[], None], *signals: SignalInstance) -> None:
        """Runs a widget's update soon, and again soon after any of those signals."""
        self._request(widget, update)
        for signal in signals:
            signal.connect(lambda: self._request(widget, update))

    def stop(self) -> None:
        self._is_stopped = True
        self._timer.stop()

    def _request(self, widget: QObject, update: Callable[[], None]) -> None:
        self.due[widget] = update
        if not (self._timer.isActive() or self._is_stopped):
            self._timer.start()

    def _run_next(self) -> None:
        widget = next(iter(self.due))
        update = self.due.pop(widget)
        if not self.due:
            self._timer.stop()
        if isValid(widget):  # the box editor's widgets are deleted while the flight stays open
            update()
