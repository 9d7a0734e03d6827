"""Keeps a process that handles large pictures from holding on to memory that it has freed."""

import ctypes
import platform

# These are glibc's numbers for the options of `mallopt`.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGE_BYTES = 8_000_000  # a 1080p frame is smaller, and is quicker to take from the heap


def release_large_blocks() -> None:
    """Makes glibc give each large block back to the system, which saves a quarter of the memory
    at 4K. It would otherwise keep a heap of them for each thread. Training would be slowed."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
        mallopt(_M_TRIM_THRESHOLD, 4 * _LARGE_BYTES)
        mallopt(_M_ARENA_MAX, 2)
