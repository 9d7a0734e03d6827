"""Keeps a feed's flight path and searched ground for the map, at a cost that stays small."""

from collections import deque
from dataclasses import replace

import numpy as np

from app.flight.review.map_data import MapData
from app.geo.camera_poses import CameraPoses
from app.geo.coverage import Coverage, coverage_of
from app.geo.shapes import rough_rings_m
from app.geo.terrain import FlatGround
from app.telemetry.wgs84 import first_fix, offset_m

_PATH_STEP_S, _MOST_PATH_POINTS = 1.0, 300
_MOST_CORNERS, _FINEST_M = 800, 0.1  # the map is painted in the thread that shows the video
_COVER_EVERY_S, _MOST_FRAMES = 2.0, 200
_SECOND_LOOK_S = 20.0  # by then the yaw has usually been checked, and the video's delay measured


class FlownGround:
    """A frame counts only for the ground that its position error leaves no doubt of. So it is
    counted at once, and again when that error has had time to shrink."""

    def __init__(self) -> None:
        self.coverage: Coverage | None = None
        self.chart: MapData | None = None
        """The last five minutes' path and all of the searched ground, with no sightings."""
        self._path = deque[tuple[float, complex]](maxlen=_MOST_PATH_POINTS)
        self._frames = deque[tuple[float, tuple[int, int], float]](maxlen=_MOST_FRAMES)
        self._outlines_m: list[np.ndarray] = []
        self._tolerance_m = _FINEST_M
        self._covered_s = self._looked_s = -np.inf

    def add_searched(self, time_s: float, size: tuple[int, int], scale: float) -> None:
        self._frames.append((time_s, size, scale))

    def update(self, camera_poses: CameraPoses, pose: np.ndarray) -> None:
        """Takes an array of the aircraft's latest POSE, and covers the frames before it."""
        time_s, fix = float(pose["time_s"][0]), first_fix(pose)
        if not fix or (self._path and time_s - self._path[-1][0] < _PATH_STEP_S):
            return
        self.coverage = self.coverage or Coverage(fix)
        origin = self.coverage.origin
        self._path.append((time_s, complex(offset_m(*origin, *fix))))
        if due := self._take_due_frames(time_s):
            times_s, sizes, scales = map(np.array, zip(*due, strict=True))
            poses, mistimed = camera_poses.at(times_s), camera_poses.mistimed(times_s)
            self.coverage |= coverage_of(origin, poses, sizes, scales, FlatGround(), mistimed)
            self._outlines_m = self._outlines_of(self.coverage)
        path_s, path_m = map(np.array, zip(*self._path, strict=True))
        blank = MapData.blank(origin)
        self.chart = replace(blank, path_s=path_s, path_m=path_m, examined_m=self._outlines_m)

    def _outlines_of(self, coverage: Coverage) -> list[np.ndarray]:
        """Returns outlines that coarsen as the ground grows. They shrink too, so no gap closes."""
        while True:
            outlines_m = rough_rings_m(coverage.searched, -self._tolerance_m)
            if sum(map(len, outlines_m)) <= _MOST_CORNERS:
                return outlines_m
            self._tolerance_m *= 1.5

    def _take_due_frames(self, now_s: float) -> list[tuple[float, tuple[int, int], float]]:
        if now_s - self._looked_s < _COVER_EVERY_S:
            return []
        self._looked_s = now_s
        due = []
        while self._frames and self._frames[0][0] < now_s - _SECOND_LOOK_S:
            due.append(self._frames.popleft())
        due += [frame for frame in self._frames if self._covered_s < frame[0] <= now_s]
        if due:
            self._covered_s = max(self._covered_s, due[-1][0])
        return due
