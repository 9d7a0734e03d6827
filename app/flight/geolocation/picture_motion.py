"""Measures how the ground moved through the picture, from an examination's stored frame poses."""

import itertools
from collections.abc import Sequence

import numpy as np

from app.flight.store.examination import Examination, ExaminedFrame
from app.flight.store.flight import Flight
from app.geo.pose_refinement import REFERENCE_POINT, PictureMotion
from app.registration.homography import project
from app.registration.keyframe_graph import UNREGISTERED, FramePose, KeyframeGraph
from app.system.threads.progress import OnProgress

STEP_S, LONGEST_STEP_S = 0.25, 2.5


def sample_frames(flight: Flight, examination: Examination) -> list[ExaminedFrame]:
    """Returns a few examined frames for each second, and every still."""
    return examination.sample(0.01 if flight.has_stills else STEP_S)


def picture_motion(
    flight: Flight,
    frames: Sequence[ExaminedFrame],
    graph: KeyframeGraph,
    progress: OnProgress,
) -> PictureMotion:
    """Computes the shift and the turn of the ground from each of the frames to the next."""
    came_from, turns_deg = np.full((len(frames), 2), np.nan), np.full(len(frames), np.nan)
    longest_s = np.inf if flight.has_stills else LONGEST_STEP_S
    for row, (before, frame) in enumerate(itertools.pairwise(frames), 1):
        progress(row / len(frames))
        if frame.time_s - before.time_s <= longest_s:
            step = ground_step(graph, before.frame_pose, frame.frame_pose, frame.size)
            came_from[row], turns_deg[row] = step
    times_s = np.array([frame.time_s for frame in frames])
    sizes = np.array([frame.size for frame in frames]).reshape(-1, 2)
    return PictureMotion(times_s, sizes, came_from, turns_deg)


def ground_step(
    graph: KeyframeGraph, before: FramePose, now: FramePose, size: tuple[int, int]
) -> tuple[np.ndarray, float]:
    """Returns one frame's `came_from` and its turn, as in `PictureMotion`."""
    keyframe_ids = before.keyframe_id, now.keyframe_id
    registered = UNREGISTERED not in keyframe_ids and all(map(graph.knows, keyframe_ids))
    if not registered or (back := graph.between(now, before)) is None:
        return np.full(2, np.nan), np.nan
    point = np.multiply(size, REFERENCE_POINT)
    came_from, above = project(back, np.array([point, point - (0, 1)]))
    right, down = above - came_from
    return came_from, float(np.degrees(np.arctan2(right, -down)))
