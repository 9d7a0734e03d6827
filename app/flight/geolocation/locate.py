"""Computes each track's ground position from the telemetry, in some seconds per hour of video."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from app.flight.geolocation.picture_motion import picture_motion, sample_frames
from app.flight.geolocation.searched_ground import searched_ground
from app.flight.geolocation.still_matching import thumbnail_matcher
from app.flight.geolocation.track_locator import MAX_DRIFT_M_S, STANDING_S, TrackLocator
from app.flight.geolocation.track_views import clearest_views, sampled_views
from app.flight.store.examination import Examination, ExaminedFrame
from app.flight.store.flight import Flight
from app.geo.camera_poses import REFINEMENT, CameraPoses
from app.geo.coverage import Coverage
from app.geo.pose_refinement import refine_video_poses
from app.geo.position_matching import STATIONARY_TRACK, find_joins
from app.geo.projection import UNCHECKED_YAW_DEG, NoPositionReason, yaw_is_unchecked
from app.geo.still_headings import refine_still_poses
from app.registration.keyframe_graph import KeyframeGraph
from app.registration.thumbnail import Thumbnail
from app.system.threads.progress import OnProgress, part_of
from app.telemetry.samples import blank
from app.tracking.observations import colour_distance
from app.tracking.tracks import group_tracks

_BATCH_S = 4.0
_MATCHES_STILLS_FROM_ENGINE = 4
_MOST_STRAY = 0.5  # in radii
_JOINED_SHARE = 0.75  # of the model's threshold; a fainter track may be a false box nearby


@dataclass(frozen=True)
class Geolocation:
    """All that `locate` computes for one examination."""

    track_ids: np.ndarray
    estimates: np.ndarray
    joins: np.ndarray
    """The pairs of tracks that their positions show to be of one object."""
    refinements: np.ndarray
    heading_source: np.ndarray
    frozen_s: np.ndarray
    examined: np.ndarray
    """The bytes of the packed `Coverage`. There are none if no searched frame has a position."""

    @cached_property
    def coverage(self) -> Coverage | None:
        return Coverage.unpacked(self.examined.tobytes()) if len(self.examined) else None


def locate(flight: Flight, examination: Examination, progress: OnProgress) -> Geolocation:
    """Refines the camera's poses, locates the tracks, finds those that their positions show to be
    one object, and outlines the examined ground."""

    progress(0)
    tracks, frames = examination.tracks(), sample_frames(flight, examination)
    ground, graph = flight.geodata.ground, examination.keyframe_graph()
    threshold = examination.method.threshold
    motion = picture_motion(flight, frames, graph)
    camera_poses = refine_video_poses(flight.camera_poses(), motion, ground)
    camera_poses = _with_stills_refined(
        flight, examination, frames, camera_poses, part_of(progress, 0.2, 0.4)
    )
    seen = sampled_views(frames, tracks)
    views = np.concatenate([clearest_views(flight, tracks), seen])
    locator = TrackLocator(camera_poses, ground)
    estimates = locator.locate(tracks, views, part_of(progress, 0.4, 0.6))
    clear_views = sampled_views(frames, tracks, threshold)
    locator.clear_false_movement(estimates, tracks, clear_views, graph, part_of(progress, 0.6, 0.8))
    for_matching = estimates
    if (unchecked := yaw_is_unchecked(camera_poses.refinements)).any():
        # Objects that two stills' tags put in the same places are the same, checked or not.
        as_tagged = replace(camera_poses, refinements=camera_poses.refinements[~unchecked])
        for_matching = TrackLocator(as_tagged, ground).locate(
            tracks, views, lambda _: progress(0.8)
        )
    stationary = _stationary_tracks(tracks, for_matching, seen, threshold, flight.has_stills)
    joins = find_joins(stationary, tracks, colour_distance)
    coverage = searched_ground(flight, examination, camera_poses)
    return Geolocation(
        tracks["id"].copy(),
        estimates,
        joins[~_matched_by_pictures(flight, examination, graph, tracks, joins)],
        camera_poses.refinements,
        np.array(camera_poses.heading_source),
        camera_poses.frozen_s,
        np.frombuffer(coverage.packed() if coverage else b"", np.uint8),
    )


def locate_by_clearest_view(
    flight: Flight, camera_poses: CameraPoses, tracks: np.ndarray
) -> np.ndarray:
    """Returns an ESTIMATE for each track from its clearest view alone."""
    views = clearest_views(flight, tracks)
    unrefined_s = np.setdiff1d(still_times_s(flight), camera_poses.refinements["time_s"])
    unchecked = blank(len(unrefined_s), REFINEMENT)
    unchecked["time_s"], unchecked["yaw_doubt_deg"] = unrefined_s, UNCHECKED_YAW_DEG
    refinements = np.concatenate([camera_poses.refinements, unchecked])
    camera_poses = replace(camera_poses, refinements=refinements[np.argsort(refinements["time_s"])])
    return TrackLocator(camera_poses, flight.geodata.ground).project_boxes(views)


def still_times_s(flight: Flight) -> np.ndarray:
    return np.array([segment.start_s for segment in flight.segments if segment.still])


def _with_stills_refined(
    flight: Flight,
    examination: Examination,
    frames: Sequence[ExaminedFrame],
    camera_poses: CameraPoses,
    progress: OnProgress,
) -> CameraPoses:
    """Takes poses with a refinement for each frame, and replaces the refinements of the stills."""
    if not flight.has_stills:
        return camera_poses
    refinements = camera_poses.refinements.copy()
    rows = np.flatnonzero(np.isin(refinements["time_s"], still_times_s(flight)))
    stills = [frames[row] for row in rows.tolist()]
    sizes = {keyframe.id: keyframe.size for _, keyframe in examination.keyframes()}
    match = thumbnail_matcher(
        [still.frame_pose for still in stills],
        lambda keyframe_id: Thumbnail.from_jpeg(
            examination.keyframe_thumbnail(keyframe_id), sizes[keyframe_id]
        ),
    )
    refinements[rows] = refine_still_poses(
        replace(camera_poses, refinements=refinements[:0]).at(refinements["time_s"][rows]),
        np.reshape([still.size for still in stills], (-1, 2)),
        match,
        flight.geodata.ground,
        progress,
    )
    return replace(camera_poses, refinements=refinements)


def _stationary_tracks(
    tracks: np.ndarray, estimates: np.ndarray, seen: np.ndarray, threshold: float, stills: bool
) -> np.ndarray:
    """Returns the tracks that never moved, and so can be re-identified by their positions."""
    stationary = np.zeros(len(tracks), STATIONARY_TRACK)
    for source, names in (
        (tracks, ["sighting", "class_id", "first_s", "last_s"]),
        (estimates, ["lat", "lon", "error_m", "size_m"]),
    ):
        stationary[names] = source[names]
    stationary["error_m"] -= estimates["bias_m"]  # which does not move one track from another
    stationary["track"], stationary["view"][seen["row"]] = tracks["id"], seen["keyframe_id"]
    stationary["batch"] = tracks["first_s"] // (0.01 if stills else _BATCH_S)
    counts = np.bincount(seen["row"], minlength=len(tracks))
    np.add.at(stationary["colour"], seen["row"], seen["colour"] / counts[seen["row"], None])
    sightings, rows = group_tracks(tracks)
    usable = (estimates["lack"] == NoPositionReason.NONE) & (counts > 0) & ~estimates["moving"]
    usable &= sightings["score"][rows] >= _JOINED_SHARE * threshold
    if not stills:
        lasted_s = tracks["last_s"] - tracks["first_s"]
        allowed_m = np.minimum(_MOST_STRAY * stationary["error_m"], MAX_DRIFT_M_S * lasted_s)
        usable &= (lasted_s >= STANDING_S) & (estimates["stray_m"] <= allowed_m)
    return stationary[usable]


def _matched_by_pictures(
    flight: Flight,
    examination: Examination,
    graph: KeyframeGraph,
    tracks: np.ndarray,
    joins: np.ndarray,
) -> np.ndarray:
    """Marks the joins between two overlapping stills, whose boxes were matched far more exactly."""
    if not (flight.has_stills and examination.method.engine >= _MATCHES_STILLS_FROM_ENGINE):
        return np.zeros(len(joins), bool)
    stills_s = set(still_times_s(flight).tolist())
    keyframe_at = {
        time_s: each.id for time_s, each in examination.keyframes() if time_s in stills_s
    }
    pairs_s = tracks["best_s"][np.searchsorted(tracks["id"], joins)].tolist()
    return np.array(
        [
            first_s in keyframe_at
            and keyframe_at.get(second_s) in graph.overlapping(keyframe_at[first_s])
            for first_s, second_s in pairs_s
        ],
        bool,
    )
