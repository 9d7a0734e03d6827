"""Lets decoding, detection and whatever follows them run at the same time."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def overlapped(
    items: Iterator[Item], work: Callable[[Item], Outcome], lanes: int
) -> Generator[tuple[Item, Outcome]]:
    """Each item with its outcome, in order. One thread reads a few items ahead, and `lanes` work on
    them. An error is raised in its item's turn. Closing this waits for the threads."""
    reader = ThreadPoolExecutor(1, "skytally-reader")
    workers = ThreadPoolExecutor(lanes, "skytally-finder")

    def finish(reading: Future[Item | None]) -> tuple[Item, Outcome] | None:
        item = reading.result()
        return None if item is None else (item, work(item))

    coming: deque[Future[tuple[Item, Outcome] | None]] = deque()
    try:
        while True:
            while len(coming) < lanes + 2:
                coming.append(workers.submit(finish, reader.submit(next, items, None)))
            if not (done := coming.popleft().result()):
                return
            yield done
    finally:
        for threads in (workers, reader):
            threads.shutdown(cancel_futures=True)
