"""Works out an examination's siting: some seconds for an hour of video."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from app.flight.geolocation.cache import Geolocation
from app.flight.geolocation.picture_motion import picture_motion, sample_frames
from app.flight.geolocation.still_matching import sketch_matcher
from app.flight.geolocation.track_placing import MOST_DRIFT_M_S, STANDING_S, TrackPlacer
from app.flight.geolocation.track_views import clearest_views, sampled_views
from app.flight.store.examination import Examination, ExaminedFrame
from app.flight.store.flight import Flight
from app.geo.camera_poses import AIM, CameraPoses
from app.geo.footprints import outlines_m
from app.geo.pose_refinement import PictureMotion, aim
from app.geo.position_matching import STAND, find_joins
from app.geo.projection import UNCHECKED_YAW_DEG, Lack, footprints_m, yaw_is_unchecked
from app.geo.still_headings import refine_still_poses
from app.geo.terrain import Ground
from app.registration.thumbnail import Thumbnail
from app.telemetry.samples import blank
from app.telemetry.wgs84 import LatLon, moved, offset_m
from app.tracking.observations import colour_distance
from app.tracking.tracks import group_tracks

_BATCH_S = 4.0
_MOST_STRAY = 0.5  # in radii
_JOINED_SHARE = 0.75  # of the model's threshold; a fainter track may be a false box nearby


def locate(
    flight: Flight, examination: Examination, progress: Callable[[float], None]
) -> Geolocation:
    def quarter(number: int) -> Callable[[float], None]:
        return lambda share: progress((number + share) / 4)

    tracks, frames = examination.tracks(), sample_frames(flight, examination)
    ground, ground_map = flight.geodata.ground, examination.ground()
    threshold = examination.method.threshold
    motion = picture_motion(flight, frames, ground_map, quarter(0))
    viewpoints = aim(flight.viewpoints(), motion, ground)
    viewpoints = _with_stills_aimed(flight, examination, frames, viewpoints, quarter(1))
    seen = sampled_views(frames, tracks)
    views = np.concatenate([clearest_views(flight, tracks), seen])
    placer = TrackPlacer(viewpoints, ground)
    placings = placer.place(tracks, views, quarter(2))
    clear_views = sampled_views(frames, tracks, threshold)
    placer.clear_false_movement(placings, tracks, clear_views, ground_map, quarter(3))
    stands = _stands(tracks, placings, seen, threshold, flight.has_stills)
    if (unchecked := yaw_is_unchecked(viewpoints.aims)).any():
        # Objects that two stills' tags put in the same spots are the same ones, checked or not.
        trusting = TrackPlacer(replace(viewpoints, aims=viewpoints.aims[~unchecked]), ground)
        as_tagged = trusting.place(tracks, views, lambda share: progress(1))
        stands = _stands(tracks, as_tagged, seen, threshold, flight.has_stills)
    return Geolocation(
        tracks["id"].copy(),
        placings,
        find_joins(stands, tracks, colour_distance),
        viewpoints.aims,
        np.array(viewpoints.believe),
        _examined(viewpoints, motion, ground),
    )


def place_clearest(flight: Flight, viewpoints: CameraPoses, tracks: np.ndarray) -> np.ndarray:
    """A PLACING for each track from its clearest view alone."""
    views = clearest_views(flight, tracks)
    unsited_s = np.setdiff1d(still_times_s(flight), viewpoints.aims["time_s"])
    unchecked = blank(len(unsited_s), AIM)
    unchecked["time_s"], unchecked["yaw_doubt_deg"] = unsited_s, UNCHECKED_YAW_DEG
    aims = np.concatenate([viewpoints.aims, unchecked])
    viewpoints = replace(viewpoints, aims=aims[np.argsort(aims["time_s"])])
    return TrackPlacer(viewpoints, flight.geodata.ground).land(views)


def still_times_s(flight: Flight) -> np.ndarray:
    return np.array([segment.start_s for segment in flight.segments if segment.still])


def _with_stills_aimed(
    flight: Flight,
    examination: Examination,
    frames: Sequence[ExaminedFrame],
    viewpoints: CameraPoses,
    progress: Callable[[float], None],
) -> CameraPoses:
    """`viewpoints` has an aim for each of the frames, and those of the stills are replaced."""
    if not flight.has_stills:
        return viewpoints
    aims = viewpoints.aims.copy()
    rows = np.flatnonzero(np.isin(aims["time_s"], still_times_s(flight)))
    stills = [frames[row] for row in rows.tolist()]
    sizes = {keyframe.id: keyframe.size for _, keyframe in examination.places()}
    match = sketch_matcher(
        [still.frame_pose for still in stills],
        lambda keyframe_id: Thumbnail.from_jpeg(
            examination.sketch(keyframe_id), sizes[keyframe_id]
        ),
    )
    aims[rows] = refine_still_poses(
        replace(viewpoints, aims=aims[:0]).at(aims["time_s"][rows]),
        np.reshape([still.size for still in stills], (-1, 2)),
        match,
        flight.geodata.ground,
        progress,
    )
    return replace(viewpoints, aims=aims)


def _stands(
    tracks: np.ndarray, placings: np.ndarray, seen: np.ndarray, threshold: float, stills: bool
) -> np.ndarray:
    """The tracks that never moved, and so can be known again by where they are."""
    stands = np.zeros(len(tracks), STAND)
    for source, names in (
        (tracks, ["sighting", "class_id", "first_s", "last_s"]),
        (placings, ["lat", "lon", "error_m", "size_m"]),
    ):
        stands[names] = source[names]
    stands["track"], stands["view"][seen["row"]] = tracks["id"], seen["place"]
    stands["batch"] = tracks["first_s"] // (0.01 if stills else _BATCH_S)
    counts = np.bincount(seen["row"], minlength=len(tracks))
    np.add.at(stands["colour"], seen["row"], seen["colour"] / counts[seen["row"], None])
    sightings, rows = group_tracks(tracks)
    usable = (placings["lack"] == Lack.NONE) & (counts > 0) & ~placings["moving"]
    usable &= sightings["score"][rows] >= _JOINED_SHARE * threshold
    if not stills:
        lasted_s = tracks["last_s"] - tracks["first_s"]
        allowed_m = np.minimum(_MOST_STRAY * placings["error_m"], MOST_DRIFT_M_S * lasted_s)
        usable &= (lasted_s >= STANDING_S) & (placings["stray_m"] <= allowed_m)
    return stands[usable]


def _examined(viewpoints: CameraPoses, motion: PictureMotion, ground: Ground) -> np.ndarray:
    poses = viewpoints.at(motion.times_s)
    fixed = np.isfinite(poses["lat"])
    rows = [np.zeros((0, 3))]
    if fixed.any():
        poses, origin = poses[fixed], LatLon(*poses[fixed][["lat", "lon"]][0].tolist())
        below_m = offset_m(*origin, poses["lat"], poses["lon"])[:, None]
        rings_m = outlines_m(below_m + footprints_m(poses, motion.sizes[fixed], ground))
        rows += [np.c_[np.full(len(m), i), *moved(*origin, m)] for i, m in enumerate(rings_m)]
    return np.concatenate(rows)
