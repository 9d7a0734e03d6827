"""Keeps the computer from going to sleep during long work. Its screen may still turn off."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

POLL_S = 2.0
_IDLE_POLLS = 5  # an idle computer would go to sleep in the gap between one job and the next


@contextmanager
def staying_awake(is_working: Callable[[], bool] = lambda: True) -> Iterator[None]:
    """Prevents sleep within the block whenever `is_working`, polled from another thread, is true.

    The work never waits for the system's answer, and short work makes no request at all.
    """
    ended = threading.Event()
    threading.Thread(
        target=_prevent_sleep, args=(is_working, ended), name="skytally-awake", daemon=True
    ).start()
    try:
        yield
    finally:
        ended.set()


def _prevent_sleep(is_working: Callable[[], bool], ended: threading.Event) -> None:
    while not ended.wait(POLL_S):
        if not is_working():
            continue
        with suppress(Exception):  # a failing desktop service must not stop the work
            from wakepy import keep

            with keep.running(on_fail="pass"):
                idle_polls = 0
                while idle_polls < _IDLE_POLLS and not ended.wait(POLL_S):
                    idle_polls = 0 if is_working() else idle_polls + 1
