"""Hides the people that the model found, even faintly and whatever the verdicts say, and those
that the operator drew or confirmed."""

from collections.abc import Iterator

import cv2
import numpy as np

from app.flight.review.review import Review
from app.flight.store.examination import Examination, ExaminedFrame
from app.flight.store.spans import Span, clock_text, overlap_s
from app.registration.homography import move_boxes, sides
from app.system.threads.progress import OnProgress
from app.video.files import SAME_TIME_S
from detector.errors import UserError
from detector.images import Picture
from detector.labels.synonyms import usual_name

_BRIDGED_S = 0.3  # a person missed for a few frames stays hidden
_MARGIN = 0.2
_BLOCKS = 3  # across a person's shorter side


class PeopleBlur:
    """Pixelates the people in a flight's frames. Refuses a span in which some could be missed."""

    def __init__(self, review: Review, span: Span, progress: OnProgress) -> None:
        examination = review.examination
        classes = examination.method.classes if examination else ()
        if examination and not any(map(_is_person, classes)):
            raise UserError(
                f"{examination.method.name} does not find people, so they cannot be blurred. "
                "Examine the flight with a model that does."
            )
        if examination and examination.skips_frames:
            raise UserError(
                "Only some of this recording's frames were examined, so people could be missed. "
                "Examine the skipped frames first."
            )
        # In a finished examination only damaged video is unexamined, and `apply` blacks that out.
        for start_s, end_s in () if examination and examination.finished else review.unexamined():
            if overlap_s([(start_s, end_s)], span) > 0:
                raise UserError(
                    f"{clock_text(start_s)} to {clock_text(end_s)} has not been examined, so "
                    "people there would not be blurred. Examine it, or choose another range."
                )
        review.propagate_drawn(progress)
        self._review = review
        self._earlier_tracks = review.earlier_tracks(_is_person)
        # Lower still, and false boxes would cover much of the picture.
        own = examination.method.threshold if examination else 0
        self._least_score = min(own, review.box_filter.threshold) / 2
        sightings = review.sightings
        self._is_person = np.array(list(map(_is_person, sightings.classes)), bool)
        # A verdict can make a person of what was drawn, or first confirmed, as something else.
        tracks, judged_as = sightings.tracks, sightings.records["class_id"][sightings.track_rows]
        people = tracks[self._is_person[tracks["class_id"]] | self._is_person[judged_as]]
        self._without_track = people[people["id"] < 0]
        self._drawn = [
            box
            for box in review.drawn
            if _is_person(box.anchor.class_name) or box.track in people["id"]
        ]

    def apply(self, pixels: Picture, frame: ExaminedFrame | None) -> None:
        """Blurs the people in place, or blacks out a frame that was not examined."""
        if not (frame and self._review.examination):
            pixels[:] = 0  # nothing is known of it
            return
        hidden: dict[int, np.ndarray] = {}
        for other in _farthest_first(self._review.examination, frame.time_s):
            homography = self._review.keyframe_graph.between(other.frame_pose, frame.frame_pose)
            boxes = other.boxes[self._people(other)]
            xyxy = move_boxes(np.eye(3) if homography is None else homography, boxes["xyxy"])
            hidden |= dict(zip(boxes["track"].tolist(), xyxy, strict=True))  # the nearest wins
        for box in (*hidden.values(), *self._operators_people(frame)):
            if np.isfinite(box).all():
                _pixelate(pixels, box)

    def _operators_people(self, frame: ExaminedFrame) -> Iterator[np.ndarray]:
        """Yields the boxes in this frame of people whom the model on show may have missed."""
        for drawn in self._drawn:
            if xyxy := drawn.box_at(frame.time_s, _BRIDGED_S if drawn.propagated else SAME_TIME_S):
                yield np.array(xyxy)
        for examination, tracks in self._earlier_tracks:
            nearest: dict[int, np.ndarray] = {}
            for other in _farthest_first(examination, frame.time_s):
                boxes = other.boxes[np.isin(other.boxes["track"], tracks)]
                nearest |= dict(zip(boxes["track"].tolist(), boxes["xyxy"], strict=True))
            yield from nearest.values()
        kept = self._without_track
        yield from kept["best_xyxy"][np.abs(kept["best_s"] - frame.time_s) <= _BRIDGED_S]

    def _people(self, frame: ExaminedFrame) -> np.ndarray:
        sightings = self._review.sightings
        rows = sightings.rows_of_tracks(frame.boxes["track"])
        records, least = sightings.records, self._least_score
        likely = self._review.counted | (records["score"] >= least)
        by_sighting = np.append(self._is_person[records["class_id"]] & likely, False)[rows]
        boxes = frame.boxes
        return (self._is_person[boxes["class_id"]] & (boxes["score"] >= least)) | by_sighting


def _farthest_first(examination: Examination, time_s: float) -> list[ExaminedFrame]:
    nearby = examination.frames(time_s - _BRIDGED_S, time_s + _BRIDGED_S)
    return sorted(nearby, key=lambda frame: -abs(frame.time_s - time_s))


def _is_person(class_name: str) -> bool:
    return usual_name(class_name) == "person"


def _pixelate(pixels: Picture, box: np.ndarray) -> None:
    grow = (_MARGIN * sides(box).min() + 2) * np.array([-1, -1, 1, 1])
    left, top, right, bottom = (box + grow).round().clip(0, max(pixels.shape)).astype(int)
    area = pixels[top:bottom, left:right]
    if area.size:
        size = np.array(area.shape[1::-1])
        blocks = np.maximum(size * _BLOCKS // max(sides(box + grow).min(), 1), 1).astype(int)
        coarse = cv2.resize(area, blocks.tolist(), interpolation=cv2.INTER_AREA)
        area[:] = cv2.resize(coarse, size.tolist(), interpolation=cv2.INTER_LINEAR)
