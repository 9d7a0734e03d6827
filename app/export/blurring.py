"""Hides the people that the model finds in any frame, even faintly and whatever the verdicts say,
those that the operator drew or confirmed, and every clue, since any may be a person."""

from bisect import bisect
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from app.analysis.planning import SKIP
from app.export.people_search import (
    check_finds_people,
    find_missed_people,
    is_person,
    least_person_score,
)
from app.flight.review.interpolation import InterpolatedFrames
from app.flight.review.review import Review
from app.flight.store.examination import Examination, ExaminedFrame
from app.flight.store.spans import Span, clock_text, overlap_s
from app.registration.homography import move_boxes, sides
from app.registration.keyframe_graph import FramePose
from app.system.threads.progress import OnProgress
from app.video.files import SAME_TIME_S
from detector.boxes import ious
from detector.errors import UserError
from detector.images import Picture

_BRIDGED_S = 0.3  # a person missed for a few frames stays hidden
_SAME_PERSON_IOU = 0.5
_MARGIN = 0.2
_OUTWARDS = np.array([-1, -1, 1, 1])
_BLOCKS = 3  # across a person's shorter side


class PeopleBlur:
    """Pixelates the people in a flight's frames."""

    def __init__(self, review: Review, spans: Sequence[Span], progress: OnProgress) -> None:
        """Gets ready for the frames of those spans, which can be as slow as examining each one.
        It refuses footage that has not been examined at all."""
        examination = review.examination
        if examination and not examination.method.live:
            check_finds_people(examination.method)
        # In a finished examination only damaged video is unexamined, and `apply` blacks that out.
        for start_s, end_s in () if examination and examination.finished else review.unexamined():
            if overlap_s(spans, (start_s, end_s)) > 0:
                raise UserError(
                    f"{clock_text(start_s)} to {clock_text(end_s)} has not been examined, so "
                    "people there would not be blurred. Examine it, or choose another range."
                )
        review.propagate_drawn(lambda share: progress(0))
        self._review = review
        self._earlier_tracks = [
            (InterpolatedFrames(earlier), earlier, tracks)
            for earlier, tracks in review.earlier_tracks(is_person)
        ]
        threshold = review.box_filter.threshold
        self._least_score = least_person_score(examination.method, threshold) if examination else 0
        sightings = review.sightings
        self._is_person = np.array(list(map(is_person, sightings.classes)), bool)
        # A verdict can make a person of what was drawn, or first confirmed, as something else.
        tracks, judged_as = sightings.tracks, sightings.records["class_id"][sightings.track_rows]
        people = tracks[self._is_person[tracks["class_id"]] | self._is_person[judged_as]]
        self._without_track = people[people["id"] < 0]
        self._drawn = [
            box
            for box in review.drawn
            if is_person(box.anchor.class_name) or box.track in people["id"]
        ]
        found = find_missed_people(review, spans, _BRIDGED_S, progress)
        self._found = [(time_s, self._pose_at(time_s), xyxy) for time_s, xyxy in found.items()]

    def apply(self, pixels: Picture, time_s: float) -> None:
        """Blurs the people in place, or blacks out a frame that nobody has searched for them."""
        frame = self._review.frame_near(time_s)
        found = self._found_around(time_s)
        was_searched = frame and frame.scale != SKIP
        if not (was_searched or (found and abs(found[0][0] - time_s) <= SAME_TIME_S)):
            pixels[:] = 0
            return
        pose = frame.frame_pose if frame else FramePose()
        people = *self._tracked_people(frame), *self._operators_people(time_s), *self._clues(frame)
        boxes = np.reshape(people, (-1, 4))
        for index, (_, found_in, xyxy) in enumerate(found):
            moved = self._moved(xyxy, found_in, pose)
            if index:  # the frame's own are all hidden, and its neighbours add whom it missed
                moved = moved[~(ious(moved, boxes) >= _SAME_PERSON_IOU).any(axis=1)]
            boxes = np.concatenate([boxes, moved])
        for box in boxes[np.isfinite(boxes).all(axis=1)]:
            _pixelate(pixels, box)

    def _pose_at(self, time_s: float) -> FramePose:
        frame = self._review.frame_near(time_s)
        return frame.frame_pose if frame else FramePose()

    def _found_around(self, time_s: float) -> list[tuple[float, FramePose, np.ndarray]]:
        """Returns what this export's own search found in the frames nearby, nearest first."""
        start, stop = (
            bisect(self._found, edge_s, key=lambda each: each[0])
            for edge_s in (time_s - _BRIDGED_S - SAME_TIME_S, time_s + _BRIDGED_S + SAME_TIME_S)
        )
        return sorted(self._found[start:stop], key=lambda each: abs(each[0] - time_s))

    def _moved(self, xyxy: np.ndarray, source: FramePose, target: FramePose) -> np.ndarray:
        homography = self._review.keyframe_graph.between(source, target)
        return xyxy if homography is None else move_boxes(homography, xyxy)

    def _tracked_people(self, frame: ExaminedFrame | None) -> list[np.ndarray]:
        """Returns a box in this frame for each track of a person in it or in the frames nearby."""
        if not (frame and self._review.examination):
            return []
        hidden: dict[int, np.ndarray] = {}
        for other in _farthest_first(self._review.examination, frame.time_s, frame):
            boxes = other.boxes[self._people(other)]
            xyxy = self._moved(boxes["xyxy"], other.frame_pose, frame.frame_pose)
            hidden |= dict(zip(boxes["track"].tolist(), xyxy, strict=True))  # the nearest wins
        return list(hidden.values())

    def _operators_people(self, time_s: float) -> Iterator[np.ndarray]:
        """Yields the boxes at that time of people whom the model on show may have missed."""
        for drawn in self._drawn:
            if xyxy := drawn.box_at(time_s, _BRIDGED_S if drawn.propagated else SAME_TIME_S):
                yield np.array(xyxy)
        for frames, examination, tracks in self._earlier_tracks:
            nearest: dict[int, np.ndarray] = {}
            for other in _farthest_first(examination, time_s, frames.near(time_s)):
                boxes = other.boxes[np.isin(other.boxes["track"], tracks)]
                nearest |= dict(zip(boxes["track"].tolist(), boxes["xyxy"], strict=True))
            yield from nearest.values()
        kept = self._without_track
        yield from kept["best_xyxy"][np.abs(kept["best_s"] - time_s) <= _BRIDGED_S]

    def _clues(self, frame: ExaminedFrame | None) -> Iterator[np.ndarray]:
        """Yields a wide box around each clue, which may be only its wearer's jacket."""
        for _, xyxy in self._review.sightings.clues.boxes_in(frame, self._review) if frame else ():
            yield xyxy + sides(xyxy).max() * _OUTWARDS

    def _people(self, frame: ExaminedFrame) -> np.ndarray:
        sightings = self._review.sightings
        rows = sightings.rows_of_tracks(frame.boxes["track"])
        records, least = sightings.records, self._least_score
        likely = self._review.counted | (records["score"] >= least)
        by_sighting = np.append(self._is_person[records["class_id"]] & likely, False)[rows]
        boxes = frame.boxes
        return (self._is_person[boxes["class_id"]] & (boxes["score"] >= least)) | by_sighting


def _farthest_first(
    examination: Examination, time_s: float, own: ExaminedFrame | None
) -> list[ExaminedFrame]:
    """Returns the examined frames around a time, and last its own, which may be interpolated."""
    nearby = [*examination.frames(time_s - _BRIDGED_S, time_s + _BRIDGED_S), *filter(None, [own])]
    return sorted(nearby, key=lambda frame: -abs(frame.time_s - time_s))


def _pixelate(pixels: Picture, box: np.ndarray) -> None:
    grow = (_MARGIN * sides(box).min() + 2) * _OUTWARDS
    left, top, right, bottom = (box + grow).round().clip(0, max(pixels.shape)).astype(int)
    area = pixels[top:bottom, left:right]
    if area.size:
        size = np.array(area.shape[1::-1])
        blocks = np.maximum(size * _BLOCKS // max(sides(box + grow).min(), 1), 1).astype(int)
        coarse = cv2.resize(area, blocks.tolist(), interpolation=cv2.INTER_AREA)
        area[:] = cv2.resize(coarse, size.tolist(), interpolation=cv2.INTER_LINEAR)
