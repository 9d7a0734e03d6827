"""Goes from a point in a flight's picture to the ground, and from the ground to a picture."""

import numpy as np
import shapely

from app.flight.geolocation.locate import locate_by_clearest_view
from app.flight.store.edits import TimedBox
from app.flight.store.flight import Flight
from app.flight.store.labels import as_box
from app.geo.camera import normalized_points
from app.geo.camera_poses import CameraPoses
from app.geo.position import Position
from app.geo.projection import footprints_m, reach_m
from app.telemetry.wgs84 import LatLon, offset_m
from app.tracking.tracks import TRACK

_STEP_S, _MOST_MOMENTS = 0.5, 2000
_GRID = np.mgrid[0:1:121j, 0:1:121j].reshape(2, -1).T  # as shares of a picture's sides


def position_in_picture(
    flight: Flight, camera_poses: CameraPoses, time_s: float, point: np.ndarray
) -> Position | None:
    """Returns the position of a pixel, or None if not even the aircraft's is known."""
    if not flight.geodata.sources:
        return None
    track = np.zeros(1, TRACK)
    track["best_s"], track["best_xyxy"] = time_s, np.tile(point, 2)
    return Position.of(locate_by_clearest_view(flight, camera_poses, track)[0])


def view_of_ground(
    flight: Flight, camera_poses: CameraPoses, centre: LatLon, radius_m: float
) -> TimedBox | None:
    """Returns the frame that has a circle on the ground nearest its middle, with a rough box
    around the circle. It returns None if no frame shows it."""
    times_s, ground = _moments_s(flight), flight.geodata.ground
    poses = camera_poses.at(times_s)
    sizes = np.array([flight.segment_at(time_s).size for time_s in times_s.tolist()])
    offsets_m = offset_m(poses["lat"], poses["lon"], *centre)
    outlines_m = footprints_m(poses, sizes, ground) - offsets_m[:, None]
    known = np.flatnonzero(np.isfinite(outlines_m).all(axis=1))
    footprints = shapely.polygons(np.dstack([outlines_m[known].real, outlines_m[known].imag]))
    showing = known[shapely.contains_xy(footprints, 0, 0)]
    if not len(showing):
        return None
    best = showing[np.abs(outlines_m[showing].mean(axis=1)).argmin()]
    pose, pixels = np.repeat(poses[best : best + 1], len(_GRID)), _GRID * sizes[best]
    reached_m = reach_m(pose, normalized_points(pose, sizes[best], pixels), ground)
    inside = pixels[np.abs(reached_m - offsets_m[best]) <= radius_m]
    if not len(inside):
        return None
    return float(times_s[best]), as_box([*inside.min(axis=0), *inside.max(axis=0)])


def _moments_s(flight: Flight) -> np.ndarray:
    step_s = max(flight.duration_s / _MOST_MOMENTS, _STEP_S)
    return np.concatenate(
        [[e.start_s] if e.still else np.arange(e.start_s, e.end_s, step_s) for e in flight.segments]
    )
