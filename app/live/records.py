"""What travels through the live pipeline. Nobody changes a frame's pixels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.counting.lines_and_zones import LineOrZone
from app.flight.store.examination import Method
from detector.boxes import Detections
from detector.images import Picture


@dataclass(frozen=True)
class Frame:
    feed_id: int
    number: int
    time_s: float
    """Presentation time from the start of the feed."""
    arrived_s: float
    """`time.monotonic()` when it reached this computer or, in a file, fell due."""
    pixels: Picture
    damaged: bool = False


@dataclass(frozen=True)
class Result:
    frame: Frame
    detections: Detections
    method: Method | None
    """None if there was no working model, which is not the same as finding nothing."""
    delay_s: float
    """From the frame's arrival, or from the model's if that came later."""
    scale: float = 1.0
    """Below 1 if the frame was shrunk, to keep up."""

    @property
    def classes(self) -> tuple[str, ...]:
        return self.method.classes if self.method else ()


@dataclass(frozen=True)
class Followed:
    result: Result
    earlier: int | None
    """The number of the frame that was examined before."""
    centres: np.ndarray | None
    """Where that frame's boxes had been carried to by this one, or NaN."""


class Ancestors(NamedTuple):
    """Which of an earlier result's boxes each of some boxes continues, or -1."""

    found: Detections
    indices: np.ndarray


@dataclass(frozen=True)
class View:
    """A frame to show, with the latest boxes moved onto it."""

    frame: Frame
    detections: Detections
    classes: tuple[str, ...]
    """Empty while nothing is known of the frame, as before the first result or after a cut."""
    zones: tuple[LineOrZone, ...] = ()
    lineage: tuple[Ancestors, ...] = ()
