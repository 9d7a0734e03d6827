"""Works out which ground the detector searched, and how many pixels a person had there.

A picture counts only for the ground that lies further inside it than its position error. So a
margin, or a sliver between two strips, is never claimed on the strength of a doubtful position.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import shapely
from shapely import MultiPolygon

from app.geo.projection import GROUND_POINT, project_boxes, yaw_is_unchecked
from app.geo.resolution import LEAST_PX, PERSON_FROM_ABOVE_M
from app.geo.shapes import NO_GROUND, in_degrees, in_metres, repaired, rings_m, union_of
from app.geo.terrain import Ground
from app.geo.views import distinct_views, mesh_px
from app.telemetry.wgs84 import LatLon, offset_m

LEVELS_PX = (0, LEAST_PX, 13, 17, 24, 32)
"""The lengths of a person, in the pixels that the detector searched, at which ground is graded."""
_ROWS, _COLUMNS = 10, 5
_VIEW_STEP = 0.1  # of a picture's shorter side; views that are closer than this add little
_VIEWS_AT_ONCE = 100  # whose points then fit in the processor's cache
_ERROR_STEP = 1.5
# Beyond these, trimming a picture leaves less than the circle that it shows at any heading.
_VAGUE_YAW_DEG, _DOWNWARD_DEG = 8, -80
_TOLERANCE_M = 0.2


@dataclass(frozen=True)
class Coverage:
    """The ground that was searched, in metres from an origin."""

    origin: LatLon
    levels: tuple[MultiPolygon, ...] = (NO_GROUND,) * len(LEVELS_PX)
    """For each of `LEVELS_PX`, the ground on which a person would have had at least that many."""

    @property
    def searched(self) -> MultiPolygon:
        """The ground that was searched at any resolution."""
        return self.levels[0]

    @property
    def seen(self) -> MultiPolygon:
        """The ground that was searched closely enough to find a person."""
        return self.levels[1]

    @property
    def outlines_m(self) -> list[np.ndarray]:
        return rings_m(self.searched)

    @cached_property
    def unseen(self) -> "Coverage":
        """The same ground, as searched by a model that does not look for people."""
        return Coverage(self.origin, (self.searched, *[NO_GROUND] * len(LEVELS_PX[1:])))

    def about(self, origin: LatLon) -> "Coverage":
        """Returns the same ground in metres from another origin."""
        if origin == self.origin:
            return self
        levels = (in_metres(in_degrees(each, self.origin), origin) for each in self.levels)
        return Coverage(origin, tuple(levels))

    def __or__(self, other: "Coverage") -> "Coverage":
        pairs = zip(self.levels, other.about(self.origin).levels, strict=True)
        return Coverage(self.origin, tuple(map(union_of, pairs)))

    def packed(self) -> bytes:
        """Returns it as a WKB collection of its origin, in degrees, and then its levels."""
        origin = shapely.Point(self.origin.lon, self.origin.lat)
        return bytes(shapely.GeometryCollection([origin, *self.levels]).wkb)

    @classmethod
    def unpacked(cls, packed: bytes) -> Self:
        origin, *levels = shapely.from_wkb(packed).geoms
        return cls(LatLon(origin.y, origin.x), tuple(levels))


def coverage_of(
    origin: LatLon,
    poses: np.ndarray,
    sizes: np.ndarray,
    scales: np.ndarray,
    ground: Ground,
    mistimed: Sequence[np.ndarray] = (),
) -> Coverage:
    """Returns the ground that some searched pictures cover. Each has a POSE, a size, and the factor
    by which the network saw it resized. `mistimed` is as for `project_boxes`."""
    kept = distinct_views(poses, origin, ground, _VIEW_STEP, np.round(100 * scales * sizes[:, 0]))
    poses, sizes, scales = poses[kept], sizes[kept], scales[kept]
    mistimed = [each[kept] for each in mistimed]
    yaw_sigma_deg = np.hypot(poses["yaw_doubt_deg"], poses["yaw_bias_deg"])
    any_heading = (yaw_sigma_deg > _VAGUE_YAW_DEG) & (poses["pitch_deg"] < _DOWNWARD_DEG)
    any_heading |= yaw_is_unchecked(poses) | np.isnan(poses["yaw_deg"])
    for each in (poses, *mistimed):
        for name in ("yaw_deg", "yaw_doubt_deg", "yaw_bias_deg"):
            each[name][any_heading] = 0

    points = _project_mesh(poses, sizes, ground, mistimed)
    mesh_m = offset_m(*origin, points["lat"], points["lon"])
    # A piece of a picture runs from its bottom edge up to some row, and is as bad as its worst
    # point. One that looks straight down is a single piece, and a tilted one has several.
    errors_m = np.maximum.accumulate(points["error_m"].max(axis=2), axis=1)
    pixel_m = np.maximum.accumulate(points["size_m"].max(axis=2), axis=1)
    person_px = np.nan_to_num(PERSON_FROM_ABOVE_M * scales[:, None] / pixel_m, nan=-1)
    levels = np.searchsorted(LEVELS_PX, person_px, "right") - 1
    error_grades = np.floor(np.log(errors_m / errors_m[:, :1]) / np.log(_ERROR_STEP))
    next_is_worse = np.diff(levels, append=-1) < 0
    next_is_worse |= np.diff(error_grades, append=np.inf) > 0
    next_is_worse[:, 0] = False
    views, tops = np.nonzero(next_is_worse & (levels >= 0))
    if not len(views):
        return Coverage(origin)

    outlines = _outlines(mesh_m, views, tops)
    pieces = shapely.buffer(outlines, -errors_m[views, tops], join_style="mitre")
    below_m = offset_m(*origin, poses["lat"], poses["lon"])[views]
    pieces = np.where(any_heading[views], _seen_at_any_heading(pieces, below_m), pieces)
    return Coverage(origin, _nested_unions(pieces, levels[views, tops]))


def _project_mesh(
    poses: np.ndarray, sizes: np.ndarray, ground: Ground, mistimed: Sequence[np.ndarray]
) -> np.ndarray:
    """Returns a GROUND_POINT for single pixels all over each picture, in rows from the bottom."""
    points = np.zeros((len(poses), _ROWS, _COLUMNS), GROUND_POINT)
    for start in range(0, len(poses), _VIEWS_AT_ONCE):
        rows = np.arange(start, min(start + _VIEWS_AT_ONCE, len(poses)))
        pixels = mesh_px(sizes[rows], _ROWS, _COLUMNS)[:, ::-1].reshape(-1, 2)
        own_poses, own_sizes, *own_mistimed = (
            each.take(rows.repeat(_ROWS * _COLUMNS), axis=0) for each in (poses, sizes, *mistimed)
        )
        xyxy = np.hstack([pixels, pixels])
        own = project_boxes(own_poses, own_sizes, xyxy, ground, own_mistimed)
        points[rows] = own.reshape(-1, _ROWS, _COLUMNS)
    return points


def _outlines(mesh_m: np.ndarray, views: np.ndarray, tops: np.ndarray) -> np.ndarray:
    """Returns a polygon around each of those views' meshes, from the first row to that top row."""
    outlines = np.empty(len(views), object)
    for top in np.unique(tops).tolist():
        own = mesh_m[views[tops == top], : top + 1]
        ring_m = np.hstack([own[:, 0], own[:, :, -1], own[:, -1, ::-1], own[:, ::-1, 0]])
        outlines[tops == top] = shapely.polygons(np.dstack([ring_m.real, ring_m.imag]))
    # On hills an outline can cross itself.
    return np.asarray(repaired(shapely.simplify(outlines, _TOLERANCE_M, preserve_topology=False)))


def _seen_at_any_heading(pieces: np.ndarray, below_m: np.ndarray) -> np.ndarray:
    """Returns the largest circle in each piece about the point below the camera, if it has one."""
    below = shapely.points(below_m.real, below_m.imag)
    radii_m = np.nan_to_num(shapely.distance(below, shapely.boundary(pieces)))
    return np.asarray(shapely.buffer(below, radii_m * shapely.contains(pieces, below)))


def _nested_unions(pieces: np.ndarray, levels: np.ndarray) -> tuple[MultiPolygon, ...]:
    """Returns, for each level, the union of the pieces of that level and all higher ones."""
    unions = [NO_GROUND]
    for level in reversed(range(len(LEVELS_PX))):
        own = union_of(pieces[levels == level]).simplify(_TOLERANCE_M)
        unions.append(union_of([unions[-1], repaired(own)]))
    return tuple(reversed(unions[1:]))
