"""Provides the base class of a long-lived thread that can be woken and stopped."""

import os
import sys
import threading
from abc import ABC, abstractmethod

_BACKGROUND_NICENESS = 10  # about a tenth of the share of another busy thread


class Worker(ABC):
    def __init__(self, name: str, *, in_background: bool = False) -> None:
        """A background worker, and any thread that it starts, gives way to the video."""
        self._in_background = in_background
        self._wake_event = threading.Event()
        self._stopping = threading.Event()
        # A daemon, because a network read or an import cannot be interrupted.
        self._thread = threading.Thread(target=self._begin, name=f"skytally-{name}", daemon=True)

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

    def _begin(self) -> None:
        if self._in_background and sys.platform == "linux":  # elsewhere it is the whole process's
            os.nice(_BACKGROUND_NICENESS)
        self._run()

    def _wait_for_work(self, timeout_s: float | None = None) -> bool:
        """Sleeps until woken or the time is up. Returns False once the worker should end."""
        if not self._stopping.is_set():
            self._wake_event.wait(timeout_s)
            self._wake_event.clear()
        return not self._stopping.is_set()

    @abstractmethod
    def _run(self) -> None: ...
