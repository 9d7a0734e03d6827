"""Where each frame lies on the ground, without telemetry.

There are no global coordinates, whose error would grow with the length of the flight. A place is
one remembered view. A frame is fixed to a place, and places that overlap are linked, so two frames
are related through the few links between them however long ago either was seen.
"""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from app.registration.homography import project

NOWHERE = -1
"""The place of a frame that shows no steady ground, such as open water."""
_REACH = 1.6  # in picture sides: a place this far off can still hold something in view
_RECKONED_LINKS = 60  # so that a survey strip knows the last one, even with no overlap to go by


@dataclass(frozen=True)
class FramePose:
    place: int = NOWHERE
    pose: np.ndarray = field(default_factory=lambda: np.eye(3))
    """From the frame's pixels to the place's."""


@dataclass(frozen=True)
class Keyframe:
    id: int
    size: tuple[int, int]
    links: dict[int, np.ndarray]
    """From its pixels to those of earlier places."""


class KeyframeGraph:
    def __init__(self) -> None:
        self._sizes: dict[int, tuple[int, int]] = {}
        self._links: dict[int, dict[int, np.ndarray]] = {}  # from each neighbour to the place
        self._recent: dict[int, dict[int, np.ndarray]] = {}

    def add(self, place: Keyframe) -> None:
        self._sizes[place.id] = place.size
        self._links[place.id] = {other: np.linalg.inv(to) for other, to in place.links.items()}
        for other, to in place.links.items():
            self._links[other][place.id] = to
        self._recent.clear()

    def knows(self, place: int) -> bool:
        return place == NOWHERE or place in self._links

    def around(self, place: int) -> dict[int, np.ndarray]:
        """From each nearby place's pixels to this one's, over as few links as possible."""
        if place not in self._recent:
            if len(self._recent) > 32:
                self._recent.clear()
            self._recent[place] = self._search(place)
        return self._recent[place]

    def between(self, source: FramePose, target: FramePose) -> np.ndarray | None:
        """From one frame's pixels to another's. Two frames of nowhere count as the same view."""
        link = self.around(target.place).get(source.place)
        return None if link is None else np.linalg.inv(target.pose) @ link @ source.pose

    def _search(self, start: int) -> dict[int, np.ndarray]:
        found, waiting = {start: np.eye(3)}, deque([(start, 0)] if start != NOWHERE else [])
        while waiting:
            place, links = waiting.popleft()
            for other, link in self._links[place].items():
                if other not in found:
                    found[other] = found[place] @ link
                    if links < _RECKONED_LINKS or self._is_near(other, found[other], start):
                        waiting.append((other, links + 1))
        return found

    def _is_near(self, place: int, link: np.ndarray, target: int) -> bool:
        middle, size = (
            project(link, np.divide(self._sizes[place], 2)),
            np.array(self._sizes[target]),
        )
        return bool(np.linalg.norm(middle - size / 2) < _REACH * size.max())
