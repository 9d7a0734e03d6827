"""Chooses the boxes that are drawn on a frame: one for each sighting that is shown."""

from dataclasses import dataclass, replace

import numpy as np

from app.counting.lines_and_zones import LineOrZone
from app.flight.review.drawn import FIRST_DRAWN_TRACK, DrawnBox, boxes_at
from app.flight.review.sightings import Sightings
from app.flight.store.examination import ExaminedFrame
from app.registration.homography import holds_centre
from detector.boxes import Detections, Mask, areas


@dataclass(frozen=True)
class Overlay:
    """The boxes, lines and zones that are drawn on one frame."""

    boxes: Detections
    """They have their sightings' classes and scores, and the highest score comes first."""
    rows: np.ndarray
    """The row of each box's sighting."""
    lines_and_zones: list[LineOrZone]

    def row_under(self, point: np.ndarray) -> int:
        """Returns the row of the smallest box that holds a point, or -1 if none does."""
        xyxy = self.boxes.xyxy
        under = np.flatnonzero(holds_centre(xyxy, np.tile(point, 2)))
        return int(self.rows[under[areas(xyxy[under]).argmin()]]) if len(under) else -1


def with_drawn_boxes(
    frame: ExaminedFrame, sightings: Sightings, candidates: list[DrawnBox]
) -> ExaminedFrame:
    """Adds a box for each drawn object that is in view and has no box from the model."""
    drawn = boxes_at(candidates, frame.time_s, sightings.classes)
    if not len(drawn):
        return frame
    rows, firsts = np.unique(sightings.rows_of_tracks(drawn["track"]), return_index=True)
    missed = firsts[~np.isin(rows, sightings.rows_of_tracks(frame.boxes["track"]))]
    return replace(frame, boxes=np.concatenate([frame.boxes, drawn[missed]]))


def shown_boxes(
    frame: ExaminedFrame, sightings: Sightings, shown: Mask
) -> tuple[Detections, np.ndarray]:
    """Returns the best box of each sighting that `shown` marks, and those sightings' rows."""
    boxes = with_drawn_boxes(frame, sightings, sightings.drawn).boxes
    boxes = boxes[np.argsort(-boxes["score"], kind="stable")]
    rows_of_boxes = sightings.rows_of_tracks(boxes["track"])
    wanted = np.append(shown, False)[rows_of_boxes]  # row -1 is a box without a sighting
    rows, best = np.unique(rows_of_boxes[wanted], return_index=True)
    records = sightings.records[rows]
    scores = np.where(records["id"] >= FIRST_DRAWN_TRACK, 1, records["score"])
    found = Detections(boxes["xyxy"][wanted][best], records["class_id"], scores.astype(np.float32))
    order = np.argsort(-scores, kind="stable")
    return found[order], rows[order]
