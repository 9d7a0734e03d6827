"""Gives each frame of a video a pose and boxes, including the frames that were not searched.

Between two examined frames, an object is taken to move steadily over the ground. A track that ends
is extrapolated until the next examined frame. A new track is extrapolated back to the searched
frame before its first, since its object came into view at some time between the two. Every box
that is estimated here has a score of 0, like one that optical flow carried.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from app.analysis.planning import SKIP
from app.flight.store.examination import Examination, ExaminedFrame
from app.registration.homography import move_boxes, sides
from app.registration.keyframe_graph import FramePose, KeyframeGraph
from app.tracking.observations import CARRIED, cut_sides
from app.video.files import SAME_TIME_S

_PAGE_S, _BULK_PAGE_S = 4.0, 60.0
_PAGES_KEPT = 32
_VELOCITY_OVER_S = 0.5  # over less, the jitter of a small box would pass for speed
_LEAST_SIDE_PX = 2  # of what the picture's edge leaves of a box


class InterpolatedFrames:
    """Reads an examination's frames. It caches them, so make a new one if that has grown."""

    def __init__(self, examination: Examination) -> None:
        self._examination = examination
        self._pages: dict[int, _Page] = {}

    @cached_property
    def graph(self) -> KeyframeGraph:
        return self._examination.keyframe_graph()

    def read_from(self, examination: Examination) -> None:
        """Goes on with another view of the same examination, whose tracks may have other ids."""
        if examination is not self._examination:
            self._examination, self._pages = examination, {}

    def near(self, time_s: float, within_s: float = SAME_TIME_S) -> ExaminedFrame | None:
        """Returns the frame at that time, or None if none was examined then or shortly before."""
        frame = self._examination.frame_near(time_s, within_s)
        if (frame and frame.scale != SKIP) or not self._examination.skips_frames:
            self.update_graph([frame] if frame else [])
            return frame
        return self._page_at(time_s).near(time_s, within_s)

    def between(self, from_s: float, to_s: float) -> Iterator[ExaminedFrame]:
        """Yields each frame of that range. Live stores nothing of the frames that it passes over,
        so those are left out."""
        if not self._examination.skips_frames:
            yield from self._examination.frames(from_s, to_s)
            return
        to_s = min(to_s, self._examined_until_s())
        for start_s, end_s in pairwise([*np.arange(from_s, to_s, _BULK_PAGE_S).tolist(), to_s]):
            yield from self._read(start_s, end_s).between(start_s, end_s)

    def update_graph(self, frames: Sequence[ExaminedFrame]) -> None:
        """Reads the keyframes again if any of these frames was examined after they were read."""
        if not all(self.graph.knows(frame.frame_pose.keyframe_id) for frame in frames):
            del self.graph

    def _page_at(self, time_s: float) -> "_Page":
        index = math.floor(time_s / _PAGE_S)
        if not (page := self._pages.pop(index, None)):
            end_s = (index + 1) * _PAGE_S
            is_settled = self._examination.is_final or (
                end_s + self._margin_s < self._examined_until_s()
            )
            page = self._read(index * _PAGE_S, end_s)
            if not is_settled:
                return page
        self._pages[index] = page
        if len(self._pages) > _PAGES_KEPT:
            del self._pages[next(iter(self._pages))]  # the one that was used longest ago
        return page

    def _read(self, from_s: float, to_s: float) -> "_Page":
        margin_s = self._margin_s
        pages = self._examination.pages(from_s - margin_s, to_s + margin_s, with_skipped=True)
        frames = [frame for page in pages for frame in page]
        self.update_graph(frames)
        return _Page(frames, self.graph, self._examination.bridge_s)

    @property
    def _margin_s(self) -> float:
        """How far from a frame another can be, and still affect its boxes."""
        return 2 * self._examination.bridge_s + _VELOCITY_OVER_S

    def _examined_until_s(self) -> float:
        return max((end_s for _, end_s in self._examination.spans()), default=0)


