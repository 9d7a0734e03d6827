"""Finds which stills overlap, and how each such pair lies on the ground by its pictures."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from app.geo.camera import focal_px, normalized_points
from app.geo.projection import reach_m
from app.geo.terrain import Ground
from app.telemetry.wgs84 import apart_m

Matcher = Callable[[int, int], tuple[np.ndarray, np.ndarray]]
"""Takes two stills' indices, and returns pixels in the first and the pixels in the second that look
the same. Many of the matches may be false."""

GPS_SLACK_M = 4.0
"""The most by which two nearby stills' fixes may misstate the offset between them."""
_NEAREST_STILLS = 6
_LEAST_MATCHES = 10  # unrelated pictures agree on three or four by chance
_TOLERANCE = 0.016  # of the picture's longer side; loose, since trees and roofs are not flat
_LEAST_SPREAD = 3.0  # tolerances; matches closer together may all be on one moving object
_MOST_RESCALING = 1.6
_SAME_PIXEL = 0.003  # of the longer side too


class Link(NamedTuple):
    """The similarity transform from another still's view of the ground to this one's.

    A point that the other's tags put at offset `p` is at `offset_m + turn * p` by this one's.
    """

    offset_m: complex
    turn: complex

    def inverse(self) -> "Link":
        return Link(-self.offset_m / self.turn, 1 / self.turn)

    def then(self, onward: "Link") -> "Link":
        return Link(self.offset_m + self.turn * onward.offset_m, self.turn * onward.turn)


def candidate_pairs(poses: np.ndarray) -> list[tuple[int, int]]:
    """Pairs each still with the one before it and the few nearest by GPS. Headings play no part,
    since they may be wrong. The pairs are sorted, so that few pictures are needed at a time."""
    if len(poses) < 2:
        return []
    from scipy.spatial import KDTree  # slow to load, and `detect` on one picture does without it

    offsets_m = apart_m(poses[0], poses)
    points = np.column_stack([offsets_m.real, offsets_m.imag])
    _, nearest = KDTree(points).query(points, min(_NEAREST_STILLS + 1, len(poses)))
    pairs = {(still, still - 1) for still in range(1, len(poses))}
    for still, others in enumerate(nearest.tolist()):
        pairs |= {(max(still, other), min(still, other)) for other in others if other != still}
    return sorted(pairs)


def fit_link(
    poses: np.ndarray, sizes: np.ndarray, pixels: tuple[np.ndarray, np.ndarray], ground: Ground
) -> Link | None:
    """Fits a link to two stills' matched pixels. Returns None if they show no ground in common.

    However the camera is tilted, a wrong heading only turns its view about the point below it. So
    the two views differ on the ground by a similarity, which two true matches determine.
    """
    if len(pixels[0]) < _LEAST_MATCHES:
        return None
    first_m, second_m = (
        _on_ground_m(poses[[still]], sizes[still], pixels[still], ground) for still in (0, 1)
    )
    projected = np.isfinite(first_m + second_m)
    if abs(apart_m(poses[0], poses[1])) > GPS_SLACK_M:
        # What keeps its place in the picture flies along: a caption, a leg, or dirt on the lens.
        projected &= np.linalg.norm(pixels[0] - pixels[1], axis=1) > _SAME_PIXEL * sizes[0].max()
    first_m, second_m = first_m[projected], second_m[projected]
    if len(first_m) < _LEAST_MATCHES:
        return None
    range_m = np.hypot(np.median(np.abs(first_m)), ground.clearance_m(poses[:1])[0])
    tolerance_m = _TOLERANCE * range_m * sizes[0].max() / focal_px(poses[0], sizes[0])
    matrix, agree = cv2.estimateAffinePartial2D(
        np.column_stack([second_m.real, second_m.imag]),
        np.column_stack([first_m.real, first_m.imag]),
        ransacReprojThreshold=float(tolerance_m),
    )
    if matrix is None:
        return None
    link = Link(complex(*matrix[:, 2]), complex(*matrix[:, 0]))
    agreeing_m = np.unique(first_m[agree[:, 0] > 0])  # one point can hold several features
    convincing = (
        len(agreeing_m) >= _LEAST_MATCHES
        and agreeing_m.std() >= _LEAST_SPREAD * tolerance_m
        and 1 / _MOST_RESCALING < abs(link.turn) < _MOST_RESCALING
    )
    return link if convincing else None


def _on_ground_m(
    pose: np.ndarray, size: np.ndarray, pixels: np.ndarray, ground: Ground
) -> np.ndarray:
    poses = np.repeat(pose, len(pixels))
    return reach_m(poses, normalized_points(poses, size, pixels), ground)
