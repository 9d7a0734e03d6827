"""Defines the one protocol through which the predictor uses whatever runs a network."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Protocol

import cv2
import numpy as np

from detector.boxes import Detections, areas, clipped
from detector.cores import map_in_threads
from detector.devices import CPU, Device, exclusive_use
from detector.errors import Cancelled
from detector.images import Picture
from detector.inference.merging import merge_duplicates
from detector.inference.stage_timer import end_stage
from detector.inference.tiling import Tile
from detector.models.architecture import SIDE_MULTIPLE_PX
from detector.models.card import Card

PADDING_GREY = 114


@dataclass(frozen=True)
class RuntimeOptions:
    """How a runtime is asked to run. Each ignores what it cannot do."""

    device: Device = CPU
    cancelled: Callable[[], bool] = lambda: False
    """Once this returns true, the runtime gives up and raises `Cancelled`."""
    parallel_frames: bool = False
    """Whether to share the cores between several frames. More frames are then done in a second,
    but each takes longer."""


class Runtime(Protocol):
    """Runs one network on one device."""

    name: str
    """The device and precision, as shown to the operator."""
    tile_size: tuple[int, int]
    """The largest width and height that the network is given."""
    workers: int
    """How many threads may call `detect` at once."""
    gains_from_batches: bool
    """Whether several frames in one call are faster than a call for each."""

    def detect(
        self, frames: Sequence[Picture], tilings: Sequence[Sequence[Tile]], min_score: float
    ) -> list[list[Detections]]:
        """Returns the boxes in each tile of each frame, best first and without duplicates.

        A frame is first resized to the area that its tiles cover, and the boxes are in those
        pixels. Raises `FloatingPointError` if the network's results are not numbers.
        """


@dataclass(frozen=True)
class RunnableModel:
    """A model that can be run but offers no torch network, so it cannot be trained or exported."""

    card: Card
    start: Callable[[RuntimeOptions], Runtime]


class TileByTileRuntime(ABC):
    """Meets `Runtime` for a network that takes one tile at a time from the host's memory."""

    workers = 1
    gains_from_batches = False

    def __init__(
        self, name: str, tile_size: tuple[int, int], device: Device, cancelled: Callable[[], bool]
    ) -> None:
        self.name = name
        self.tile_size = tile_size
        self._device = device
        self._cancelled = cancelled

    @abstractmethod
    def propose(self, picture: Picture, min_score: float) -> Detections:
        """Returns the network's boxes for one tile, in its pixels and with their duplicates."""

    def detect(
        self, frames: Sequence[Picture], tilings: Sequence[Sequence[Tile]], min_score: float
    ) -> list[list[Detections]]:
        pictures = []
        smallest: dict[int, Picture] = {}
        for frame, tiles in zip(frames, tilings, strict=True):
            # A pyramid repeats its frame, and each level is quicker to make from the one before.
            source, (_, _, width, height) = smallest.get(id(frame), frame), tiles[-1]
            picture = _resized(source if source.shape[1] >= width else frame, width, height)
            smallest[id(frame)] = picture if width < frame.shape[1] else frame
            pictures += [picture] * len(tiles)
        # Shared out by the tile, a lone search keeps every core busy.
        detect_in_tile = partial(self._detect_in_tile, min_score=min_score)
        found = iter(map_in_threads(detect_in_tile, pictures, chain(*tilings), most=self.workers))
        return [[next(found) for _ in tiles] for tiles in tilings]

    def _detect_in_tile(self, picture: Picture, tile: Tile, min_score: float) -> Detections:
        if self._cancelled():
            raise Cancelled
        piece = picture[tile.top : tile.bottom, tile.left : tile.right]
        with exclusive_use(self._device):  # for one tile, so that live video gets its turn
            found = self.propose(piece, min_score)
        xyxy = clipped(found.xyxy + np.array(tile[:2] * 2, np.float32), tile)
        found = merge_duplicates(Detections(xyxy, found.class_ids, found.scores)[areas(xyxy) >= 1])
        end_stage("merge")
        return found


def padded_side(side_px: int) -> int:
    """Rounds a tile's side up to one that every network takes."""
    return side_px + -side_px % SIDE_MULTIPLE_PX


def padded(picture: Picture, size: tuple[int, int] | None = None) -> Picture:
    """Adds grey on the right and below, up to `size` or else the next that every network takes."""
    height, width, _ = picture.shape
    padded_width, padded_height = size or (padded_side(width), padded_side(height))
    below, right, grey = padded_height - height, padded_width - width, (PADDING_GREY,) * 3
    return np.asarray(
        cv2.copyMakeBorder(picture, 0, below, 0, right, cv2.BORDER_CONSTANT, value=grey), np.uint8
    )


def require_numbers(are_finite: object) -> None:
    """Raises the error by which a runtime says that its network overflowed, unless it did not."""
    if not are_finite:
        raise FloatingPointError("the network's results are not numbers")


def _resized(frame: Picture, width: int, height: int) -> Picture:
    if frame.shape[:2] == (height, width):
        return frame
    method = cv2.INTER_AREA if (height, width) < frame.shape[:2] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(frame, (width, height), interpolation=method), np.uint8)
