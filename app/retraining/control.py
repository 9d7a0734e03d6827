"""What the window tells a training process that it started, a word a line on standard input."""

import os
import sys
import threading
import time

import psutil

STOP, PAUSE, GO_ON = "stop", "pause", "go on"


class ControlInput:
    """Until `listen` is called there are none."""

    def __init__(self) -> None:
        self.paused_s = 0.0
        self._stopped = False
        self._free = threading.Event()
        self._free.set()

    def listen(self) -> None:
        """From now on this process gives way to others, and ends when its owner does."""
        psutil.Process().nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))
        # Windows hangs when a library that is being loaded touches an input that is being read.
        pipe = os.dup(sys.stdin.fileno())
        os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
        threading.Thread(target=self._read, args=[pipe], name="orders", daemon=True).start()

    def wait_while_paused(self) -> None:
        started_s = time.monotonic()
        self._free.wait()
        self.paused_s += time.monotonic() - started_s

    def goes_on(self) -> bool:
        self.wait_while_paused()
        return not self._stopped

    def _read(self, pipe: int) -> None:
        for line in os.fdopen(pipe, "rb", buffering=0):
            order = line.decode().strip()
            self._stopped |= order == STOP
            (self._free.clear if order == PAUSE else self._free.set)()
        os._exit(1)  # every file of a run is written whole or not at all
