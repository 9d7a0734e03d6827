"""Hands the latest item from one live thread to another."""

import threading
from typing import Generic, TypeVar

T = TypeVar("T")


class Mailbox(Generic[T]):
    """A queue of one item. A newer item replaces it, so a slow reader never falls behind."""

    def __init__(self, wake_event: threading.Event) -> None:
        """Takes the event to set at each `put`. A reader may share one among its mailboxes."""
        self._wake_event = wake_event
        self._lock = threading.Lock()
        self._item: T | None = None

    def put(self, item: T) -> None:
        with self._lock:
            self._item = item
        self._wake_event.set()

    def take(self) -> T | None:
        with self._lock:
            item, self._item = self._item, None
        return item
