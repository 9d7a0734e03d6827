"""All that the tracker needs of a frame. It holds no pixels, so stored frames can be replayed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.registration.homography import centres, extent, sides
from app.registration.keyframe_graph import FramePose
from detector.boxes import Detections
from detector.images import Picture

CARRIED = 0.0
"""The score of a box that only says where a known object has gone. It is no evidence for it."""
EXPECTED = np.dtype(
    [
        ("id", "i8"),
        ("class_id", "i8"),
        ("xyxy", "f8", 4),  # where the tracker expects it
        ("spread_px", "f8"),  # the standard deviation of that place
        ("velocity", "f8", 2),  # over the ground, in pixels a second of flight time
        ("standing", "?"),
        ("box", "i8"),  # its row in the last frame, or -1
        ("sure", "?"),  # that it is more than a flicker
        ("mean_score", "f8"),  # the detector's
        ("misses", "i8"),  # the looks since it was last found
        ("first_s", "f8"),
        ("last_s", "f8"),
        ("looked_s", "f8"),
    ]
)
"""What the tracker tells the planner and the follow stage about a track."""
_SAMPLES = (np.mgrid[:5, :5].reshape(2, -1).T - 2) / 10  # the middle of a box is mostly object
_CUT_MERIT = 0.2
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
    searched: bool = True
    """Whether the detector ran on the whole frame, and not only around the known objects."""

    @cached_property
    def carried(self) -> np.ndarray:
        """Marks the boxes that optical flow has carried here, and no detector found."""
        return self.found.scores == CARRIED

    @cached_property
    def cut(self) -> np.ndarray:
        return cut_sides(self.found.xyxy, np.array(self.size))

    @cached_property
    def merits(self) -> np.ndarray:
        """How much each box says of its object. Part of a bus looks like a car, so a cut box
        says little."""
        return self.found.scores * np.where(self.cut.any(axis=1), _CUT_MERIT, 1)

    @cached_property
    def clarities(self) -> np.ndarray:
        """How good a view each box is: better if it is sure, large and whole."""
        return (self.merits + 1e-6) * np.sqrt(extent(sides(self.found.xyxy)))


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
