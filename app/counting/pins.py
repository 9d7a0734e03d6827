"""Ties a line or zone to many frames, so that it holds over more ground than one frame shows.

Carried from a single frame, a large zone would drift with every link between keyframes, and be lost
where the links end. So it has a pin in each keyframe near it, which says how that frame lies on a
plane that they all share. Any other frame reaches the plane through its own keyframe's pin, or
else the one that is nearest in time.
"""

from bisect import bisect
from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from app.registration.keyframe_graph import FramePose, KeyframeGraph


class Pin(msgspec.Struct, frozen=True, array_like=True):
    time_s: float
    homography: tuple[float, ...]
    """From the pixels of the frame at that time to the plane, row by row."""


def pins_of(times_s: np.ndarray, homographies: np.ndarray) -> tuple[Pin, ...]:
    rows = zip(times_s.tolist(), homographies.reshape(-1, 9).tolist(), strict=True)
    return tuple(Pin(time_s, tuple(homography)) for time_s, homography in rows)


class PinnedPlane:
    """The plane of some pins, which are in order of time."""

    def __init__(
        self,
        pins: Sequence[Pin],
        graph: KeyframeGraph,
        pose_at: Callable[[float], FramePose | None],
    ) -> None:
        self._pins, self._graph, self._pose_at = pins, graph, pose_at
        self._times_s = [pin.time_s for pin in pins]
        self._links: dict[tuple[int, int], np.ndarray | None] = {}

    def from_frame(self, time_s: float, frame_pose: FramePose) -> np.ndarray | None:
        """Returns the homography from a frame's pixels to the plane, or None if no links join it
        to the pin before it or the one after."""
        after = bisect(self._times_s, time_s)
        around = [index for index in (after - 1, after) if 0 <= index < len(self._pins)]
        around.sort(key=lambda index: abs(self._times_s[index] - time_s))
        around.sort(key=lambda index: self._keyframe_of(index) != frame_pose.keyframe_id)
        for index in around:
            key = frame_pose.keyframe_id, index
            if key not in self._links:
                self._links[key] = self._from_keyframe(*key)
            if (link := self._links[key]) is not None:
                return link @ frame_pose.pose
        return None

    def _keyframe_of(self, index: int) -> int | None:
        pose = self._pose_at(self._times_s[index])
        return pose.keyframe_id if pose else None

    def _from_keyframe(self, keyframe_id: int, index: int) -> np.ndarray | None:
        pin = self._pins[index]
        pose = self._pose_at(pin.time_s)
        link = self._graph.between(FramePose(keyframe_id), pose) if pose else None
        return None if link is None else np.reshape(pin.homography, (3, 3)) @ link
