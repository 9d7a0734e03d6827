"""Keeps a process that handles large pictures from holding on to memory that it has freed."""

import ctypes
import functools
import platform

from app.system.threads.worker import Worker

# These are glibc's numbers for the options of `mallopt`.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGE_BYTES = 8_000_000  # a 1080p frame is smaller, and is quicker to take from the heap
_TRIM_EVERY_S = 10.0  # each time takes about 4 ms


def release_large_blocks() -> None:
    """Makes glibc give each large block back to the system, which saves a quarter of the memory
    at 4K. It would otherwise keep a heap of them for each thread. Training would be slowed."""
    if glibc := _glibc():
        glibc.mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
        glibc.mallopt(_M_TRIM_THRESHOLD, 4 * _LARGE_BYTES)
        glibc.mallopt(_M_ARENA_MAX, 2)


class HeapTrimmer(Worker):
    """Has glibc give back the free pages in the middle of its heaps. Frames pile up for a moment
    whenever the computer is busy, and memory would otherwise stay at the worst such moment's."""

    def __init__(self) -> None:
        super().__init__("trimmer")

    def _run(self) -> None:
        while (glibc := _glibc()) and self._wait_for_work(_TRIM_EVERY_S):
            glibc.malloc_trim(ctypes.c_size_t(0))


@functools.cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
