"""Matches features between stills through their sketches, so that no picture is read again."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from app.geo.still_links import Matcher
from app.registration.homography import project
from app.registration.keyframe_graph import NOWHERE, FramePose
from app.registration.thumbnail import Thumbnail

_SKETCHES_KEPT = 200  # about 400 kB each; enough to reach the last strip of most surveys


def sketch_matcher(fixes: Sequence[FramePose], load_sketch: Callable[[int], Thumbnail]) -> Matcher:
    """Each still is seen through the sketch of the place that it is fixed to. That is its own,
    unless it shows almost the same ground as an earlier picture."""
    sketch_of = lru_cache(_SKETCHES_KEPT)(load_sketch)

    def match(first: int, second: int) -> tuple[np.ndarray, np.ndarray]:
        one, other = fixes[first], fixes[second]
        if NOWHERE in (one.place, other.place):
            return np.zeros((0, 2)), np.zeros((0, 2))
        points, other_points = sketch_of(one.place).matches(sketch_of(other.place))
        return (
            project(np.linalg.inv(one.pose), points),
            project(np.linalg.inv(other.pose), other_points),
        )

    return match
