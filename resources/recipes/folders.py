"""Makes the folders of sources and scenes that recipes keep beside their models."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar

import cv2
from stages import Arguments

from detector.cores import usable_cores

_Result = TypeVar("_Result")


def made_once(args: Arguments, name: str, write: Callable[[Path], object]) -> Path:
    """Returns the folder of that name beside OUT. If it is missing, `write` first fills it, under
    another name until it is whole."""
    folder = args.out.with_name(name)
    if not folder.exists():
        unfinished = folder.with_suffix(".partial")
        unfinished.mkdir(parents=True, exist_ok=True)
        write(unfinished)
        unfinished.rename(folder)
    return folder


def on_every_core(write: Callable[[range], _Result], count: int) -> list[_Result]:
    """Shares the numbers below `count` out among one process for each core."""
    workers = usable_cores()
    one_thread = partial(cv2.setNumThreads, 1)
    # A forked process can hang in the threads that OpenCV has already started.
    with ProcessPoolExecutor(workers, get_context("spawn"), one_thread) as pool:
        return list(pool.map(write, [range(first, count, workers) for first in range(workers)]))
