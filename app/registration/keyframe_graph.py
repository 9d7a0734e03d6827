"""Relates any two frames of a flight to each other through keyframes, without telemetry.

There are no global coordinates, whose error would grow with the length of the flight. Each frame is
registered to a keyframe, and keyframes that overlap are linked by homographies. So two frames are
related through the few links between them, however long ago either was seen.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from app.registration.homography import overlap, project

UNREGISTERED = -1
"""The keyframe id of a frame that shows no steady ground, such as open water."""
_NEAR_SIDES = 1.6  # in picture sides: a keyframe this far off can still hold something in view
_ALWAYS_FOLLOWED_LINKS = 60  # so that a survey strip reaches the last one, even with no overlap
_SEARCHES_KEPT = 32
_MOST_OVERLAPPING = 24

_Homographies = dict[int, np.ndarray]


@dataclass(frozen=True)
class FramePose:
    """Where a frame lies on the ground, relative to a keyframe."""

    keyframe_id: int = UNREGISTERED
    pose: np.ndarray = field(default_factory=lambda: np.eye(3))
    """The homography from the frame's pixels to the keyframe's."""


@dataclass(frozen=True)
class Keyframe:
    """A remembered view of the ground, to which frames are registered."""

    id: int
    size: tuple[int, int]
    links: _Homographies
    """The homographies from its pixels to those of earlier keyframes that it overlaps."""


class KeyframeGraph:
    """A flight's keyframes and the links between them. Only one thread may use it at a time."""

    def __init__(self) -> None:
        self._sizes: dict[int, tuple[int, int]] = {}
        self._links: dict[int, _Homographies] = {}  # from each neighbour's pixels to the keyframe's
        # For each starting keyframe: what its search has found so far, and the rest of the search.
        self._searches: dict[int, tuple[_Homographies, Iterator[int]]] = {}

    def add(self, keyframe: Keyframe) -> None:
        self._sizes[keyframe.id] = keyframe.size
        self._links[keyframe.id] = {}
        for other, to_other in keyframe.links.items():
            self._links[keyframe.id][other] = np.linalg.inv(to_other)
            self._links[other][keyframe.id] = to_other
        self._searches.clear()

    def knows(self, keyframe_id: int) -> bool:
        return keyframe_id == UNREGISTERED or keyframe_id in self._links

    def around(self, keyframe_id: int) -> _Homographies:
        """Returns the homography to this keyframe from each that is within reach. On ground that
        was flown over many times, that can be all of them, so `between` is much quicker."""
        return self._search(keyframe_id)

    def overlapping(self, keyframe_id: int) -> _Homographies:
        """Returns the homography to this keyframe from a limited number of others that share ground
        with it, those that the fewest links lead to first."""
        found, size = {keyframe_id: np.eye(3)}, self._sizes[keyframe_id]
        waiting = [keyframe_id]
        for current in waiting:
            for other, link in self._links[current].items():
                if other not in found and len(waiting) <= _MOST_OVERLAPPING:
                    found[other] = found[current] @ link
                    if overlap(found[other], self._sizes[other], size):
                        waiting.append(other)
        return {other: found[other] for other in waiting[1:]}

    def between(self, source: FramePose, target: FramePose) -> np.ndarray | None:
        """Returns the homography from one frame's pixels to another's, or None if no links join
        them. Two unregistered frames count as the same view."""
        link = self._search(target.keyframe_id, until=source.keyframe_id).get(source.keyframe_id)
        return None if link is None else np.linalg.inv(target.pose) @ link @ source.pose

    def _search(self, start: int, until: int | None = None) -> _Homographies:
        """Continues the search from `start` until it has found that keyframe, or else all."""
        if start not in self._searches:
            if len(self._searches) > _SEARCHES_KEPT:
                self._searches.clear()
            found = {start: np.eye(3)}
            self._searches[start] = found, self._breadth_first(start, found)
        found, remaining = self._searches[start]
        if until not in found and until != UNREGISTERED:
            for keyframe_id in remaining:
                if keyframe_id == until:
                    break
        return found

    def _breadth_first(self, start: int, found: _Homographies) -> Iterator[int]:
        """Adds each keyframe to `found` by as few links as possible, and yields its id."""
        waiting = deque([(start, 0)] if start != UNREGISTERED else [])
        while waiting:
            current, hops = waiting.popleft()
            for other, link in self._links[current].items():
                if other not in found:
                    found[other] = found[current] @ link
                    if hops < _ALWAYS_FOLLOWED_LINKS or self._is_near(other, found[other], start):
                        waiting.append((other, hops + 1))
                    yield other

    def _is_near(self, keyframe_id: int, to_target: np.ndarray, target: int) -> bool:
        centre = project(to_target, np.divide(self._sizes[keyframe_id], 2))
        size = np.array(self._sizes[target])
        return bool(np.linalg.norm(centre - size / 2) < _NEAR_SIDES * size.max())
