"""Shares the processor's cores out among the networks, without importing torch."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, TypeVar

import psutil

Outcome = TypeVar("Outcome")


def _count_cores() -> int:
    """Returns the physical cores that this process may use, or fewer if OpenMP is told so."""
    cores = psutil.cpu_count(logical=False) or os.cpu_count() or 1
    if not psutil.MACOS:  # which cannot confine a process to some cores
        cores = min(cores, len(psutil.Process().cpu_affinity()))
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) else cores


CORES = _count_cores()
_usable_cores = ContextVar("usable_cores", default=CORES)


def leave_cores(spare: int) -> None:
    """Makes the networks that the calling thread starts from now on leave this many cores free.

    A network's threads wait for each other after every layer, so one that must share its core with
    video slows them all many times over.
    """
    _usable_cores.set(max(CORES - spare, 1))


def usable_cores() -> int:
    """Returns how many cores a network that the calling thread starts may use."""
    return _usable_cores.get()


def map_in_threads(
    work: Callable[..., Outcome], *arguments: Iterable[Any], most: int
) -> list[Outcome]:
    """Like `map`, on up to `most` threads. With one, it stays in the calling thread."""
    columns = [list(each) for each in arguments]
    if (count := min(most, len(columns[0]))) <= 1:
        return list(map(work, *columns))
    with ThreadPoolExecutor(count, "skytally-network") as threads:
        return list(threads.map(work, *columns))
