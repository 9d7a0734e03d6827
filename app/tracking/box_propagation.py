"""Carries boxes from the frame that was examined to the frame on screen.

A CPU examines a few frames a second. Without this, boxes would trail their objects by the
distance that the picture has moved since. Each box moves with the camera, and then with its own
object where that can be followed.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from app.registration.homography import centres, project, within
from app.registration.optical_flow import FlowFrame, camera_motion, follow
from detector.boxes import Detections
from detector.images import Picture

_HISTORY_FRAMES = 64
_CATCH_UP_HOPS, _HOP_FRAMES = 32, 4
_FOLLOWED_BOXES = 150  # the best ones; the others move with the camera alone
_SAME_SCENE_SHARE = 0.75


@dataclass(frozen=True)
class _Seen:
    number: int
    frame: FlowFrame
    pose: np.ndarray
    """From the first frame of its shot to this one."""
    shot: int
    """The first frame since the camera's motion was last unknown."""


class BoxCarrier:
    """For one thread and one feed. Frame numbers only order the frames, and may skip."""

    def __init__(self) -> None:
        self.boxes: Detections | None = None
        """Where the objects are in the newest frame; None while that is not known."""
        self._history: list[_Seen] = []
        self.origins = np.zeros(0, int)
        """The index of each box among those last found."""
        self._found_count = 0
        self._examined: deque[tuple[int, int, np.ndarray]] = deque(maxlen=16)
        self._trail: deque[tuple[int, np.ndarray]] = deque(maxlen=_HISTORY_FRAMES * 4)

    def camera_since(self, number: int) -> np.ndarray | None:
        """From one of the last few examined frames to the newest."""
        newest = self._history[-1]
        for examined, shot, pose in self._examined:
            if (examined, shot) == (number, newest.shot):
                return newest.pose @ np.linalg.pinv(pose)
        return None

    def centres_at(self, number: int) -> np.ndarray | None:
        """Where the boxes last found were in that frame, with NaN for those lost by then."""
        nearest = min(self._trail, key=lambda each: abs(each[0] - number), default=None)
        return nearest[1] if nearest and abs(nearest[0] - number) <= 1 else None

    def advance(self, number: int, pixels: Picture) -> None:
        last = self._history[-1] if self._history else None
        seen = _after(last, number, FlowFrame.of(pixels))
        if last:
            self._carry(last, seen)
        if len(self._history) >= _HISTORY_FRAMES:
            del self._history[1::2]
        self._history.append(seen)

    def correct(self, number: int, pixels: Picture, found: Detections) -> None:
        """Replaces the boxes with those found in a frame that `advance` has reached."""
        later = [seen for seen in self._history if seen.number > number]
        nearest = min(self._history, key=lambda seen: abs(seen.number - number))
        # The examined frame may be one that was never shown, or has been thinned out.
        same = nearest.number == number
        before = nearest if same else _after(nearest, number, FlowFrame.of(pixels))
        self._history = [nearest, *(seen for seen in later if seen is not nearest)]
        self.boxes, self.origins, self._found_count = found, np.arange(len(found)), len(found)
        self._trail.clear()
        self._examined.append((number, before.shot, before.pose))
        for hop in np.array_split(
            np.arange(len(later)), min(len(later) // _HOP_FRAMES + 1, _CATCH_UP_HOPS)
        ):
            if len(hop):
                self._carry(before, later[hop[-1]])
                before = later[hop[-1]]

    def _carry(self, before: _Seen, after: _Seen) -> None:
        boxes, self.boxes = self.boxes, None
        if boxes is None or (moved := _moved_centres(boxes, before, after)) is None:
            return
        in_view = within(moved, after.frame.size)
        xyxy = (boxes.xyxy + np.tile(moved - centres(boxes.xyxy), 2)).astype(np.float32)
        self.boxes = Detections(xyxy, boxes.class_ids, boxes.scores)[in_view]
        self.origins = self.origins[in_view]
        trail = np.full((self._found_count, 2), np.nan)
        trail[self.origins] = moved[in_view]
        self._trail.append((after.number, trail))


def _after(known: _Seen | None, number: int, frame: FlowFrame) -> _Seen:
    if known and known.frame.size == frame.size:
        motion = camera_motion(known.frame, frame)
        if motion is not None:
            return _Seen(number, frame, motion @ known.pose, known.shot)
    return _Seen(number, frame, np.eye(3), shot=number)


def _moved_centres(boxes: Detections, before: _Seen, after: _Seen) -> np.ndarray | None:
    if before.frame.size != after.frame.size:
        return None
    middles = centres(boxes.xyxy)
    if not len(boxes):
        return middles
    one_shot = before.shot == after.shot
    moved = project(after.pose @ np.linalg.pinv(before.pose) if one_shot else np.eye(3), middles)
    best = np.argsort(-boxes.scores)[:_FOLLOWED_BOXES]
    followed, sound = follow(before.frame, after.frame, middles[best], moved[best])
    if not one_shot and sound.mean() < _SAME_SCENE_SHARE:
        return None  # a cut: no box is better than a box on the wrong thing
    moved[best[sound]] = followed[sound]
    return moved
