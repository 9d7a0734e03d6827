"""The default planner for stills. It searches closely only the ground that is not yet finished.

All of each still gets the coarse levels of the pyramid, which find vehicles and whatever is large.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from app.analysis.engine import EngineFrame
from app.analysis.surveys.baselines import Baselines
from app.analysis.surveys.coverage import Coverage
from app.geo.camera_poses import CameraPoses
from app.geo.resolution import pixels_per_metre
from app.geo.terrain import Ground
from app.registration.homography import sides
from app.registration.keyframe_graph import KeyframeGraph
from detector.boxes import Detections, areas
from detector.images import Picture
from detector.inference.merging import suppress_duplicates
from detector.inference.pyramid import WANTED_PX_PER_M, merge_levels, pyramid_scales
from detector.inference.stills import least_px_per_m, still_scale
from detector.inference.tiling import PYRAMID_OVERLAP_PX

_SCALE_STEP = 0.05
_BORDER_PX = 4


class _Plan(NamedTuple):
    scale: float
    coarse_scale: float
    windows: np.ndarray


class SurveyPlanner:
    """Plans one pass's stills, which must come in order, also when the pass is resumed."""

    def __init__(self, classes: Sequence[str], camera_poses: CameraPoses, ground: Ground) -> None:
        self._classes, self._camera_poses, self._ground = classes, camera_poses, ground
        self._graph, self._baselines, self._coverage = KeyframeGraph(), Baselines(), Coverage()
        self._plans: dict[float, _Plan] = {}

    def plan(self, frame: EngineFrame) -> float:
        """Plans a registered still. Returns the largest scale at which all of it is searched."""
        size, (_, keyframe, jpeg) = frame.size, frame.registration
        pose, windows = self._camera_poses.at(np.array([frame.time_s])), np.array([[0, 0, *size]])
        px_per_m = least_px_per_m(size, partial(pixels_per_metre, pose, size, self._ground))
        if keyframe:
            links = {
                other: link for other, link in keyframe.links.items() if self._graph.knows(other)
            }
            self._graph.add(replace(keyframe, links=links))
            overlapping = self._graph.overlapping(keyframe.id)
            if math.isnan(px_per_m):
                px_per_m = self._baselines.px_per_m(keyframe.id, size, pose[0], overlapping)
        scale = close_scale(px_per_m, size)
        if keyframe:
            windows = self._coverage.windows(frame.time_s, keyframe, jpeg, scale, overlapping)
        is_whole = areas(windows).sum() == size[0] * size[1]
        coarse_scale = scale if is_whole else [*pyramid_scales(size, scale), scale / 2][1]
        self._plans[frame.time_s] = _Plan(scale, coarse_scale, windows)
        return coarse_scale

    def search(
        self,
        frame: EngineFrame,
        find: Callable[[float], Detections],
        find_unscaled: Callable[[Picture], Detections],
    ) -> Detections:
        """Returns a planned still's boxes. `find` searches all of it as a pyramid from a scale."""
        assert frame.pixels is not None
        scale, coarse_scale, windows = self._plans[frame.time_s]
        if coarse_scale == scale:
            return find(scale)
        parts = [_find_in_window(frame.pixels, each, scale, find_unscaled) for each in windows]
        close = suppress_duplicates(Detections.join([Detections.empty(), *parts]))
        return merge_levels([close, find(coarse_scale)], [scale, coarse_scale], self._classes)


def close_scale(px_per_m: float, size: tuple[int, int]) -> float:
    """Returns a still's usual scale, less most of what that is rounded up by."""
    exact = np.ceil(WANTED_PX_PER_M / px_per_m / _SCALE_STEP) * _SCALE_STEP
    least = still_scale(size, math.inf)
    return float(np.fmin(exact.clip(min=least), still_scale(size, px_per_m)))


def _find_in_window(
    pixels: Picture, window: np.ndarray, scale: float, find: Callable[[Picture], Detections]
) -> Detections:
    """Returns the boxes in a window and its margin, without those that the margin's end cuts."""
    height, width, _ = pixels.shape
    widened = window + np.array([-1, -1, 1, 1]) * PYRAMID_OVERLAP_PX / 2 / scale
    window = widened.clip(0, [width, height] * 2).astype(int)
    left, top, right, bottom = window.tolist()
    size = (sides(window) * scale).round().astype(int).clip(min=1)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    piece = cv2.resize(pixels[top:bottom, left:right], size.tolist(), interpolation=method)
    found = find(np.asarray(piece, np.uint8))
    xyxy = found.xyxy * np.tile(sides(window) / size, 2) + np.tile(window[:2], 2)
    is_border = window != (0, 0, width, height)
    is_cut = ((np.abs(xyxy - window) < _BORDER_PX / scale) & is_border).any(axis=1)
    return replace(found, xyxy=xyxy.astype(np.float32))[~is_cut]
