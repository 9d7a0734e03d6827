"""Finds small patches of a frame that differ from both the frame before and the one after.

The stored poses lay the frames over each other as if the ground were flat. A coarse grid of optical
flow then takes out the parallax of hills, woods and roofs, but is too coarse to follow a walker.
Waves and leaves change everywhere at once, so no patch of them stands out from its neighbours.
"""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import median_filter

from app.analysis.clues.blobs import Reduced, strongest_peaks
from app.analysis.clues.local_contrast import ContrastTest
from app.analysis.clues.samples import STEP_S, Sample
from app.registration.homography import project
from app.registration.keyframe_graph import KeyframeGraph
from app.registration.optical_flow import forward_backward_flow

_LONGEST_PX, _FLOW_SIDE_PX = 2000, 640
_GRID_COLUMNS = 28
_LONGEST_STEP_S = 3 * STEP_S
_PEAKS = 60
_CLUTTER_PX = 81
_TEST = ContrastTest(radius_px=64, full_side_px=5, noise=6, clutter_share=0.05, strong=3)
_SLACK = np.ones((3, 3), np.uint8)  # a pixel may match any of those next to its place


class _Frame(NamedTuple):
    sample: Sample
    reduced: Reduced
    small_grey: np.ndarray


class ChangeSearch:
    """Takes a video's sampled frames in order, and answers for the one before the last."""

    def __init__(self, graph: KeyframeGraph) -> None:
        self._graph = graph
        self._frames = deque[_Frame](maxlen=3)

    def add(self, sample: Sample) -> tuple[Sample, np.ndarray] | None:
        """Returns the previous frame with its BLOB records, if it has a frame on each side."""
        if self._frames:
            last = self._frames[-1].sample
            if last.size != sample.size or sample.time_s - last.time_s > _LONGEST_STEP_S:
                self._frames.clear()
        factor = -(-max(sample.size) // _LONGEST_PX)
        reduced = Reduced.by(factor, sample.pixels, sample.scale_at)
        grey = cv2.cvtColor(reduced.pixels, cv2.COLOR_RGB2GRAY)
        shrink = 1 / -(-max(grey.shape) // _FLOW_SIDE_PX)
        small = cv2.resize(grey, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        self._frames.append(_Frame(sample, reduced, small))
        if len(self._frames) < 3:
            return None
        before, middle, after = self._frames
        change = cv2.blur(
            cv2.min(self._change(middle, before), self._change(middle, after)), (5, 5)
        )
        clutter = cv2.blur(change, (_CLUTTER_PX, _CLUTTER_PX))
        points = strongest_peaks(cv2.addWeighted(change, 1, clutter, -3, 0), 9, _PEAKS, _TEST.noise)
        return middle.sample, _TEST.blobs(middle.reduced, change, points)

    def _change(self, frame: _Frame, other: _Frame) -> np.ndarray:
        """Returns by how many levels each pixel lies outside those at its place in the other frame,
        in the channel where that is most. It is 0 where the other frame does not reach."""
        pixels = frame.reduced.pixels
        guess = self._graph.between(frame.sample.frame_pose, other.sample.frame_pose)
        shifts = _shifts_px(frame, other, np.eye(3) if guess is None else guess)
        height, width = pixels.shape[:2]
        # WARP_RELATIVE_MAP would save the sums, but gives wrong pixels with a transparent border.
        x, y = (cv2.resize(shifts[..., axis], (width, height)) for axis in (0, 1))
        x = x + np.arange(width, dtype=np.float32)
        y = y + np.arange(height, dtype=np.float32)[:, None]
        laid = pixels.copy()
        cv2.remap(other.reduced.pixels, x, y, cv2.INTER_LINEAR, laid, cv2.BORDER_TRANSPARENT)
        brighter = cv2.subtract(pixels, cv2.dilate(laid, _SLACK))
        darker = cv2.subtract(cv2.erode(laid, _SLACK), pixels)
        red, green, blue = cv2.split(cv2.max(brighter, darker))
        return cv2.max(cv2.max(red, green), blue)


def _shifts_px(frame: _Frame, other: _Frame, to_other: np.ndarray) -> np.ndarray:
    """Returns how far the middle of each cell of a grid has moved in the other reduced picture."""
    height, width = frame.small_grey.shape
    to_small = np.diag([*np.divide((width, height), frame.sample.size), 1])
    to_other = to_small @ to_other @ np.linalg.inv(to_small)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    laid = cv2.warpPerspective(other.small_grey, to_other, (width, height), flags=flags)
    rows = max(round(_GRID_COLUMNS * height / width), 1)
    cells = np.dstack(np.meshgrid(range(_GRID_COLUMNS), range(rows))).reshape(-1, 2) + 0.5
    points = cells * (width / _GRID_COLUMNS, height / rows) - 0.5
    ends, is_reliable = forward_backward_flow(frame.small_grey, laid, points, points, levels=2)
    flow = ends - points
    flow[~is_reliable] = np.median(flow[is_reliable], axis=0) if is_reliable.any() else 0
    flow = median_filter(flow.reshape(rows, -1, 2), (3, 3, 1)).reshape(-1, 2)
    shifts = np.nan_to_num(project(to_other, points + flow) - points, nan=width)
    enlargement = frame.reduced.pixels.shape[1] / width
    return (shifts * enlargement).reshape(rows, -1, 2).astype(np.float32)
