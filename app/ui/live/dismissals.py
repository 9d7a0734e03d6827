"""Withdraws the TAK markers of the alerts and finds that are dismissed in Live."""

from app.live.alert_queue import AlertQueue
from app.live.finds import Find
from app.operations.tak_markers import TakMarkers


class Dismissals:
    def __init__(self, queue: AlertQueue, markers: TakMarkers) -> None:
        self._queue, self._markers = queue, markers
        self._answer = queue.last
        self._finds: list[Find] = []

    def check(self) -> None:
        """Call this whenever the queue has changed."""
        answer, finds = self._queue.last, list(self._queue.finds)
        if answer and answer is not self._answer and answer[1] == "dismissed":
            # One object can raise several alerts, and to dismiss any takes it off the finds.
            gone = [answer[0], *(each for each in self._finds if each not in finds)]
            self._markers.withdraw_dismissed([each.uid for each in gone])
        self._answer, self._finds = answer, finds
