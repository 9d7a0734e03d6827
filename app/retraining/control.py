"""Lets the window pause or stop a training process, with one word a line on standard input."""

import os
import sys
import threading
import time

import psutil

STOP, PAUSE, GO_ON = "stop", "pause", "go on"


class ControlInput:
    """The training process's end of that channel. It listens only if the window owns the run."""

    def __init__(self, owned: bool = False) -> None:
        self.paused_s = 0.0
        self._stopped = False
        self._unpaused = threading.Event()
        self._unpaused.set()
        if owned:
            self._listen()

    def _listen(self) -> None:
        """Starts reading, and lowers this process's priority. It exits when the window closes the
        pipe."""
        psutil.Process().nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))
        # Windows hangs when a library that is being loaded touches an input that is being read.
        pipe = os.dup(sys.stdin.fileno())
        os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
        threading.Thread(target=self._read, args=[pipe], name="control", daemon=True).start()

    def wait_while_paused(self) -> None:
        started_s = time.monotonic()
        self._unpaused.wait()
        self.paused_s += time.monotonic() - started_s

    def goes_on(self) -> bool:
        """Waits while the run is paused, and then returns whether it should keep learning."""
        self.wait_while_paused()
        return not self._stopped

    def _read(self, pipe: int) -> None:
        for line in os.fdopen(pipe, "rb", buffering=0):
            word = line.decode().strip()
            self._stopped |= word == STOP
            (self._unpaused.clear if word == PAUSE else self._unpaused.set)()
        os._exit(1)  # every file of a run is written whole or not at all
