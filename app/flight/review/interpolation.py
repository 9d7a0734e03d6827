"""Interpolates boxes for the frames that were skipped between two examined ones."""

import numpy as np

from app.flight.store.examination import Examination, ExaminedFrame
from app.registration.homography import move_boxes
from app.registration.keyframe_graph import FramePose, KeyframeGraph


def frame_between(
    examination: Examination, graph: KeyframeGraph, time_s: float
) -> ExaminedFrame | None:
    """Interpolates the boxes of the tracks that are in the examined frames on both sides of a time.
    Returns None if those frames are too far apart. The frame that it makes has the number 0."""
    bridge_s = examination.bridge_s
    near = list(examination.frames(time_s - bridge_s, time_s + bridge_s))
    before = next((frame for frame in reversed(near) if frame.time_s < time_s), None)
    after = next((frame for frame in near if frame.time_s > time_s), None)
    if not (before and after and before.size == after.size):
        return None
    if after.time_s - before.end_s > bridge_s or not graph.knows(after.frame_pose.keyframe_id):
        return None
    share = (time_s - before.time_s) / (after.time_s - before.time_s)
    after_to_before = graph.between(after.frame_pose, before.frame_pose)
    after_to_before = (
        np.eye(3) if after_to_before is None else after_to_before / after_to_before[2, 2]
    )
    to_before = np.eye(3) + share * (after_to_before - np.eye(3))
    _, first, second = np.intersect1d(
        before.boxes["track"], after.boxes["track"], return_indices=True
    )
    boxes = before.boxes[first]
    shift = move_boxes(after_to_before, after.boxes["xyxy"][second]) - boxes["xyxy"]
    boxes["xyxy"] = move_boxes(np.linalg.inv(to_before), boxes["xyxy"] + share * shift)
    frame_pose = FramePose(before.frame_pose.keyframe_id, before.frame_pose.pose @ to_before)
    boxes = boxes[np.isfinite(boxes["xyxy"][:, 0])]
    return ExaminedFrame(time_s, time_s, 0, before.size, frame_pose, boxes)
