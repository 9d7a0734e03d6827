"""Stores the boxes that the operator drew or accepted, by time, so they outlive examinations."""

from collections.abc import Sequence

import msgspec
import numpy as np

from app.flight.store.database import Database
from app.flight.store.undo_log import UndoLog
from app.video.files import SAME_TIME_S
from detector.boxes import Floats, ious

Box = tuple[float, float, float, float]

SAME_OBJECT_IOU = 0.45


class Label(msgspec.Struct, frozen=True):
    xyxy: Box
    class_name: str
    drawn: bool = True
    """Whether the operator drew it, rather than accepting a machine's box."""


class FrameLabels(msgspec.Struct, frozen=True):
    """All that the operator has said of one frame. Each change stores the whole of it again."""

    time_s: float
    labels: tuple[Label, ...] = ()
    wrong: tuple[Box, ...] = ()
    """The model's boxes that hold no object."""
    replaced: tuple[Box, ...] = ()
    """Other machine-made boxes that are no longer wanted. Label propagation stops at these."""
    complete_for: tuple[str, ...] = ()
    """The classes of which every object has a box."""


class LabelLog(UndoLog[FrameLabels]):
    def __init__(self, database: Database) -> None:
        super().__init__(database, "labels", FrameLabels)

    def frames(self) -> dict[float, FrameLabels]:
        """Returns each labelled frame's latest state, in order of time."""
        latest = {each.time_s: each for each in self.read().values()}
        return {t: each for t, each in sorted(latest.items()) if each != FrameLabels(t)}


def labels_at(frames: dict[float, FrameLabels], time_s: float) -> FrameLabels:
    near = (each for each in frames.values() if abs(each.time_s - time_s) <= SAME_TIME_S)
    return next(near, FrameLabels(time_s))


def as_box(xyxy: Sequence[float] | np.ndarray) -> Box:
    left, top, right, bottom = (round(float(value), 1) for value in xyxy)
    return left, top, right, bottom


def as_array(boxes: Sequence[Box]) -> Floats:
    return np.array(boxes, np.float32).reshape(-1, 4)


def is_among(box: Box, others: Sequence[Box]) -> bool:
    """Returns whether one of the others overlaps the box enough to be the same object."""
    return bool((ious(as_array([box]), as_array(others)) >= SAME_OBJECT_IOU).any())
