"""Measures the motion between two frames by optical flow: the camera's, and that of points."""

from dataclasses import dataclass

import cv2
import numpy as np

from app.registration.keyframe_graph import FramePose
from detector.images import Picture

_WORKING_SIDE_PX = 1440
_CAMERA_SIDE_PX = 480
_CAMERA_GRID = (12, 8)
_LEAST_AGREEING_POINTS = 14
_WINDOW_PX = 17
_ROUND_TRIP_PX = 1.5  # a point followed there and back must return to within this


@dataclass(frozen=True)
class FlowFrame:
    """A frame's grey copies for optical flow. Points and motions are in the full frame's pixels."""

    size: tuple[int, int]
    fine: np.ndarray
    coarse: np.ndarray

    @classmethod
    def of(cls, pixels: Picture) -> "FlowFrame":
        fine = _halved_to(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), _WORKING_SIDE_PX)
        coarse = _halved_to(fine, _CAMERA_SIDE_PX)
        # Levelled, so that a change of exposure is not taken for a cut.
        shift = 128 - cv2.mean(coarse)[0]
        fine, coarse = (cv2.addWeighted(grey, 1, grey, 0, shift) for grey in (fine, coarse))
        return cls((pixels.shape[1], pixels.shape[0]), fine, coarse)


@dataclass(frozen=True)
class PosedFrame:
    """A frame whose pose is known, from which a nearby frame's can be estimated."""

    flow: FlowFrame
    frame_pose: FramePose

    def pose_of(self, other: FlowFrame) -> np.ndarray | None:
        """Returns the homography from the other frame's pixels to this frame's keyframe."""
        motion = camera_motion(other, self.flow)
        return None if motion is None else self.frame_pose.pose @ motion


def camera_motion(before: FlowFrame, after: FlowFrame) -> np.ndarray | None:
    """Returns the 3x3 affine map that most of the picture follows, or None if there is none, as
    over a cut or blank water."""
    if before.size != after.size:
        return None
    scale = before.coarse.shape[1] / before.size[0]
    axes = (
        (np.arange(n) + 0.5) / n * side for n, side in zip(_CAMERA_GRID, before.size, strict=True)
    )
    start = np.stack(np.meshgrid(*axes), axis=2).reshape(-1, 2) * scale
    end, reliable = forward_backward_flow(before.coarse, after.coarse, start, start, levels=3)
    if reliable.sum() < _LEAST_AGREEING_POINTS:
        return None
    matrix, agree = cv2.estimateAffine2D(start[reliable], end[reliable], ransacReprojThreshold=1.0)
    if matrix is None or agree.sum() < _LEAST_AGREEING_POINTS:
        return None
    return np.vstack([matrix * (1, 1, 1 / scale), (0, 0, 1)])


def follow(
    before: FlowFrame, after: FlowFrame, points: np.ndarray, guesses: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Returns where each point went, and whether that can be trusted."""
    scale = before.fine.shape[1] / before.size[0]
    end, reliable = forward_backward_flow(
        before.fine, after.fine, points * scale, guesses * scale, levels=2
    )
    return end / scale, reliable


def forward_backward_flow(
    before: np.ndarray,
    after: np.ndarray,
    start: np.ndarray,
    guess: np.ndarray,
    levels: int,
    window_px: int = _WINDOW_PX,
) -> tuple[np.ndarray, np.ndarray]:
    """Returns where each point of one grey picture is in another, and whether it came back."""

    def flow(a: np.ndarray, b: np.ndarray, points: np.ndarray, near: np.ndarray) -> np.ndarray:
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            a,
            b,
            points.astype(np.float32),
            near.astype(np.float32),
            winSize=(window_px, window_px),
            maxLevel=levels,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        lost[:] |= found[:, 0] == 0
        return moved

    lost = np.zeros(len(start), bool)
    end = flow(before, after, start, guess)
    back = flow(after, before, end, start + end - guess)
    return end, ~lost & (np.linalg.norm(back - start, axis=1) < _ROUND_TRIP_PX)


def _halved_to(grey: np.ndarray, side_px: int) -> np.ndarray:
    while max(grey.shape) > side_px and min(grey.shape) > 1:
        grey = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return grey
