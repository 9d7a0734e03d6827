"""The hand-over between two live threads."""

import threading
from typing import Generic, TypeVar

T = TypeVar("T")


class Mailbox(Generic[T]):
    """Holds one item. A newer one replaces it, so a slow reader never falls behind."""

    def __init__(self, doorbell: threading.Event) -> None:
        """The reader waits on `doorbell`, which its other mailboxes may share."""
        self._doorbell = doorbell
        self._lock = threading.Lock()
        self._item: T | None = None

    def put(self, item: T) -> None:
        with self._lock:
            self._item = item
        self._doorbell.set()

    def take(self) -> T | None:
        with self._lock:
            item, self._item = self._item, None
        return item
