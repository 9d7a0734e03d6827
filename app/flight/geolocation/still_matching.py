"""Matches features between stills by their thumbnails, so that no picture is read again."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from app.geo.still_links import Matcher
from app.registration.homography import project
from app.registration.keyframe_graph import UNREGISTERED, FramePose
from app.registration.thumbnail import Thumbnail

_THUMBNAILS_KEPT = 200  # about 400 kB each; enough to reach the last strip of most surveys


def thumbnail_matcher(
    frame_poses: Sequence[FramePose], load_thumbnail: Callable[[int], Thumbnail]
) -> Matcher:
    """Returns a matcher that sees each still through its keyframe's thumbnail. That is the still's
    own, except in flights from older engines."""
    thumbnail_of = lru_cache(_THUMBNAILS_KEPT)(load_thumbnail)

    def match(first: int, second: int) -> tuple[np.ndarray, np.ndarray]:
        one, other = frame_poses[first], frame_poses[second]
        if UNREGISTERED in (one.keyframe_id, other.keyframe_id):
            return np.zeros((0, 2)), np.zeros((0, 2))
        points, other_points = thumbnail_of(one.keyframe_id).matches(
            thumbnail_of(other.keyframe_id)
        )
        return (
            project(np.linalg.inv(one.pose), points),
            project(np.linalg.inv(other.pose), other_points),
        )

    return match
