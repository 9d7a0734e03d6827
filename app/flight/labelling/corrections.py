"""Combines the labels that a person drew, those propagated from them, and the model's boxes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec.structs import replace

from app.flight.labelling.label_propagation import propagated_at
from app.flight.review.review import Review
from app.flight.store.labels import Box, FrameLabels, Label, LabelLog, as_box, is_among, labels_at
from app.tracking.observations import CARRIED
from app.video.files import SAME_TIME_S

Origin = Literal["yours", "followed", "confirmed", "model"]


@dataclass(frozen=True)
class EditorBox:
    """A box that the editor shows on a frame, with where it came from."""

    label: Label
    origin: Origin
    sure: bool = True
    """This is true if the box is reliable enough to train on."""


class Corrections:
    """Reads and edits one flight's labels, from one thread. Every change is saved at once."""

    def __init__(self, review: Review) -> None:
        self.review = review
        self.propagation = review.propagation
        self._log = LabelLog(review.flight.database)
        self.reload()

    def reload(self) -> None:
        self.frames = self._log.frames()
        self.followed = self.propagation.propagated_labels(list(self.frames.values()))
        self.review.reload_drawn()

    @property
    def classes(self) -> tuple[str, ...]:
        frames = self.frames.values()
        names = [name for frame in frames for name in frame.complete_for]
        names += [label.class_name for frame in frames for label in frame.labels]
        return tuple(dict.fromkeys([*self.review.sightings.object_classes, *names]))

    def frame(self, time_s: float) -> FrameLabels:
        return labels_at(self.frames, time_s)

    def shown(self, time_s: float) -> list[EditorBox]:
        """Returns one box for each object in a frame, from the most trusted source that has one."""
        frame = self.frame(time_s)
        shown = [EditorBox(label, "yours") for label in frame.labels]
        if frame.complete_for:
            return shown
        followed = [
            EditorBox(box, "followed", sure) for box, sure in propagated_at(self.followed, time_s)
        ]
        for offered in (followed, self._sighting_boxes(time_s)):
            taken = [*(each.label.xyxy for each in shown), *frame.wrong, *frame.replaced]
            shown += [each for each in offered if not is_among(each.label.xyxy, taken)]
        return shown

    def dismissed(self, time_s: float) -> list[Box]:
        """Returns the boxes that a person said hold no object, in the editor or in the review."""
        sightings, frame = self.review.sightings, self.review.frame_near(time_s)
        boxes = self._judged_at(time_s, "dismissed")
        if frame:
            detected = frame.boxes[frame.boxes["score"] != CARRIED]  # the others are only estimates
            rows = sightings.rows_of_tracks(detected["track"]).tolist()
            boxes += [
                Label(as_box(xyxy), "")
                for row, xyxy in zip(rows, detected["xyxy"], strict=True)
                if sightings.decision(row).standing == "dismissed"
            ]
        return list(dict.fromkeys([*self.frame(time_s).wrong, *(each.xyxy for each in boxes)]))

    def draw(self, time_s: float, label: Label, instead_of: EditorBox | None = None) -> None:
        with self._changing(time_s) as frame:
            kept = _without(frame, instead_of) if instead_of else frame
            self._log.add(replace(kept, labels=(*kept.labels, label)))

    def delete(self, time_s: float, box: EditorBox) -> None:
        with self._changing(time_s) as frame:
            if box.origin in ("model", "confirmed"):
                self._log.add(replace(frame, wrong=(*frame.wrong, box.label.xyxy)))
            else:
                self._log.add(_without(frame, box))

    def mark_complete(self, time_s: float, classes: tuple[str, ...]) -> None:
        """Accepts the shown boxes as all there are of `classes`. With none, removes that mark."""
        with self._changing(time_s) as frame:
            labels = tuple(each.label for each in self.shown(time_s))
            self._log.add(replace(frame, labels=labels, complete_for=classes))

    def undo(self, *, redo: bool = False) -> float | None:
        """Undoes or redoes one change, and returns the time of the frame that changed, if any."""
        frame = self._log.redo() if redo else self._log.undo()
        self.reload()
        return frame.time_s if frame else None

    @contextmanager
    def _changing(self, time_s: float) -> Iterator[FrameLabels]:
        """Yields a frame's labels, reread in a transaction, as another window may add to them."""
        with self.review.flight.database.transaction():
            self.frames = self._log.frames()
            yield self.frame(time_s)
        self.reload()

    def _sighting_boxes(self, time_s: float) -> list[EditorBox]:
        """Returns the sightings' boxes, including hidden classes, which are still in the frame."""
        review, sightings = self.review, self.review.sightings
        shown = [EditorBox(label, "confirmed") for label in self._judged_at(time_s, "confirmed")]
        if frame := review.frame_near(time_s):
            judged = [each.label.xyxy for each in shown]
            boxes = frame.boxes[np.argsort(frame.boxes["score"], kind="stable")]
            rows = sightings.rows_of_tracks(boxes["track"]).tolist()
            for row, best in dict(zip(rows, boxes, strict=True)).items():
                if row < 0 or is_among(box := as_box(best["xyxy"]), judged):
                    continue
                standing = sightings.decision(row).standing
                sure = sightings.records["score"][row] >= review.box_filter.threshold
                label = Label(box, sightings.class_name(row), drawn=False)
                if standing == "confirmed":
                    # A carried or interpolated box is only an estimate, and has no score.
                    shown.append(EditorBox(label, "confirmed", sure=bool(best["score"] != CARRIED)))
                elif standing == "unreviewed" and sure:
                    shown.append(EditorBox(label, "model", sure=False))
        return shown

    def _judged_at(self, time_s: float, standing: str) -> list[Label]:
        """Returns judged sightings' clearest views at that time, even if this model misses them."""
        sightings = self.review.sightings
        rows = [
            row
            for row, each in sightings.decisions.items()
            if each.standing == standing and not sightings.drawn_box_behind(row)
        ]
        near = [
            row for row in rows if abs(sightings.records["best_s"][row] - time_s) <= SAME_TIME_S
        ]
        views = map(sightings.clearest_view, near)
        return [Label(as_box(view.xyxy), view.class_name, drawn=False) for view in views]


def _without(frame: FrameLabels, box: EditorBox) -> FrameLabels:
    if box.origin != "yours":
        return replace(frame, replaced=(*frame.replaced, box.label.xyxy))
    return replace(frame, labels=tuple(label for label in frame.labels if label != box.label))
