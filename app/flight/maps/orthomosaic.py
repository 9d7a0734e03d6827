"""Builds a flight's orthomosaic from its own pictures, and keeps it as a GeoTIFF in its folder."""

import hashlib
import math
import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from app.flight.geolocation.positions import Positions
from app.flight.store.flight import Flight
from app.flight.store.footage import Footage
from app.flight.store.records import encode
from app.flight.store.spans import Span
from app.geo.camera_poses import CameraPoses
from app.geo.orthomosaic import Orthomosaic, shows_ground
from app.geo.views import distinct_views
from app.home.paths import home
from app.system.threads.progress import OnProgress
from app.telemetry.wgs84 import LatLon, first_fix
from detector.atomic import write_atomically
from detector.errors import UserError
from detector.images import read_picture

FILE_NAME = ".orthomosaic.tif"  # hidden, or importing a folder around it would take it for a still
MOST_PICTURES = 600
_REVISION = 1
"""Raise it with any change that gives another picture, to have every flight's built again."""
_MOMENT_S = 0.5
_STILL_STEP, _VIDEO_STEP = 0.1, 0.35  # between the pictures used, in their shorter sides
_KEYFRAME_WITHIN_S = 1.0
_LEAST_HEIGHT_M = 5


def cached_orthomosaic(flight: Flight, positions: Positions) -> Path | None:
    """Returns the flight's orthomosaic, if one has been built with the poses that it now has."""
    from app.geo.rasters import basis_of  # GDAL is slow to load

    path = _cache_path(flight)
    return path if basis_of(path) == _basis(flight, positions) else None


def orthomosaic_of(flight: Flight, positions: Positions, progress: OnProgress) -> Path:
    """Returns the flight's orthomosaic, and first builds it if need be."""
    if not cached_orthomosaic(flight, positions):
        write_atomically(_cache_path(flight), geotiff_of(flight, positions, progress))
    return _cache_path(flight)


def geotiff_of(
    flight: Flight, positions: Positions, progress: OnProgress, span: Span = (0, math.inf)
) -> bytes:
    """Builds the orthomosaic of a span. A damaged picture is left out, but missing footage is an
    error, since it may come back."""
    from app.geo.rasters import bounds_of, geotiff

    camera_poses = positions.camera_poses
    origin, poses = _choose_views(flight, camera_poses, span)
    mosaic = Orthomosaic(origin, poses, _sizes(flight, poses), flight.geodata.ground)
    with flight.footage(proxies=True) as footage:
        for done, time_s in enumerate(poses["time_s"].tolist()):
            progress(done / len(poses))
            try:
                _add_view(mosaic, flight, footage, camera_poses, time_s)
            except UserError:
                flight.segment_at(time_s).locate(flight.folder)
    if mosaic.is_empty:
        raise UserError(f"No picture of {flight.facts.name} can be read. Copy its files again.")
    progress(1)
    return geotiff(mosaic.rgba(), bounds_of(origin, *mosaic.corners_m), _basis(flight, positions))


def ground_picture(flight: Flight, positions: Positions, progress: OnProgress) -> Path | None:
    """Returns what to show under the flight's map: the operator's base map, or else its own
    orthomosaic. Returns None if it can have neither."""
    if flight.facts.base_map and Path(flight.facts.base_map).is_file():
        return Path(flight.facts.base_map)
    if positions.geolocation and flight.all_sealed:
        with suppress(UserError):
            return orthomosaic_of(flight, positions, progress)
    return None


def _choose_views(
    flight: Flight, camera_poses: CameraPoses, span: Span
) -> tuple[LatLon, np.ndarray]:
    """Returns an origin, and the poses of a limited number of pictures that cover the ground."""
    ground, stills_s = flight.geodata.ground, [e.start_s for e in flight.segments if e.still]
    videos = [recorded for each in flight.segments if not each.still for recorded in each.recorded]
    times_s = np.sort(np.concatenate([stills_s, *(np.arange(*each, _MOMENT_S) for each in videos)]))
    poses = camera_poses.at(times_s[(times_s >= span[0]) & (times_s <= span[1])])
    poses = poses[ground.clearance_m(poses) >= _LEAST_HEIGHT_M]
    poses = poses[np.isfinite(poses["yaw_deg"] + poses["pitch_deg"])]
    if origin := first_fix(poses):
        step = _VIDEO_STEP if videos else _STILL_STEP
        while len(kept := distinct_views(poses, origin, ground, step)) > MOST_PICTURES:
            step *= 1.2
        poses = poses[kept][shows_ground(poses[kept], _sizes(flight, poses[kept]), ground)]
    if not (origin and len(poses)):
        raise UserError(
            f"No picture of {flight.facts.name} can be laid on the ground. That needs its GPS "
            "position, its height, and a camera that looks down at known angles: see Telemetry."
        )
    return origin, poses


def _add_view(
    mosaic: Orthomosaic, flight: Flight, footage: Footage, camera_poses: CameraPoses, time_s: float
) -> None:
    segment = flight.segment_at(time_s)
    if segment.still:
        pose = camera_poses.at(np.array([time_s]))
        share = mosaic.useful_share(pose, segment.size)
        mosaic.add(pose, segment.size, read_picture(segment.locate(flight.folder), share))
        return
    shot = footage.keyframe_before(time_s)
    if time_s - shot.time_s > _KEYFRAME_WITHIN_S:
        shot = footage.shot_at(time_s)
    mosaic.add(camera_poses.at(np.array([shot.time_s])), shot.size, shot.pixels)


def _sizes(flight: Flight, poses: np.ndarray) -> np.ndarray:
    sizes = [flight.segment_at(time_s).size for time_s in poses["time_s"].tolist()]
    return np.reshape(sizes, (-1, 2))


def _basis(flight: Flight, positions: Positions) -> str:
    """Returns a hash of all that the picture depends on."""
    camera_poses = positions.camera_poses
    inputs = [
        _REVISION,
        [each.fingerprint for each in flight.segments],
        flight.geodata.stamp,
        flight.facts.setup,
        camera_poses.heading_source,
        camera_poses.refinements.tobytes(),
    ]
    return hashlib.sha256(encode(inputs).encode()).hexdigest()


def _cache_path(flight: Flight) -> Path:
    if os.access(flight.folder, os.W_OK):
        return flight.folder / FILE_NAME
    name = hashlib.sha256(os.fsencode(flight.folder)).hexdigest()[:16]
    return home() / "cache" / "orthomosaics" / f"{name}.tif"
