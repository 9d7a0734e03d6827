"""Provides the base class of a long-lived thread that can be woken and stopped."""

import threading
from abc import ABC, abstractmethod


class Worker(ABC):
    def __init__(self, name: str) -> None:
        self._wake_event = threading.Event()
        self._stopping = threading.Event()
        # A daemon, because a network read or an import cannot be interrupted.
        self._thread = threading.Thread(target=self._run, name=f"skytally-{name}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Asks the thread to end, and returns at once. Use `join` to wait."""
        self._stopping.set()
        self._wake_event.set()

    def join(self, timeout_s: float) -> bool:
        """Waits for the thread to end, and says whether it has."""
        self._thread.join(max(timeout_s, 0))
        return not self._thread.is_alive()

    def _wait_for_work(self, timeout_s: float | None = None) -> bool:
        """Sleeps until woken or the time is up. Returns False once the worker should end."""
        if not self._stopping.is_set():
            self._wake_event.wait(timeout_s)
            self._wake_event.clear()
        return not self._stopping.is_set()

    @abstractmethod
    def _run(self) -> None: ...
