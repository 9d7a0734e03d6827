"""The values that the live threads hand to each other. Nobody changes a frame's pixels."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from app.counting.lines_and_zones import LineOrZone
from app.flight.store.examination import Method
from app.live.finds import Find
from app.registration.keyframe_graph import FramePose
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
    """The time since the frame arrived, or since the model was loaded if that came later."""
    scale: float = 1.0
    """The factor by which the frame was resized for detection."""
    is_shrunk_to_keep_up: bool = False

    @property
    def classes(self) -> tuple[str, ...]:
        return self.method.classes if self.method else ()


class FlowHints(NamedTuple):
    """Where optical flow has carried the centres of an earlier frame's boxes, or NaN if lost."""

    from_number: int | None
    centres: np.ndarray | None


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
    marks: Mapping[Find, np.ndarray] = field(default_factory=dict)
    """The box of each recent find."""
    frame_pose: FramePose | None = None
    """Where the frame lies among the running count's keyframes, if that is known."""
