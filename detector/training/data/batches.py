"""Packs crops into two tensors whose shapes seldom change, and has them ready in time."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from detector.devices import Device
from detector.training.data.crops import Crop
from detector.training.data.sampler import CropSampler

_PADDING = -1
_MOST_THREADS = 6  # beyond this they queue for Python's lock


class Boxes(NamedTuple):
    """The boxes of a whole batch, in one list."""

    pictures: Tensor
    """The index of each box's picture, which is negative in the rows that are only padding."""
    class_ids: Tensor
    xyxy: Tensor

    @classmethod
    def of(cls, rows: Tensor) -> "Boxes":
        return cls(rows[:, 0].long(), rows[:, 1].long(), rows[:, 2:])


class Batch(NamedTuple):
    """The crops of one training step, as tensors."""

    pixels: Tensor
    """B x side x side x 3 bytes."""
    rows: Tensor
    """2 x M x 6: the labels, then the ignored regions, as `Boxes.of` reads them."""

    @classmethod
    def of(cls, crops: Sequence[Crop], *, pinned: bool = False) -> "Batch":
        pixels = torch.empty(
            len(crops), *crops[0].pixels.shape, dtype=torch.uint8, pin_memory=pinned
        )
        np.stack([crop.pixels for crop in crops], out=pixels.numpy())
        kinds = [crop.labels for crop in crops], [crop.ignored for crop in crops]
        most_boxes = max(sum(map(len, kind)) for kind in kinds)
        length = 2 ** most_boxes.bit_length()  # the next power of two, so that shapes repeat
        rows = np.full((2, length, 6), _PADDING, np.float32)
        for table, kind in zip(rows, kinds, strict=True):
            used = table[: sum(map(len, kind))]
            used[:, 0] = np.repeat(np.arange(len(crops)), [len(each) for each in kind])
            used[:, 1] = np.concatenate([each.class_ids for each in kind])
            used[:, 2:] = np.concatenate([each.xyxy for each in kind])
        return cls(pixels, torch.from_numpy(rows))


class Loader:
    """Prepares batches, in threads and ahead of time for a GPU. A CPU has no core to spare for
    that.
    """

    def __init__(self, sampler: CropSampler, device: Device) -> None:
        self._sampler = sampler
        self._pinned = device.type == "cuda"
        threads = 1 if device.type == "cpu" else min(os.cpu_count() or 1, _MOST_THREADS)
        self._ahead = 0 if device.type == "cpu" else threads + 1
        self._pool = ThreadPoolExecutor(threads, "skytally-crops")
        self._coming: deque[Future[Batch]] = deque()

    def next_batch(self, order: Callable[[int], tuple[int, float]]) -> Batch:
        """Returns the next batch. `order(n)` gives the batch number and the progress n steps on."""
        while len(self._coming) <= self._ahead:
            self._coming.append(self._pool.submit(self._cut, *order(len(self._coming))))
        return self._coming.popleft().result()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _cut(self, batch_number: int, progress: float) -> Batch:
        return Batch.of(self._sampler.crops(batch_number, progress), pinned=self._pinned)
