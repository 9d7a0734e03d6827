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
_CONTRAST_PX = (41, 41)
_ROUND_TRIP_PX = 1.5  # a point followed there and back must return to within this
_LEAST_FOLLOWED_SHARE = 0.3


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
        # Only local contrast is kept, so that a change of exposure is not taken for a cut.
        grey = cv2.addWeighted(grey, 1, cv2.blur(grey, _CONTRAST_PX), -1, 128)
        return cls(number, grey, (pixels.shape[1], pixels.shape[0]))


class BoxCarrier:
    """For one thread and one feed. Frame numbers only order the frames, and may skip."""

    def __init__(self) -> None:
        self.boxes: Detections | None = None
        """Where the objects are in the newest frame; None while that is not known."""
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
        self.boxes = found
        for hop in np.array_split(np.arange(len(later)), _CATCH_UP_HOPS):
            if len(hop):
                self.boxes, before = _carry(self.boxes, before, later[hop[-1]]), later[hop[-1]]


def _carry(boxes: Detections | None, before: _Seen, after: _Seen) -> Detections | None:
    if boxes is None or before.frame_size != after.frame_size:
        return None
    if not len(boxes):
        return boxes
    scale = before.grey.shape[1] / before.frame_size[0]
    centres: Floats = (boxes.xyxy[:, :2] + boxes.xyxy[:, 2:]) / 2
    leaders = centres[np.argsort(-boxes.scores)[:_FOLLOWED_BOXES]]
    start = leaders * scale
    end, found = _flow(before, after, start)
    back, found_back = _flow(after, before, end)
    sound = found & found_back & (np.linalg.norm(back - start, axis=1) < _ROUND_TRIP_PX)
    if sound.mean() < _LEAST_FOLLOWED_SHARE:
        return None  # a cut: no box is better than a box on the wrong thing
    nearest = np.square(centres[:, None] - leaders[sound]).sum(axis=2).argmin(axis=1)
    shift = ((end - start)[sound][nearest] / scale).astype(np.float32)
    in_view = np.all((centres + shift >= 0) & (centres + shift < after.frame_size), axis=1)
    return Detections(boxes.xyxy + np.tile(shift, 2), boxes.class_ids, boxes.scores)[in_view]


def _flow(source: _Seen, target: _Seen, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        source.grey,
        target.grey,
        points,
        points.copy(),
        winSize=_WINDOW_PX,
        maxLevel=_PYRAMID_LEVELS,
    )
    return moved, found[:, 0] == 1
