"""All that the tracker needs of a frame. It holds no pixels, so stored frames can be replayed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.registration.homography import centres, sides
from app.registration.keyframe_graph import FramePose
from detector.boxes import Detections
from detector.images import Picture

_SAMPLES = (np.mgrid[:5, :5].reshape(2, -1).T - 2) / 10  # the middle of a box is mostly object
_EDGE, _EDGE_PX = 0.08, 2  # a box that the edge cuts may end a little short of it


@dataclass(frozen=True)
class Observation:
    time_s: float
    size: tuple[int, int]
    frame_pose: FramePose
    found: Detections
    colours: np.ndarray
    """The mean colour of each box, as a row of RGB bytes."""
    still: bool = False

    @cached_property
    def cut(self) -> np.ndarray:
        return cut_sides(self.found.xyxy, np.array(self.size))


def cut_sides(xyxy: np.ndarray, frame_sizes: np.ndarray) -> np.ndarray:
    """Returns which of each box's four sides are the frame's edge rather than the object's."""
    margin = _EDGE * sides(xyxy) + _EDGE_PX
    return np.hstack([xyxy[:, :2] < margin, xyxy[:, 2:] > frame_sizes - margin])


def colours_of(pixels: Picture, xyxy: np.ndarray) -> np.ndarray:
    points = centres(xyxy)[:, None] + sides(xyxy)[:, None] * _SAMPLES
    x, y = points.clip(0, np.subtract(pixels.shape[1::-1], 1)).astype(int).T
    return pixels[y, x].mean(axis=0).round().astype(np.uint8)


def colour_distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Returns a distance that is about 1 where two views stop looking like one object. Brightness
    counts for less than hue, as exposure and shadows change it."""
    difference = a.astype(np.float32) - b
    brightness = difference.mean(axis=-1, keepdims=True)
    return np.hypot(brightness[..., 0] / 90, np.linalg.norm(difference - brightness, axis=-1) / 55)
