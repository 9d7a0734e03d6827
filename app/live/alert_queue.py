"""The alerts that wait for the operator, oldest first, and which classes raise them."""

from collections import Counter, deque
from collections.abc import Callable, Sequence

from app.flight.store.edits import Standing
from app.home.settings import change_settings
from app.live.alerts import Alert
from app.live.channel import Channel
from app.live.feeds.sources import FeedSource
from detector.labels.synonyms import usual_name

MOST_WAITING = 100
"""Older ones make way, and are left for review in Flights."""


class AlertQueue:
    def __init__(self, channels: Callable[[], Sequence[Channel]]) -> None:
        self._channels = channels
        self.waiting: deque[Alert] = deque()
        self.last: tuple[Alert, Standing] | None = None
        self.classes = frozenset[str]()
        """The classes that raise alerts, by their usual names so as to hold for every model."""
        self._sources: dict[int, FeedSource] = {}

    def watches(self, class_name: str) -> bool:
        return usual_name(class_name) in self.classes

    def watch(self, class_name: str, wanted: bool) -> None:
        name = usual_name(class_name)
        self.classes = self.classes | {name} if wanted else self.classes - {name}
        self.waiting = deque(a for a in self.waiting if a.zone or self.watches(a.anchor.class_name))
        change_settings(alert_classes=tuple(sorted(self.classes)))

    def add(self, alert: Alert) -> bool:
        """Queues the alert if its feed is still open, and returns whether it did."""
        if not (channel := self._channel_of(alert)):
            return False
        self._sources[alert.feed_id] = channel.source
        if len(self.waiting) >= MOST_WAITING:
            del self.waiting[1]  # never the one that the operator is looking at
        self.waiting.append(alert)
        return True

    def decide(self, standing: Standing) -> None:
        if self.waiting:
            self._settle(self.waiting.popleft(), standing)

    def reverse_last(self) -> None:
        if self.last:
            alert, standing = self.last
            self._settle(alert, "confirmed" if standing == "dismissed" else "dismissed")

    def drop_closed(self) -> str:
        """Drops the alerts of closed feeds, and returns what to tell the operator about them."""
        dropped = [alert for alert in self.waiting if not self._channel_of(alert)]
        self.waiting = deque(filter(self._channel_of, self.waiting))
        if self.last and not self._channel_of(self.last[0]):
            self.last = None
        sources = Counter(self._sources[alert.feed_id] for alert in dropped)
        self._sources = {alert.feed_id: self._sources[alert.feed_id] for alert in self.waiting}
        return " ".join(_left_unanswered(source, count) for source, count in sources.items())

    def _settle(self, alert: Alert, standing: Standing) -> None:
        self.last = alert, standing
        if channel := self._channel_of(alert):
            channel.counting.decide(alert, standing)

    def _channel_of(self, alert: Alert) -> Channel | None:
        return next((each for each in self._channels() if each.id == alert.feed_id), None)


def alerts_text(count: int) -> str:
    return f"{count} alert{'s' * (count != 1)}"


def _left_unanswered(source: FeedSource, count: int) -> str:
    text = f"{source.name} closed with {alerts_text(count)} unanswered."
    if source.live:
        return f"{text} What was recorded is in Flights, under To review."
    return f"{text} Examine it in Flights, and look under To review." if source.path else text
