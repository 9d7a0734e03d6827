"""Lays a line or zone on a flight's frames, from another flight or from the map, and back again."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from app.counting.lines_and_zones import LineOrZone
from app.counting.pins import pins_of
from app.flight.counts.coverage import spread_over
from app.flight.review.review import Review
from app.flight.sites.alignment import Alignment, align_flights
from app.flight.sites.ground import FlightGround
from app.geo.views import mesh_px
from app.registration.homography import project, within
from app.registration.keyframe_graph import FramePose
from app.system.threads.progress import OnProgress

_NEAR = 0.2  # of a picture's sides: a frame can lie this far beyond its keyframe
_MESH = 7
# In picture sides: how far a flight's own links may put a shape from where the other flight does.
_PICTURE_TOLERANCE, _GPS_TOLERANCE = 0.01, 0.15


class Layout(NamedTuple):
    """A line or zone on a plane, and how each of a flight's keyframes lies on that plane."""

    shape: LineOrZone
    to_plane: np.ndarray
    """A homography for each keyframe, or NaN."""
    by_pictures: np.ndarray
    """Marks the keyframes whose homography owes nothing to GPS."""


def layout_from(source: Review, shape: LineOrZone, alignment: Alignment) -> Layout | None:
    """Returns how the second flight of an alignment lies under a shape of the first, or None if the
    shape is on no steady ground."""
    to_plane, starts = source.shape_to_plane(shape), {}
    for time_s in [pin.time_s for pin in shape.pins] or [shape.time_s]:
        if (pose := source.pose_at(time_s)) and pose.keyframe_id >= 0:
            link = source.to_shape(shape, time_s, FramePose(pose.keyframe_id))
            if link is not None:
                starts[pose.keyframe_id] = to_plane @ link
    if not (starts and (on_plane := shape.with_fixed_directions().moved(to_plane, 0))):
        return None
    routes = alignment.routes_from(list(starts))
    from_starts = np.array([starts.get(start, np.eye(3)) for start in routes.starts.tolist()])
    return Layout(on_plane, from_starts.reshape(-1, 3, 3) @ routes.homographies, routes.by_pictures)


def carry_shapes(
    source: Review, target: Review, shapes: Sequence[LineOrZone], progress: OnProgress
) -> list[LineOrZone | None]:
    """Returns one flight's lines and zones in another's frames, with None for any that those do not
    show. It saves nothing."""
    alignment = align_flights(source, target, progress)
    return [_carried(source, shape, target, alignment) for shape in shapes]


def _carried(
    source: Review, shape: LineOrZone, target: Review, alignment: Alignment
) -> LineOrZone | None:
    if not (layout := layout_from(source, shape, alignment)):
        return None
    near = keyframes_near(layout, alignment.second)
    placed = _pinned(layout, target, alignment.second, near)
    if not placed:
        return None
    by_gps = shape.by_gps or bool(layout.by_pictures[near].mean() < 0.5)
    return replace(placed, by_gps=by_gps)


def shape_from_map(
    review: Review, ground: FlightGround, shape: LineOrZone, corners_m: np.ndarray
) -> LineOrZone | None:
    """Returns a line or zone moved to those corners on the flight's own map, or None if no frame
    shows any of it."""
    told_m = np.column_stack([corners_m.real, corners_m.imag])
    adjusted_m = _through_best_view(
        ground, np.linalg.inv(ground.told_to_map), told_m, ground.to_map
    )
    if adjusted_m is None:
        return None
    corners = tuple((x, y) for x, y in adjusted_m.tolist())
    on_map = replace(shape.with_fixed_directions() if shape.points else shape, points=corners)
    layout = Layout(replace(on_map, by_gps=False), ground.to_map, np.zeros(len(ground), bool))
    return _pinned(layout, review, ground, keyframes_near(layout, ground))


def corners_on_map(review: Review, ground: FlightGround, shape: LineOrZone) -> np.ndarray | None:
    """Returns a line's or zone's corners in metres on the flight's map, or None if it has no place
    there."""
    to_frames = np.full((len(ground), 3, 3), np.nan)
    for row in np.flatnonzero(ground.is_located).tolist():
        if (link := review.to_shape(shape, ground.times_s[row], FramePose(row))) is not None:
            to_frames[row] = np.linalg.inv(link)
    corners_m = _through_best_view(ground, to_frames, np.array(shape.points), ground.told_to_map)
    return None if corners_m is None else corners_m @ (1, 1j)


def _through_best_view(
    ground: FlightGround, to_frames: np.ndarray, points: np.ndarray, from_frames: np.ndarray
) -> np.ndarray | None:
    """Takes each point into the keyframe that has it nearest its middle, which is the one that the
    map's picture shows there, and out again. There is a homography each way for each keyframe."""
    pixels = project(to_frames[:, None], points)
    results = project(from_frames[:, None], pixels)
    offsets = np.abs(pixels / ground.sizes[:, None] - 0.5).max(axis=-1)
    best = np.where(np.isfinite(results[..., 0]), offsets, np.inf).argmin(axis=0)
    results = results[best, np.arange(len(points))]
    return results if np.isfinite(results).all() else None


def keyframes_near(layout: Layout, ground: FlightGround) -> np.ndarray:
    """Returns the ids of the keyframes that show part of the shape, or nearly do."""
    shape, sizes = layout.shape, ground.sizes[:, None]
    points = np.vstack([shape.points, spread_over(shape)])
    pixels = project(np.linalg.inv(layout.to_plane)[:, None], points)
    is_near = within(pixels, sizes, -_NEAR * sizes).any(axis=1)
    if not shape.is_line:  # a picture can fit between the points of a very large zone
        mesh = mesh_px(ground.sizes, _MESH, _MESH).reshape(len(ground), _MESH**2, 2)
        on_plane = project(layout.to_plane[:, None], mesh)
        is_near |= shape.contains(on_plane.reshape(-1, 2)).reshape(-1, _MESH**2).any(axis=1)
    return np.flatnonzero(is_near)


def _pinned(
    layout: Layout, review: Review, ground: FlightGround, near: np.ndarray
) -> LineOrZone | None:
    """Returns the shape in the pixels of the keyframe that shows it best, with any pins it needs.

    One that fits in that keyframe follows the flight's own links wherever they roughly agree, since
    a line that jumped with the errors of GPS would be crossed by things that stand still.
    """
    to_plane, sizes = layout.to_plane[near], ground.sizes[near]
    corners = project(np.linalg.inv(to_plane)[:, None], np.array(layout.shape.points))
    reaches = np.nan_to_num(np.abs(corners / sizes[:, None] - 0.5), nan=np.inf).max(axis=(1, 2))
    if not np.isfinite(reaches).any():
        return None
    best = int(np.argmin(reaches + 0.25 * ~layout.by_pictures[near]))
    shape = layout.shape.moved(np.linalg.inv(to_plane[best]), float(ground.times_s[near[best]]))
    assert shape
    follows_links = np.zeros(len(near), bool)
    for row in range(len(near)) if shape.is_within(tuple(sizes[best])) else ():
        link = review.keyframe_graph.between(FramePose(int(near[row])), FramePose(int(near[best])))
        if link is not None:
            misses_px = np.abs(project(np.linalg.inv(link), np.array(shape.points)) - corners[row])
            tolerance = _PICTURE_TOLERANCE if layout.by_pictures[near[row]] else _GPS_TOLERANCE
            if misses_px.max() <= tolerance * sizes[row].max():
                to_plane[row], follows_links[row] = to_plane[best] @ link, True
    return replace(
        shape, pins=() if follows_links.all() else pins_of(ground.times_s[near], to_plane)
    )
