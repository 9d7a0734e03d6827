"""Turns the operator's drawn boxes and added finds into tracks, so that they can be counted."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.flight.labelling.label_propagation import PropagatedLabel
from app.flight.store.edits import AddedSighting, Anchor
from app.flight.store.examination import BOX
from app.flight.store.labels import Box, FrameLabels
from app.video.files import SAME_TIME_S

FIRST_DRAWN_TRACK = 2**31
"""Drawn boxes take their track ids from here, far above any that a tracker gives."""
_FIRST_ADDED_TRACK = FIRST_DRAWN_TRACK + 2**30


@dataclass(frozen=True)
class DrawnBox:
    """A box that the operator drew or a find that they added, with a track id to stand for it."""

    track: int
    anchor: Anchor
    replaced: tuple[Box, ...]
    """The machine-made boxes of its frame that the person moved, relabelled or deleted."""
    propagated: PropagatedLabel | None
    """Its boxes in the frames around it. It is None in a still, and until it is propagated."""
    added: AddedSighting | None = None

    @property
    def edit_id(self) -> int:
        """The id of the edit that added it, or 0 for a box that was drawn."""
        return self.track - _FIRST_ADDED_TRACK if self.added else 0

    @property
    def is_only_on_map(self) -> bool:
        return bool(self.added and not self.added.xyxy)

    @cached_property
    def span(self) -> tuple[float, float]:
        """The times of the first and the last frame that show it."""
        if not self.propagated:
            return self.anchor.time_s, self.anchor.time_s
        return self.propagated.from_s + SAME_TIME_S, self.propagated.to_s - SAME_TIME_S

    def is_in_view(self, time_s: float, within_s: float = SAME_TIME_S) -> bool:
        return self.span[0] - within_s <= time_s <= self.span[1] + within_s

    def box_at(self, time_s: float, within_s: float = SAME_TIME_S) -> Box | None:
        """Returns its box then, or None if it is not in view within that many seconds."""
        if self.is_only_on_map or not self.is_in_view(time_s, within_s):
            return None
        return self.propagated.box_at(time_s) if self.propagated else self.anchor.xyxy


def drawn_boxes(
    frames: Iterable[FrameLabels], propagated: Sequence[PropagatedLabel]
) -> list[DrawnBox]:
    """Returns the drawn boxes in order of time, without machines' boxes that were only accepted."""
    by_view = {(each.drawn_s, each.drawn_xyxy): each for each in propagated}
    boxes: list[DrawnBox] = []
    for frame in frames:
        for label in frame.labels:
            if label.drawn:
                anchor = Anchor(frame.time_s, label.xyxy, label.class_name)
                track = FIRST_DRAWN_TRACK + len(boxes)
                boxes.append(DrawnBox(track, anchor, frame.replaced, by_view.get(anchor.view)))
    return boxes


def added_boxes(
    finds: Mapping[int, AddedSighting], propagated: Sequence[PropagatedLabel]
) -> list[DrawnBox]:
    """Returns a box for each added find, which are given by the ids of their edits."""
    by_view = {(each.drawn_s, each.drawn_xyxy): each for each in propagated}
    return [
        DrawnBox(_FIRST_ADDED_TRACK + edit_id, find.anchor, (), by_view.get(find.anchor.view), find)
        for edit_id, find in finds.items()
    ]


def boxes_at(drawn: Iterable[DrawnBox], time_s: float, classes: Sequence[str]) -> np.ndarray:
    """Returns a BOX record for each that is in view, the one drawn nearest in time first."""
    in_view = [(each, xyxy) for each in drawn if (xyxy := each.box_at(time_s))]
    in_view.sort(key=lambda pair: abs(pair[0].anchor.time_s - time_s))
    records = [
        (xyxy, 1, classes.index(each.anchor.class_name), (0, 0, 0), each.track)
        for each, xyxy in in_view
    ]
    return np.array(records, BOX)
