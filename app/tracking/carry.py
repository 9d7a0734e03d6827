"""Carries boxes from the frame that was examined to the frame on screen, by optical flow.

A CPU examines a few frames a second. Without this, boxes would trail their objects by the
distance that the picture has moved since.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from detector.boxes import Detections, Floats
from detector.images import Picture

_WORKING_SIDE_PX = 960
_HISTORY_FRAMES = 64
_CATCH_UP_HOPS = 8
_FOLLOWED_BOXES = 200  # the best ones; the others move with their nearest neighbour
_WINDOW_PX = (15, 15)
_PYRAMID_LEVELS = 4
_MAX_MISMATCH = 28  # mean difference in grey between a window and its match


@dataclass(frozen=True)
class _Seen:
    number: int
    grey: np.ndarray
    frame_size: tuple[int, int]

    @classmethod
    def of(cls, number: int, pixels: Picture) -> "_Seen":
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        while max(grey.shape) > _WORKING_SIDE_PX * 1.5:
            grey = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return cls(number, grey, (pixels.shape[1], pixels.shape[0]))


class BoxCarrier:
    """For one thread and one feed. Frame numbers only order the frames, and may skip."""

    def __init__(self) -> None:
        self.boxes = Detections.empty()
        """Where the objects are in the newest frame."""
        self._history: list[_Seen] = []

    def advance(self, number: int, pixels: Picture) -> None:
        seen = _Seen.of(number, pixels)
        if self._history:
            self.boxes = _carry(self.boxes, self._history[-1], seen)
        if len(self._history) >= _HISTORY_FRAMES:
            del self._history[::2]
        self._history.append(seen)

    def correct(self, number: int, pixels: Picture, found: Detections) -> None:
        """Replaces the boxes with those found in a frame that `advance` has reached."""
        later = [seen for seen in self._history if seen.number > number]
        self._history = later or self._history[-1:]
        before = _Seen.of(number, pixels)
        for hop in np.array_split(np.arange(len(later)), _CATCH_UP_HOPS):
            if len(hop):
                found, before = _carry(found, before, later[hop[-1]]), later[hop[-1]]
        self.boxes = found


def _carry(boxes: Detections, before: _Seen, after: _Seen) -> Detections:
    if not len(boxes) or before.frame_size != after.frame_size:
        return Detections.empty()
    scale = before.grey.shape[1] / before.frame_size[0]
    centres: Floats = (boxes.xyxy[:, :2] + boxes.xyxy[:, 2:]) / 2
    leaders = centres[np.argsort(-boxes.scores)[:_FOLLOWED_BOXES]]
    start = leaders * scale
    end, found, mismatch = cv2.calcOpticalFlowPyrLK(
        before.grey, after.grey, start, start.copy(), winSize=_WINDOW_PX, maxLevel=_PYRAMID_LEVELS
    )
    sound = (found[:, 0] == 1) & (mismatch[:, 0] < _MAX_MISMATCH)
    if not sound.any():
        return Detections.empty()  # a cut: no box is better than a box on the wrong thing
    nearest = np.square(centres[:, None] - leaders[sound]).sum(axis=2).argmin(axis=1)
    shift = ((end - start)[sound][nearest] / scale).astype(np.float32)
    in_view = np.all((centres + shift >= 0) & (centres + shift < after.frame_size), axis=1)
    return Detections(boxes.xyxy + np.tile(shift, 2), boxes.class_ids, boxes.scores)[in_view]
