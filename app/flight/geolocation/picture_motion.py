"""Measures how the ground moved through the picture, from an examination's stored frame poses."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from app.flight.store.examination import Examination, ExaminedFrame
from app.flight.store.flight import Flight
from app.geo.pose_refinement import REFERENCE_POINT, PictureMotion
from app.registration.homography import project
from app.registration.keyframe_graph import UNREGISTERED, FramePose, KeyframeGraph

STEP_S, LONGEST_STEP_S = 0.25, 2.5
FRAME_POSE = np.dtype([("keyframe_id", "i8"), ("pose", "f8", (3, 3))])
"""A `FramePose` as a record."""


def sample_frames(flight: Flight, examination: Examination) -> list[ExaminedFrame]:
    """Returns a few examined frames for each second, and every still."""
    return examination.sample(0.01 if flight.has_stills else STEP_S)


def picture_motion(
    flight: Flight, frames: Sequence[ExaminedFrame], graph: KeyframeGraph
) -> PictureMotion:
    """Computes the shift and the turn of the ground from each of the frames to the next."""
    times_s = np.array([frame.time_s for frame in frames])
    sizes = np.array([frame.size for frame in frames]).reshape(-1, 2)
    poses = pose_records(frame.frame_pose for frame in frames)
    longest_s = np.inf if flight.has_stills else LONGEST_STEP_S
    rows = 1 + np.flatnonzero(np.diff(times_s) <= longest_s)
    came_from, turns_deg = np.full((len(frames), 2), np.nan), np.full(len(frames), np.nan)
    came_from[rows], turns_deg[rows] = _steps(graph, poses[rows - 1], poses[rows], sizes[rows])
    return PictureMotion(times_s, sizes, came_from, turns_deg)


def ground_step(
    graph: KeyframeGraph, before: FramePose, now: FramePose, size: tuple[int, int]
) -> tuple[np.ndarray, float]:
    """Returns one frame's `came_from` and its turn, as in `PictureMotion`."""
    came_from, turns_deg = _steps(graph, pose_records([before]), pose_records([now]), [size])
    return came_from[0], float(turns_deg[0])


def pose_records(frame_poses: Iterable[FramePose]) -> np.ndarray:
    return np.array([(each.keyframe_id, each.pose) for each in frame_poses], FRAME_POSE)


def homographies_between(
    graph: KeyframeGraph, sources: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Returns the homography from each frame's pixels to another's, or NaN where the two are not
    registered to each other. Both arrays have the fields of FRAME_POSE."""
    # As complex numbers, pairs are sorted far more quickly than as rows.
    pairs, which = np.unique(
        targets["keyframe_id"] + 1j * sources["keyframe_id"], return_inverse=True
    )
    links = [_link(graph, int(pair.imag), int(pair.real)) for pair in pairs.tolist()]
    return np.linalg.solve(targets["pose"], np.reshape(links, (-1, 3, 3))[which] @ sources["pose"])


def _link(graph: KeyframeGraph, source_id: int, target_id: int) -> np.ndarray:
    ids = source_id, target_id
    is_registered = UNREGISTERED not in ids and all(map(graph.knows, ids))
    link = graph.between(*map(FramePose, ids)) if is_registered else None
    return np.full((3, 3), np.nan) if link is None else link


def _steps(
    graph: KeyframeGraph, before: np.ndarray, now: np.ndarray, sizes: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    back, points = homographies_between(graph, now, before), np.multiply(sizes, REFERENCE_POINT)
    came_from = project(back, points)
    right, down = (project(back, points - (0, 1)) - came_from).T
    return came_from, np.degrees(np.arctan2(right, -down))
