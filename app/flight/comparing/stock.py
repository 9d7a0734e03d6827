"""Picks out the sightings of a flight that stand still, and the best view of each."""

import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from app.flight.review.overlay import shown_boxes
from app.flight.review.review import Review
from app.flight.store.examination import ExaminedFrame
from app.registration.homography import centres, project, sides
from app.system.threads.progress import OnProgress
from app.tracking.observations import cut_sides

VIEW = np.dtype([("frame", "i8"), ("row", "i8"), ("xyxy", "f8", 4), ("cut", "?")])
"""The box of the sighting in a row, in one of the sampled frames."""
_STEP_S, _CHIEF_EVERY_S = 0.5, 10.0
_OTHER_FRAME_COST = 0.35  # on the scale of `off_centre`; each further frame has to be decoded
_PARKED_S = 5.0
"""Whatever was seen to move is stock only if it then stood for this long."""
_GAP_S = 3.0
_MOST_VIEWS_JUDGED = 24
_WANDER_LENGTHS = 0.35
_PARALLAX = 0.03  # of the way that the camera has gone, since a box lies above the ground
_STILL_LINK_ERROR = 0.015  # of the picture's longer side


class Standing(NamedTuple):
    """A sighting that stood still when it was last seen."""

    row: int
    frame: int
    """The index of the sampled frame that shows it best."""
    xyxy: np.ndarray
    cut: bool
    """Whether the picture's edge cuts it even there."""
    first_s: float
    last_s: float
    is_brief: bool
    """Whether it was seen too briefly for its boxes to show that it stood."""
    has_jumped: bool
    """Whether an earlier still has it elsewhere. It drove here, or was confused with a twin."""

    @property
    def is_single(self) -> bool:
        """Whether only one picture has it on this spot."""
        return self.first_s == self.last_s


