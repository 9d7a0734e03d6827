"""The alerts that wait for the operator, the finds so far, and which classes raise alerts."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from app.flight.store.edits import Standing
from app.home.settings import change_settings
from app.live.alerts import Alert
from app.live.channel import Channel
from app.live.feeds.sources import FeedSource
from app.live.finds import AddedFind, Find
from detector.labels.synonyms import usual_name
from detector.verification.relevance_feedback import (
    APPEARANCE_LENGTH,
    MOST_EXAMPLES,
    reranked_log_odds,
)

MOST_WAITING = 100
"""The least sure make way, and are left for review in Flights."""


class AlertQueue:
    def __init__(self, channels: Callable[[], Sequence[Channel]]) -> None:
        self._channels = channels
        self.waiting: list[Alert] = []
        self.finds: list[Find] = []
        """The confirmed alerts and the added finds, in the order in which they became finds."""
        self.current: Find | None = None
        """What the operator is looking at, and an answer applies to. Only they change it."""
        self.last: tuple[Find, Standing] | None = None
        self.classes = frozenset[str]()
        """The classes that raise alerts, by their usual names so as to hold for every model."""
        self._sources: dict[int, FeedSource] = {}
        self._answers: dict[int, tuple[np.ndarray, Standing]] = {}
        """The look of each of the latest alerts that were answered, by its number."""
        self._numbers = itertools.count(1)

    @property
    def likeliest_first(self) -> list[Alert]:
        """The waiting alerts by their scores, and by how much they look like those answered."""
        real, false = (
            _stacked(vector for vector, given in self._answers.values() if given == standing)
            for standing in ("confirmed", "dismissed")
        )
        scores = np.array([alert.score for alert in self.waiting])
        appearances = _stacked(alert.appearance for alert in self.waiting)
        ranks = reranked_log_odds(scores, appearances, real, false)
        return [self.waiting[index] for index in np.argsort(-ranks, kind="stable")]

    def watches(self, class_name: str) -> bool:
        return usual_name(class_name) in self.classes

    def watch(self, class_name: str, wanted: bool) -> None:
        name = usual_name(class_name)
        self.classes = self.classes | {name} if wanted else self.classes - {name}
        self.waiting = [each for each in self.waiting if each.zone or self.watches(each.class_name)]
        self._replace_current_if_gone()
        change_settings(alert_classes=tuple(sorted(self.classes)))

    def add(self, alert: Alert) -> bool:
        """Queues the alert if its feed is still open, and returns whether it did."""
        if not (channel := self.channel_of(alert)):
            return False
        self._sources[alert.feed_id], alert.number = channel.source, next(self._numbers)
        self.waiting.append(alert)
        if len(self.waiting) > MOST_WAITING:
            # By the model's score alone, so that no answer can push out a person who looks alike.
            others = [each for each in reversed(self.waiting) if each is not self.current]
            self.waiting.remove(min(others, key=lambda each: each.score))
        self._replace_current_if_gone()
        return True

    def add_find(self, find: AddedFind) -> None:
        find.number = next(self._numbers)
        self.settle(find, "confirmed")

    def decide(self, standing: Standing) -> None:
        """Answers for what is shown, and moves on to the likeliest alert."""
        if find := self.current:
            self.current = None
            self.settle(find, standing)

    def reverse_last(self) -> None:
        if self.last:
            find, standing = self.last
            self.settle(find, "confirmed" if standing == "dismissed" else "dismissed")

    def settle(self, find: Find, standing: Standing) -> None:
        is_unchanged = standing == "confirmed" and find in self.finds
        if not is_unchanged and (channel := self.channel_of(find)):
            self.last = find, standing
            self.waiting = [each for each in self.waiting if each is not find]
            self.finds = [each for each in self.finds if not _is_same_object(each, find)]
            self.finds += [find] if standing == "confirmed" else []
            channel.counting.decide(find, standing)
            if isinstance(find, Alert):
                latest = list(self._answers.items())[-2 * MOST_EXAMPLES :]
                self._answers = dict(latest) | {find.number: (find.appearance, standing)}
        self._replace_current_if_gone()

    def drop_closed(self) -> str:
        """Drops all of closed feeds, and returns what to tell the operator about their alerts."""
        dropped = [alert for alert in self.waiting if not self.channel_of(alert)]
        self.waiting = list(filter(self.channel_of, self.waiting))
        self.finds = list(filter(self.channel_of, self.finds))
        if self.last and not self.channel_of(self.last[0]):
            self.last = None
        self._replace_current_if_gone()
        sources = Counter(self._sources[alert.feed_id] for alert in dropped)
        self._sources = {alert.feed_id: self._sources[alert.feed_id] for alert in self.waiting}
        return " ".join(_left_unanswered(source, count) for source, count in sources.items())

    def channel_of(self, find: Find) -> Channel | None:
        return next((each for each in self._channels() if each.id == find.feed_id), None)

    def _replace_current_if_gone(self) -> None:
        if self.current not in (*self.waiting, *self.finds):
            self.current = next(iter(self.likeliest_first), None)


def alerts_text(count: int) -> str:
    return f"{count} alert{'s' * (count != 1)}"


def _stacked(appearances: Iterable[np.ndarray]) -> np.ndarray:
    return np.array(list(appearances), np.float32).reshape(-1, APPEARANCE_LENGTH)


def _is_same_object(first: Find, second: Find) -> bool:
    """One track raises an alert when it is new, and another for each zone that it enters."""
    if isinstance(first, Alert) and isinstance(second, Alert):
        return (first.running_count, first.track) == (second.running_count, second.track)
    return first is second


def _left_unanswered(source: FeedSource, count: int) -> str:
    text = f"{source.name} closed with {alerts_text(count)} unanswered."
    if source.live:
        return f"{text} What was recorded is in Flights, under To review."
    return f"{text} Examine it in Flights, and look under To review." if source.path else text
