"""Goes from a point in a flight's picture to the ground, and from the ground to a picture."""

import numpy as np
import shapely

from app.flight.geolocation.locate import locate_by_clearest_view
from app.flight.store.edits import TimedBox
from app.flight.store.flight import Flight
from app.flight.store.labels import as_box
from app.geo.camera_poses import CameraPoses
from app.geo.position import Position
from app.geo.projection import footprints_m, pixels_of
from app.registration.homography import within
from app.telemetry.wgs84 import LatLon, offset_m
from app.tracking.tracks import TRACK

_STEP_S, _MOST_MOMENTS = 0.5, 2000
_CENTRE_AND_RIM = np.append(0, np.exp(2j * np.pi * np.arange(32) / 32))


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
    showing_s = times_showing(flight, camera_poses, centre)[:1].tolist()
    return view_at(flight, camera_poses, showing_s[0], centre, radius_m) if showing_s else None


def times_showing(flight: Flight, camera_poses: CameraPoses, point: LatLon) -> np.ndarray:
    """Returns the times of the stills and of some frames that show a point of the ground. The one
    that has it nearest its middle comes first."""
    times_s = _moments_s(flight)
    poses = camera_poses.at(times_s)
    sizes = np.array([flight.segment_at(time_s).size for time_s in times_s.tolist()])
    offsets_m = offset_m(poses["lat"], poses["lon"], *point)
    outlines_m = footprints_m(poses, sizes, flight.geodata.ground) - offsets_m[:, None]
    known = np.flatnonzero(np.isfinite(outlines_m).all(axis=1))
    footprints = shapely.polygons(np.dstack([outlines_m[known].real, outlines_m[known].imag]))
    showing = known[shapely.contains_xy(footprints, 0, 0)]
    return np.asarray(times_s[showing[np.abs(outlines_m[showing].mean(axis=1)).argsort()]])


def view_at(
    flight: Flight, camera_poses: CameraPoses, time_s: float, centre: LatLon, radius_m: float
) -> TimedBox | None:
    """Returns a rough box around a circle on the ground, or None if that frame does not show it."""
    pose, size = camera_poses.at(np.array([time_s])), flight.segment_at(time_s).size
    offsets_m = offset_m(pose["lat"], pose["lon"], *centre) + radius_m * _CENTRE_AND_RIM
    pixels = pixels_of(pose, size, offsets_m, flight.geodata.ground)
    if not within(pixels[0], size):
        return None
    corners = np.clip([np.nanmin(pixels, axis=0), np.nanmax(pixels, axis=0)], 0, size)
    return time_s, as_box(corners.ravel())


def _moments_s(flight: Flight) -> np.ndarray:
    step_s = max(flight.duration_s / _MOST_MOMENTS, _STEP_S)
    return np.concatenate(
        [[e.start_s] if e.still else np.arange(e.start_s, e.end_s, step_s) for e in flight.segments]
    )