class Stock:
    """A flight's frames, a few each second, and the counted sightings in them."""

    def __init__(self, review: Review, progress: OnProgress) -> None:
        assert review.examination
        self.review, self.method, self._counted = review, review.examination.method, review.counted
        self.frames: list[ExaminedFrame] = []
        self.views: list[np.ndarray] = []
        """The VIEW records of each frame."""
        self._add_frames(_sampled_frames(review), progress)
        self._add_frames(self._frames_of_unsampled(), progress)
        self.times_s = np.array([frame.time_s for frame in self.frames])
        self.sizes = np.array([frame.size for frame in self.frames]).reshape(-1, 2)
        self.standing: list[Standing] = []
        self.moving: list[int] = []
        """The rows of the sightings that were last seen moving."""
        views = np.concatenate([np.zeros(0, VIEW), *self.views])
        views = views[np.lexsort((self.times_s[views["frame"]], views["row"]))]
        by_row = np.split(views, np.flatnonzero(np.diff(views["row"])) + 1) if len(views) else []
        for own in by_row:
            progress(own["row"][0] / len(self._counted))
            if standing := self._standing(own):
                self.standing.append(standing)
            else:
                self.moving.append(int(own["row"][0]))
        self.unpictured: list[int] = np.setdiff1d(
            np.flatnonzero(self._counted), views["row"]
        ).tolist()
        """The rows of those that have no box in any examined frame, such as finds on the map."""

    @cached_property
    def costs(self) -> np.ndarray:
        """What each frame adds to the cost of a view in it. To keep the decoding down, that is
        nothing only for the first frame of each keyframe, and for a few in a hover."""
        costs, last_keyframe, last_s = np.full(len(self.frames), _OTHER_FRAME_COST), None, 0.0
        order = np.argsort(self.times_s)
        for index in order.tolist():
            frame = self.frames[index]
            is_new = frame.frame_pose.keyframe_id != last_keyframe
            if is_new or frame.time_s - last_s >= _CHIEF_EVERY_S or index == order[-1]:
                costs[index], last_keyframe, last_s = 0, frame.frame_pose.keyframe_id, frame.time_s
        return costs

    def is_still(self, frame: int) -> bool:
        return self.review.flight.segment_at(self.frames[frame].time_s).still

    def _add_frames(self, frames: Sequence[ExaminedFrame], progress: OnProgress) -> None:
        for frame in frames:
            progress(0)
            boxes, rows = shown_boxes(frame, self.review.sightings, self._counted)
            views = np.zeros(len(rows), VIEW)
            views["frame"], views["row"], views["xyxy"] = len(self.frames), rows, boxes.xyxy
            views["cut"] = cut_sides(boxes.xyxy, np.array(frame.size)).any(axis=1)
            self.frames.append(frame)
            self.views.append(views)

    def _frames_of_unsampled(self) -> list[ExaminedFrame]:
        """Returns the clearest frame of each sighting that fell between the sampled ones."""
        is_missing = self._counted.copy()
        for views in self.views:
            is_missing[views["row"]] = False
        times_s = np.unique(self.review.sightings.records["best_s"][is_missing])
        times_s = np.setdiff1d(times_s, [frame.time_s for frame in self.frames])
        return list(filter(None, map(self.review.frame_near, times_s.tolist())))

    def _standing(self, views: np.ndarray) -> Standing | None:
        """Judges one sighting by its views, which are in order of time."""
        last_s = float(self.times_s[views["frame"][-1]])
        if not views["cut"].all():
            views = views[~views["cut"]]
        times_s, is_still = self.times_s[views["frame"]], self.is_still(views["frame"][-1])
        # After a gap its place rests on a long chain of keyframes, so only the last look counts.
        gaps = np.flatnonzero((np.diff(times_s) > _GAP_S) & (not is_still)) + 1
        start = int(max(gaps, default=0))
        stood_from = start + self._stood_from(views[start:], is_loose=is_still)
        has_parked = (
            stood_from < len(views) - 1 if is_still else last_s - times_s[stood_from] >= _PARKED_S
        )
        has_jumped = stood_from > start and not has_parked
        if has_jumped and not is_still:
            return None
        has_moved = stood_from > start or self._stood_from(views[[0, -1]], is_loose=True)
        stood = views[stood_from:] if has_moved else views
        frames = stood["frame"]
        costs = off_centre(centres(stood["xyxy"]), self.sizes[frames]) + self.costs[frames]
        best = stood[costs.argmin()]
        first_s, is_brief = float(self.times_s[frames[0]]), not (has_parked or len(gaps))
        frame, row = int(best["frame"]), int(best["row"])
        cut = bool(best["cut"])
        return Standing(row, frame, best["xyxy"], cut, first_s, last_s, is_brief, has_jumped)

    def _stood_from(self, views: np.ndarray, *, is_loose: bool) -> int:
        """Returns the index of the first view from which it stayed where it was seen last."""
        last, graph = views[-1], self.review.keyframe_graph
        points = _followed_points(views["xyxy"], self.sizes[views["frame"]])
        last_frame, last_point = self.frames[last["frame"]], points[-1]
        slack_px = _WANDER_LENGTHS * sides(last["xyxy"]).max()
        slack_px += _STILL_LINK_ERROR * max(last_frame.size) * is_loose
        # The views are judged closely near the end, and ever more sparsely before it.
        back = np.unique(np.geomspace(1, len(views), _MOST_VIEWS_JUDGED).round().astype(int))
        for later, index in itertools.pairwise((len(views) - back).tolist()):
            frame, own = self.frames[views["frame"][index]], points[index]
            if (to_last := graph.between(frame.frame_pose, last_frame.frame_pose)) is not None:
                place, below = project(to_last, np.array([own, np.divide(frame.size, 2)]))
                travel_px = np.linalg.norm(below - np.divide(last_frame.size, 2))
                if np.linalg.norm(place - last_point) > slack_px + _PARALLAX * travel_px:
                    return later
        return 0


def off_centre(points: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Returns how far each point is from its frame's middle, in halves of the longer side. The
    nearer an object is to that, the less of its sides shows and hides its neighbours."""
    return np.linalg.norm(2 * points - sizes, axis=-1) / sizes.max(axis=-1)


def _followed_points(xyxy: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Returns the middle of each of an object's boxes or, if the picture's edge always cuts one
    side, of the side opposite. The middle of a cut box slides along its object."""
    low_is_cut, high_is_cut = cut_sides(xyxy, sizes).all(axis=0).reshape(2, 2)
    return centres(xyxy) + sides(xyxy) / 2 * (low_is_cut.astype(int) - high_is_cut)


def _sampled_frames(review: Review) -> list[ExaminedFrame]:
    """Returns every still, and a few examined frames of each second of video."""
    assert review.examination
    frames = {frame.time_s: frame for frame in review.examination.sample(_STEP_S)}
    for segment in review.flight.segments:
        if segment.still and (frame := review.examination.frame_near(segment.start_s)):
            frames[frame.time_s] = frame
    return [frames[time_s] for time_s in sorted(frames)]
