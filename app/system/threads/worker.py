"""A thread with an owner and a stop path."""

import threading
from abc import ABC, abstractmethod


class Worker(ABC):
    def __init__(self, name: str) -> None:
        self._doorbell = threading.Event()
        self._stopping = threading.Event()
        # A daemon, because a network read or an import cannot be interrupted.
        self._thread = threading.Thread(target=self._run, name=f"skytally-{name}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Returns at once; `join` waits."""
        self._stopping.set()
        self._doorbell.set()

    def join(self, timeout_s: float) -> bool:
        """Whether the thread has ended."""
        self._thread.join(max(timeout_s, 0))
        return not self._thread.is_alive()

    def _wait_for_work(self, timeout_s: float | None = None) -> bool:
        """False once the worker should end."""
        if not self._stopping.is_set():
            self._doorbell.wait(timeout_s)
            self._doorbell.clear()
        return not self._stopping.is_set()

    @abstractmethod
    def _run(self) -> None: ...
