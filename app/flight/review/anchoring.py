"""Finds which of an examination's tracks an anchor or a drawn box lies on."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from app.flight.review.drawn import DrawnBox
from app.flight.review.interpolation import InterpolatedFrames
from app.flight.store.edits import TimedBox
from app.flight.store.embeddings import StoredAppearances
from app.flight.store.examination import Examination, ExaminedFrame
from app.flight.store.labels import Box, as_array, as_box, is_among
from app.registration.homography import centres, move_boxes, sides, within
from app.registration.keyframe_graph import UNREGISTERED
from app.video.files import SAME_TIME_S
from detector.boxes import ious
from detector.labels.synonyms import usual_name

_SAME_OBJECT_IOU, _CONCENTRIC_IOU = 0.4, 0.2
_NEIGHBOURS_S = 0.25
_POINTING_REACH = 0.6  # from a box's middle, in multiples of its sides
_ROUNDING_PX = 0.051  # a label's box is kept to a tenth of a pixel
_SAMPLE_STEP_S, _MOST_SAMPLES = 0.2, 40  # along a propagated label
_LEAST_PROPAGATED_HITS = 2  # one could be a passer-by


def matching_boxes(box: Box | np.ndarray, others: np.ndarray) -> list[int]:
    """Returns the indexes of the other boxes that could be of the same object, the best first."""
    own = np.array(box, np.float32).reshape(1, 4)
    touching = np.flatnonzero(((others[:, :2] < own[:, 2:]) & (others[:, 2:] > own[:, :2])).all(1))
    if not len(touching):  # the usual case, and the rest takes far longer
        return []
    near = others[touching]
    overlaps = ious(own, near)[0]
    # Models differ most in how tightly they box what is tiny.
    offsets = np.abs(centres(own) - centres(near))
    concentric = (offsets < np.minimum(sides(own), sides(near)) / 2).all(axis=1)
    matches = (overlaps >= _SAME_OBJECT_IOU) | (concentric & (overlaps >= _CONCENTRIC_IOU))
    return touching[matches][np.argsort(-overlaps[matches])].tolist()


def are_alike(box: Box | None, other: Box | None) -> bool:
    """Returns whether two boxes could be of the same object."""
    return bool(box and other and matching_boxes(box, as_array([other])))


class TrackSearch:
    """Looks up tracks in one examination. It caches answers, so make a new one if that grows."""

    def __init__(self, examination: Examination, *, stills: bool) -> None:
        self.examination, self._stills = examination, stills
        self._frames = InterpolatedFrames(examination)
        self._under: dict[TimedBox, int | None] = {}
        self._found: dict[tuple[TimedBox, float], bool] = {}
        self._along: dict[tuple[object, ...], list[int]] = {}
        self._carried: dict[TimedBox, dict[float, Box]] = {}

    @cached_property
    def appearances(self) -> StoredAppearances:
        return self.examination.appearances()

    @cached_property
    def tracks(self) -> np.ndarray:
        return self.examination.tracks()

    def sighting_of(self, track: int) -> int:
        return self._sightings[track]

    def sighting_under(self, view: TimedBox) -> int | None:
        track = self.track_under(view)
        return self._sightings[track] if track else None

    def sightings_along(self, drawn: DrawnBox) -> set[int]:
        return {self._sightings[track] for track in self.tracks_along(drawn)}

    def track_under(self, view: TimedBox) -> int | None:
        """Returns the track with a matching box in that frame or one nearby, if there is one."""
        if view not in self._under:
            self._under[view] = self._search_for(*view)
        return self._under[view]

    def track_under_drawn(self, drawn: DrawnBox) -> int | None:
        """Returns the track that a drawn box lies on. A rider is not the bicycle, so a track of
        another class is taken only if the drawn box replaces its box in the editor."""
        frame = self._frames.near(drawn.anchor.time_s)
        if frame and (pointed_at := self._track_pointed_at(frame, drawn.anchor.xyxy, drawn)):
            return pointed_at
        track = self.track_under(drawn.anchor.view)
        if not track or self._is_of_class(track, drawn.anchor.class_name):
            return track
        its_boxes = frame.boxes["xyxy"][frame.boxes["track"] == track].tolist() if frame else []
        return track if not drawn.added and is_among(drawn.anchor.xyxy, its_boxes) else None

    def found_exactly(self, view: TimedBox, *, rounded: bool = False) -> bool:
        """Returns whether this examination gave that very box, so the operator may have seen it."""
        time_s, xyxy = view
        within_px = _ROUNDING_PX if rounded else 0
        if (view, within_px) not in self._found:
            frame = self._frames.near(time_s)
            apart_px = np.abs((frame.boxes["xyxy"] if frame else as_array([])) - as_array([xyxy]))
            self._found[view, within_px] = bool((apart_px <= within_px).all(axis=1).any())
        return self._found[view, within_px]

    def tracks_along(self, drawn: DrawnBox) -> list[int]:
        """Returns the tracks of a drawn box's object: under the box, and in other frames."""
        key = drawn.anchor, drawn.span, drawn.added
        if key not in self._along:
            under = self.track_under_drawn(drawn)
            self._along[key] = [*filter(None, [under]), *self._tracks_elsewhere(drawn)]
        return self._along[key]

    def in_other_stills(self, view: TimedBox) -> dict[float, Box]:
        """Returns where a box in one still lies in those that overlap it, by their times. It
        returns nothing for video, where another object may have come to the same place."""
        source = self._still_frames.get(view[0])
        if view not in self._carried and source and source.frame_pose.keyframe_id != UNREGISTERED:
            boxes = self._carried[view] = {}
            for time_s, target in self._still_frames.items():
                # In this direction the graph is searched only once.
                back = self._frames.graph.between(target.frame_pose, source.frame_pose)
                if back is not None and target is not source:
                    xyxy = move_boxes(np.linalg.inv(back), as_array([view[1]]))
                    if within(centres(xyxy), target.size).all():
                        boxes[time_s] = as_box(xyxy[0])
        return self._carried.get(view, {})

    @cached_property
    def _sightings(self) -> dict[int, int]:
        return dict(self.tracks[["id", "sighting"]].tolist())

    @cached_property
    def _still_frames(self) -> dict[float, ExaminedFrame]:
        frames = self.examination.frames() if self._stills else ()
        return {
            frame.time_s: frame
            for frame in frames
            if self._frames.graph.knows(frame.frame_pose.keyframe_id)
        }

    @cached_property
    def _class_ids(self) -> dict[int, int]:
        return dict(self.tracks[["id", "class_id"]].tolist())

    def _is_of_class(self, track: int, class_name: str) -> bool:
        own = self.examination.method.classes[self._class_ids[track]]
        return usual_name(own) == usual_name(class_name)

    def _search_for(self, time_s: float, xyxy: Box) -> int | None:
        """Tries the frame and then its neighbours, as this model may have missed the object."""
        if not (own := self._frames.near(time_s)):
            return None
        if track := self._track_in(own, xyxy):
            return track
        nearby = self.examination.frames(own.time_s - _NEIGHBOURS_S, own.time_s + _NEIGHBOURS_S)
        for frame in sorted(nearby, key=lambda frame: abs(frame.time_s - own.time_s)):
            self._frames.update_graph([frame])
            homography = self._frames.graph.between(own.frame_pose, frame.frame_pose)
            if homography is not None and (
                track := self._track_in(frame, move_boxes(homography, as_array([xyxy])))
            ):
                return track
        return None

    def _track_in(self, frame: ExaminedFrame, box: Box | np.ndarray) -> int | None:
        tracks = frame.boxes["track"][matching_boxes(box, frame.boxes["xyxy"])].tolist()
        return next((track for track in tracks if track in self._sightings), None)

    def _track_pointed_at(self, frame: ExaminedFrame, box: Box, drawn: DrawnBox) -> int | None:
        """Returns a track of an added find's class whose box holds the middle of this box. The
        size of a find's box is only a guess, so overlap says little."""
        if not drawn.added or drawn.is_only_on_map:
            return None
        xyxy = frame.boxes["xyxy"]
        reaches = (np.abs(centres(xyxy) - centres(as_array([box]))) / sides(xyxy)).max(axis=1)
        nearest_first = np.argsort(reaches)[: np.count_nonzero(reaches <= _POINTING_REACH)]
        for track in frame.boxes["track"][nearest_first].tolist():
            if track in self._sightings and self._is_of_class(track, drawn.anchor.class_name):
                return track
        return None

    def _tracks_elsewhere(self, drawn: DrawnBox) -> list[int]:
        """Returns the tracks under a drawn box in other frames. Propagation can stray to a
        neighbour, so a track must have the drawn class, and not be elsewhere in the drawn frame."""
        hits = Counter(
            self._track_pointed_at(frame, box, drawn) or self._track_in(frame, box)
            for frame, box in self._other_views(drawn)
        )
        drawn_on = self._frames.near(drawn.anchor.time_s)
        in_view = drawn_on.boxes["track"].tolist() if drawn_on else []
        beside = {self._sightings.get(track) for track in in_view}
        least = _LEAST_PROPAGATED_HITS if drawn.propagated else 1
        return [
            track
            for track, count in hits.items()
            if track
            and count >= least
            and self._is_of_class(track, drawn.anchor.class_name)
            and self._sightings[track] not in beside
        ]

    def _other_views(self, drawn: DrawnBox) -> Iterator[tuple[ExaminedFrame, Box]]:
        """Yields other frames that show a drawn box's object, each with its box there."""
        if drawn.propagated:
            first_s, last_s = drawn.span
            step_s = max((last_s - first_s) / _MOST_SAMPLES, _SAMPLE_STEP_S)
            steps_s = np.arange(first_s, last_s + SAME_TIME_S, step_s).tolist()
            near = (self.examination.frame_near(each, _SAMPLE_STEP_S / 2) for each in steps_s)
            frames = [frame for frame in near if frame and drawn.is_in_view(frame.time_s)]
            boxes = drawn.propagated.boxes_at(np.array([frame.time_s for frame in frames]))
            yield from zip(frames, map(as_box, boxes.tolist()), strict=True)
        for time_s, box in self.in_other_stills(drawn.anchor.view).items():
            yield self._still_frames[time_s], box
