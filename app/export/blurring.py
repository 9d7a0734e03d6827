"""Hides the people that the model found, even faintly, and whatever the verdicts say."""

import cv2
import numpy as np

from app.flight.examination import ExaminedFrame
from app.flight.review import Review
from app.flight.spans import Span, clock_text, overlap_s
from app.tracking.planes import move_boxes, sides
from detector.errors import UserError
from detector.images import Picture
from detector.labels.synonyms import usual_name

_BRIDGED_S = 0.3  # a person missed for a few frames stays hidden
_MARGIN = 0.2
_BLOCKS = 3  # across a person's shorter side


class PeopleBlur:
    def __init__(self, review: Review, span: Span) -> None:
        examination = review.examination
        classes = examination.method.classes if examination else ()
        if examination and "person" not in map(usual_name, classes):
            raise UserError(
                f"{examination.method.name} does not find people, so they cannot be blurred. "
                "Examine the flight with a model that does."
            )
        if examination and examination.method.live:
            raise UserError(
                "Only some of this recording's frames were examined, so people could be missed. "
                "Examine the skipped frames first."
            )
        # What a finished examination left is damaged video, which `apply` blacks out.
        for start_s, end_s in () if examination and examination.finished else review.unexamined():
            if overlap_s([(start_s, end_s)], span) > 0:
                raise UserError(
                    f"{clock_text(start_s)} to {clock_text(end_s)} has not been examined, so "
                    "people there would not be blurred. Examine it, or choose another range."
                )
        self._review = review
        # Lower still, and false boxes would cover much of the picture.
        own = examination.method.threshold if examination else 0
        self._least_score = min(own, review.box_filter.threshold) / 2
        self._is_person = np.array([usual_name(n) == "person" for n in review.sightings.classes])

    def apply(self, pixels: Picture, frame: ExaminedFrame | None) -> None:
        """In place."""
        if not (frame and self._review.examination):
            pixels[:] = 0  # nothing is known of it
            return
        nearby = self._review.examination.frames(
            frame.time_s - _BRIDGED_S, frame.time_s + _BRIDGED_S
        )
        hidden: dict[int, np.ndarray] = {}
        for other in sorted(nearby, key=lambda other: -abs(other.time_s - frame.time_s)):
            homography = self._review.ground.between(other.fix, frame.fix)
            boxes = other.boxes[self._people(other)]
            xyxy = move_boxes(np.eye(3) if homography is None else homography, boxes["xyxy"])
            hidden |= dict(zip(boxes["track"].tolist(), xyxy, strict=True))  # the nearest wins
        for box in hidden.values():
            if np.isfinite(box).all():
                _pixelate(pixels, box)

    def _people(self, frame: ExaminedFrame) -> np.ndarray:
        sightings = self._review.sightings
        rows = sightings.rows_of_tracks(frame.boxes["track"])
        records, least = sightings.records, self._least_score
        likely = self._review.counted | (records["score"] >= least)
        by_sighting = np.append(self._is_person[records["class_id"]] & likely, False)[rows]
        boxes = frame.boxes
        return (self._is_person[boxes["class_id"]] & (boxes["score"] >= least)) | by_sighting


def _pixelate(pixels: Picture, box: np.ndarray) -> None:
    grow = (_MARGIN * sides(box).min() + 2) * np.array([-1, -1, 1, 1])
    left, top, right, bottom = (box + grow).round().clip(0, max(pixels.shape)).astype(int)
    area = pixels[top:bottom, left:right]
    if area.size:
        size = np.array(area.shape[1::-1])
        blocks = np.maximum(size * _BLOCKS // max(sides(box + grow).min(), 1), 1).astype(int)
        coarse = cv2.resize(area, blocks.tolist(), interpolation=cv2.INTER_AREA)
        area[:] = cv2.resize(coarse, size.tolist(), interpolation=cv2.INTER_LINEAR)
