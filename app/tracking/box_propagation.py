"""Carries boxes from the frame that was examined to the frame on screen.

A CPU examines a few frames a second. Without this, boxes would trail their objects by the
distance that the picture has moved since. Each box moves with the camera, and then with its own
object where optical flow can follow that.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from app.registration.homography import centres, project, within
from app.registration.keyframe_graph import FramePose
from app.registration.optical_flow import FlowFrame, PosedFrame, follow
from detector.boxes import Detections
from detector.images import Picture

_HISTORY_FRAMES = 64
_CATCH_UP_HOPS, _HOP_FRAMES = 32, 4
_FOLLOWED_BOXES = 150  # the best ones; the others move with the camera alone
_SAME_SCENE_SHARE = 0.75


class _Shown(NamedTuple):
    number: int
    posed: PosedFrame
    """Its pose is relative to the first frame since the camera's motion was last unknown."""


class BoxPropagator:
    """Serves one feed, in one thread. Frame numbers only order the frames, and may skip."""

    def __init__(self) -> None:
        self.boxes: Detections | None = None
        """Where the objects are in the newest frame; None while that is not known."""
        self.origins = np.zeros(0, int)
        """The index of each box among those last found."""
        self._history: list[_Shown] = []
        self._found_count = 0
        self._examined: deque[tuple[int, FramePose]] = deque(maxlen=16)
        self._past_centres: deque[tuple[int, np.ndarray]] = deque(maxlen=_HISTORY_FRAMES * 4)

    def camera_since(self, number: int) -> np.ndarray | None:
        """Returns the homography from one of the last few examined frames to the newest frame."""
        frame_pose = dict(self._examined).get(number)
        return _between(frame_pose, self._history[-1].posed.frame_pose) if frame_pose else None

    def centres_at(self, number: int) -> np.ndarray | None:
        """Returns where the boxes last found were in that frame, with NaN for any lost by then."""
        nearest = min(self._past_centres, key=lambda each: abs(each[0] - number), default=None)
        return nearest[1] if nearest and abs(nearest[0] - number) <= 1 else None

    def advance(self, number: int, pixels: Picture) -> None:
        """Moves the boxes onto the next frame."""
        last = self._history[-1] if self._history else None
        shown = _posed_after(last, number, pixels)
        if last:
            self._carry(last, shown)
        if len(self._history) >= _HISTORY_FRAMES:
            del self._history[1::2]
        self._history.append(shown)

    def correct(self, number: int, pixels: Picture, found: Detections) -> None:
        """Replaces the boxes with those found in a frame that `advance` has reached."""
        later = [shown for shown in self._history if shown.number > number]
        nearest = min(self._history, key=lambda shown: abs(shown.number - number))
        # The examined frame may be one that was never shown, or has been thinned out.
        before = nearest if nearest.number == number else _posed_after(nearest, number, pixels)
        self._history = [nearest, *(shown for shown in later if shown is not nearest)]
        self.boxes, self.origins, self._found_count = found, np.arange(len(found)), len(found)
        self._past_centres.clear()
        self._examined.append((number, before.posed.frame_pose))
        hop_count = min(len(later) // _HOP_FRAMES + 1, _CATCH_UP_HOPS)
        for hop in np.array_split(np.arange(len(later)), hop_count):
            if len(hop):
                self._carry(before, later[hop[-1]])
                before = later[hop[-1]]

    def _carry(self, before: _Shown, after: _Shown) -> None:
        boxes, self.boxes = self.boxes, None
        if boxes is None or (moved := _moved_centres(boxes, before.posed, after.posed)) is None:
            return
        in_view = within(moved, after.posed.flow.size)
        xyxy = (boxes.xyxy + np.tile(moved - centres(boxes.xyxy), 2)).astype(np.float32)
        self.boxes = Detections(xyxy, boxes.class_ids, boxes.scores)[in_view]
        self.origins = self.origins[in_view]
        all_centres = np.full((self._found_count, 2), np.nan)
        all_centres[self.origins] = moved[in_view]
        self._past_centres.append((after.number, all_centres))


def _posed_after(known: _Shown | None, number: int, pixels: Picture) -> _Shown:
    flow = FlowFrame.of(pixels)
    if known and (pose := known.posed.pose_of(flow)) is not None:
        return _Shown(number, PosedFrame(flow, FramePose(known.posed.frame_pose.keyframe_id, pose)))
    return _Shown(number, PosedFrame(flow, FramePose(number)))


def _between(source: FramePose, target: FramePose) -> np.ndarray | None:
    return (
        np.linalg.pinv(target.pose) @ source.pose
        if source.keyframe_id == target.keyframe_id
        else None
    )


def _moved_centres(boxes: Detections, before: PosedFrame, after: PosedFrame) -> np.ndarray | None:
    if before.flow.size != after.flow.size:
        return None
    middles = centres(boxes.xyxy)
    if not len(boxes):
        return middles
    camera = _between(before.frame_pose, after.frame_pose)
    moved = project(np.eye(3) if camera is None else camera, middles)
    best = np.argsort(-boxes.scores)[:_FOLLOWED_BOXES]
    followed, reliable = follow(before.flow, after.flow, middles[best], moved[best])
    if camera is None and reliable.mean() < _SAME_SCENE_SHARE:
        return None  # a cut: no box is better than a box on the wrong thing
    moved[best[reliable]] = followed[reliable]
    return moved