@dataclass(frozen=True)
class _Motion:
    """Boxes of one examined frame, with the speed of each of their sides over the ground."""

    frame: ExaminedFrame
    boxes: np.ndarray
    px_per_s: np.ndarray

    def boxes_in(self, target: ExaminedFrame, to_target: np.ndarray) -> np.ndarray:
        """Returns those that are in view in another frame, given the homography to it."""
        boxes = self.boxes.copy()
        moved = boxes["xyxy"] + (target.time_s - self.frame.time_s) * self.px_per_s
        boxes["xyxy"] = move_boxes(to_target, moved).clip(0, target.size * 2)
        boxes["score"] = CARRIED
        least_px = np.minimum(_LEAST_SIDE_PX, sides(self.boxes["xyxy"]) / 2)
        return boxes[(sides(boxes["xyxy"]) >= least_px).all(axis=1)]


class _Page:
    """The stored frames of a stretch of time, skipped ones too."""

    def __init__(self, frames: list[ExaminedFrame], graph: KeyframeGraph, bridge_s: float) -> None:
        self._frames, self._graph, self._bridge_s = frames, graph, bridge_s
        self._times_s = [frame.time_s for frame in frames]
        self._examined = [frame for frame in frames if frame.pass_id]
        self._examined_s = [frame.time_s for frame in self._examined]
        self._onward: dict[int, _Motion] = {}
        self._arriving: dict[int, _Motion] = {}

    def between(self, from_s: float, to_s: float) -> Iterator[ExaminedFrame]:
        start, stop = bisect_left(self._times_s, from_s), bisect_left(self._times_s, to_s)
        return filter(None, map(self._completed, self._frames[start:stop]))

    def near(self, time_s: float, within_s: float) -> ExaminedFrame | None:
        """A time that has no stored frame gets one with the number 0, if it has a frame on each
        side."""
        index = bisect_left(self._times_s, time_s)
        beside = self._frames[max(index - 1, 0) : index + 1]
        nearest = min(beside, key=lambda frame: abs(frame.time_s - time_s), default=None)
        if nearest and abs(nearest.time_s - time_s) <= within_s:
            return self._completed(nearest)
        if len(beside) < 2 or not self._are_bridged(*beside):
            return None
        skipped = replace(beside[0], time_s=time_s, end_s=time_s, number=0, pass_id=0, scale=SKIP)
        return self._completed(skipped)

    def _completed(self, frame: ExaminedFrame) -> ExaminedFrame | None:
        if frame.scale != SKIP:
            return frame
        index = bisect_right(self._examined_s, frame.time_s) - 1
        if not frame.pass_id:
            if index < 0 or not self._are_bridged(before := self._examined[index], frame):
                return None
            to_before = self._camera_motion(index, frame.time_s)
            pose = FramePose(before.frame_pose.keyframe_id, before.frame_pose.pose @ to_before)
            boxes = self._onward_from(index).boxes_in(frame, np.linalg.inv(to_before))
            frame = replace(frame, frame_pose=pose, boxes=boxes)
        for later in range(index + 1, len(self._examined)):
            if not self._are_bridged(frame, self._examined[later]):
                break
            frame = self._with_arrivals(frame, self._arriving_in(later))
            if self._examined[later].scale != SKIP:
                break
        return frame

    def _with_arrivals(self, frame: ExaminedFrame, arriving: _Motion) -> ExaminedFrame:
        if not len(arriving.boxes):
            return frame
        to_frame = self._graph.between(arriving.frame.frame_pose, frame.frame_pose)
        if to_frame is None:
            return frame
        boxes = arriving.boxes_in(frame, to_frame)
        boxes = boxes[~np.isin(boxes["track"], frame.boxes["track"])]
        return replace(frame, boxes=np.concatenate([frame.boxes, boxes]))

    def _are_bridged(self, frame: ExaminedFrame, later: ExaminedFrame) -> bool:
        return frame.size == later.size and later.time_s - frame.end_s <= self._bridge_s

    def _neighbours(self, index: int, direction: int) -> list[ExaminedFrame]:
        """Returns the examined frames just after one (1) or just before it (-1), nearest first."""
        frames = [self._examined[index]]
        while abs(frames[-1].time_s - frames[0].time_s) < _VELOCITY_OVER_S:
            index += direction
            if not 0 <= index < len(self._examined):
                break
            if not self._are_bridged(*(frames[-1], self._examined[index])[::direction]):
                break
            frames.append(self._examined[index])
        return frames[1:]

    def _camera_motion(self, index: int, time_s: float) -> np.ndarray:
        """Returns the homography from the picture at that time to the examined frame before it.
        After the last examined frame, the camera is taken to go on as it was."""
        frame = self._examined[index]
        if not (others := self._neighbours(index, 1) or self._neighbours(index, -1)):
            return np.eye(3)
        share = (time_s - frame.time_s) / (others[0].time_s - frame.time_s)
        return np.eye(3) + share * (self._homography(others[0], frame) - np.eye(3))

    def _homography(self, source: ExaminedFrame, target: ExaminedFrame) -> np.ndarray:
        homography = self._graph.between(source.frame_pose, target.frame_pose)
        return np.eye(3) if homography is None else homography / homography[2, 2]

    def _onward_from(self, index: int) -> _Motion:
        """Each box heads for its place in the next examined frame, or else goes on as it was."""
        if index not in self._onward:
            frame = self._examined[index]
            px_per_s = np.full((len(frame.boxes), 4), np.nan)
            for after in self._neighbours(index, 1)[:1]:
                rows, shifts, _ = self._shifts(frame, frame.boxes, after)
                px_per_s[rows] = shifts / (after.time_s - frame.time_s)
            ending = np.isnan(px_per_s[:, 0])
            px_per_s[ending] = self._velocities(index, frame.boxes[ending], -1)
            self._onward[index] = _Motion(frame, frame.boxes, px_per_s)
        return self._onward[index]

    def _arriving_in(self, index: int) -> _Motion:
        """Returns the boxes of the tracks that the examined frame before this one lacks."""
        if index not in self._arriving:
            frame = self._examined[index]
            known = self._examined[index - 1].boxes["track"]
            boxes = frame.boxes[~np.isin(frame.boxes["track"], known)]
            self._arriving[index] = _Motion(frame, boxes, self._velocities(index, boxes, 1))
        return self._arriving[index]

    def _velocities(self, index: int, boxes: np.ndarray, direction: int) -> np.ndarray:
        """Measures each box's velocity against the farthest neighbouring frame that has its track.
        Opposite sides get the same, and one that the picture's edge cuts has no say in it."""
        frame, px_per_s = self._examined[index], np.zeros((len(boxes), 2))
        if len(boxes):
            size = np.array(frame.size)
            cut = cut_sides(boxes["xyxy"], size)
            for other in self._neighbours(index, direction):
                rows, shifts, other_xyxy = self._shifts(frame, boxes, other)
                trusted = ~(cut[rows] | cut_sides(other_xyxy, size))
                sums = (shifts * trusted).reshape(-1, 2, 2).sum(axis=1)
                counts = trusted.reshape(-1, 2, 2).sum(axis=1).clip(min=1)
                px_per_s[rows] = sums / counts / (other.time_s - frame.time_s)
        return np.tile(px_per_s, 2)

    def _shifts(
        self, frame: ExaminedFrame, boxes: np.ndarray, other: ExaminedFrame
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns the rows of the boxes whose tracks are in the other frame, how far their sides
        have moved over the ground there, and their boxes there."""
        _, rows, other_rows = np.intersect1d(
            boxes["track"], other.boxes["track"], return_indices=True
        )
        other_xyxy = other.boxes["xyxy"][other_rows]
        moved = move_boxes(self._homography(other, frame), other_xyxy)
        return rows, moved - boxes["xyxy"][rows], other_xyxy
