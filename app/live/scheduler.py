"""Shares the detector between feeds."""

import threading
from collections.abc import Container

from app.live.records import Frame


class FeedScheduler:
    """Holds each feed's latest frame. The feed that has waited longest goes next."""

    def __init__(self, wake_event: threading.Event) -> None:
        self._wake_event = wake_event
        self._lock = threading.Lock()
        self._latest: dict[int, Frame | None] = {}  # in the order of their turns
        self._unexamined: set[int] = set()

    def add(self, feed_id: int) -> None:
        with self._lock:
            self._latest[feed_id] = None

    def remove(self, feed_id: int) -> None:
        with self._lock:
            self._latest.pop(feed_id, None)
            self._unexamined.discard(feed_id)

    def put(self, frame: Frame) -> None:
        with self._lock:
            if frame.feed_id in self._latest:
                self._latest[frame.feed_id] = frame
                self._unexamined.add(frame.feed_id)
        self._wake_event.set()

    def repeat(self, feed_ids: Container[int] | None = None) -> None:
        """Offers the latest frames again, since a paused feed will send no other."""
        with self._lock:
            self._unexamined |= {
                feed_id
                for feed_id, frame in self._latest.items()
                if frame and (feed_ids is None or feed_id in feed_ids)
            }

    def take(self) -> Frame | None:
        with self._lock:
            for feed_id in self._latest:
                if feed_id in self._unexamined:
                    self._unexamined.remove(feed_id)
                    self._latest[feed_id] = frame = self._latest.pop(feed_id)
                    self._wake_event.set()  # others may be waiting
                    return frame
        return None
