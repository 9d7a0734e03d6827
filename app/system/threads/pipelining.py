"""Lets decoding, detection and whatever follows them run at the same time."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def overlapped(
    items: Iterator[Item], work: Callable[[Item], Outcome], worker_count: int, depth: int
) -> Generator[Outcome]:
    """Yields `work(item)` for each item, in order. One thread reads the items ahead, and others
    work on them. At most `depth` are under way, with the one that was last yielded. An error is
    raised in its item's turn. Closing this waits for the threads."""
    reader = ThreadPoolExecutor(1, "skytally-reader")
    workers = ThreadPoolExecutor(worker_count, "skytally-stage")

    def finish(reading: Future[Item | None]) -> Outcome | None:
        item = reading.result()
        return None if item is None else work(item)

    coming: deque[Future[Outcome | None]] = deque()
    try:
        while True:
            while len(coming) < depth:
                coming.append(workers.submit(finish, reader.submit(next, items, None)))
            if (done := coming.popleft().result()) is None:
                return
            yield done
    finally:
        for threads in (workers, reader):
            threads.shutdown(cancel_futures=True)
