"""Works out an examination's siting: some seconds for an hour of video."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from app.flight.examination import Examination, ExaminedFrame
from app.flight.picture_motion import picture_motion, sample_frames
from app.flight.siting import Siting
from app.flight.still_matching import stored_matcher
from app.flight.store import Flight
from app.geo.aiming import PictureMotion, aim
from app.geo.combining import PLACING, combine, placings_of
from app.geo.coverage import outlines_m
from app.geo.earth import LatLon, moved, offset_m
from app.geo.matching import STAND, find_joins
from app.geo.projection import UNCHECKED_YAW_DEG, Lack, footprints_m, land, yaw_is_unchecked
from app.geo.samples import blank
from app.geo.still_headings import aim_stills
from app.geo.terrain import Ground
from app.geo.viewpoints import AIM, Viewpoints
from app.tracking.observations import colour_distance, cut_sides
from app.tracking.sightings import group_tracks

_VIEW = np.dtype(
    [
        ("row", "i8"),  # of its track
        ("time_s", "f8"),
        ("size", "i4", 2),
        ("xyxy", "f4", 4),
        ("colour", "f4", 3),
        ("place", "i8"),
    ]
)
_MOST_VIEWS, _VIEWS_AT_ONCE = 16, 20_000
_STANDING_S, _BATCH_S = 1.0, 4.0
_MOST_STRAY, _MOST_DRIFT_M_S = 0.5, 0.6  # the first in radii
_JOINED_SHARE = 0.75  # of the model's threshold; a fainter track may be a false box nearby


def locate(flight: Flight, examination: Examination, progress: Callable[[float], None]) -> Siting:
    tracks, frames = examination.tracks(), sample_frames(flight, examination)
    ground = flight.geodata.ground
    motion = picture_motion(flight, frames, examination.ground(), lambda share: progress(share / 4))
    viewpoints = aim(flight.viewpoints(), motion, ground)
    viewpoints = _with_stills_aimed(
        flight, examination, frames, viewpoints, lambda share: progress((1 + share) / 4)
    )
    seen = _sampled_views(frames, tracks)
    views = np.concatenate([_clearest_views(flight, tracks), seen])
    placings = _place(tracks, views, viewpoints, ground, lambda share: progress((1 + share) / 2))
    as_tagged = placings
    if (unchecked := yaw_is_unchecked(viewpoints.aims)).any():
        # Objects that two stills put in the same spots are the same ones, checked or not.
        trusting = replace(viewpoints, aims=viewpoints.aims[~unchecked])
        as_tagged = _place(tracks, views, trusting, ground, lambda share: progress(1))
    stands = _stands(tracks, as_tagged, seen, examination.method.threshold, flight.has_stills)
    return Siting(
        tracks["id"].copy(),
        placings,
        find_joins(stands, tracks, colour_distance),
        viewpoints.aims,
        np.array(viewpoints.believe),
        _examined(viewpoints, motion, ground),
    )


def place_clearest(flight: Flight, viewpoints: Viewpoints, tracks: np.ndarray) -> np.ndarray:
    """A PLACING for each track from its clearest view alone."""
    views = _clearest_views(flight, tracks)
    times_s = np.setdiff1d(views["time_s"], viewpoints.aims["time_s"])
    unchecked = blank(len(times_s), AIM)
    unchecked["time_s"], unchecked["yaw_doubt_deg"] = times_s, UNCHECKED_YAW_DEG
    aims = np.concatenate([viewpoints.aims, unchecked[_are_stills(flight, times_s)]])
    viewpoints = replace(viewpoints, aims=aims[np.argsort(aims["time_s"])])
    return _land(views, viewpoints, flight.geodata.ground)


def _are_stills(flight: Flight, times_s: np.ndarray) -> np.ndarray:
    return np.array([flight.segment_at(time_s).still for time_s in times_s.tolist()], bool)


def _with_stills_aimed(
    flight: Flight,
    examination: Examination,
    frames: Sequence[ExaminedFrame],
    viewpoints: Viewpoints,
    progress: Callable[[float], None],
) -> Viewpoints:
    """`viewpoints` has an aim for each of the frames, and those of the stills are replaced."""
    if not flight.has_stills:
        return viewpoints
    aims = viewpoints.aims.copy()
    rows = np.flatnonzero(_are_stills(flight, aims["time_s"]))
    stills = [frames[row] for row in rows]
    aims[rows] = aim_stills(
        replace(viewpoints, aims=aims[:0]).at(aims["time_s"][rows]),
        np.reshape([still.size for still in stills], (-1, 2)),
        stored_matcher(examination, stills),
        flight.geodata.ground,
        progress,
    )
    return replace(viewpoints, aims=aims)


def _place(
    tracks: np.ndarray,
    views: np.ndarray,
    viewpoints: Viewpoints,
    ground: Ground,
    progress: Callable[[float], None],
) -> np.ndarray:
    landed = np.zeros(len(views), PLACING)
    for start in range(0, len(views), _VIEWS_AT_ONCE):
        progress(start / len(views))
        part = slice(start, start + _VIEWS_AT_ONCE)
        landed[part] = _land(views[part], viewpoints, ground)
    return combine(
        landed,
        views["row"],
        np.abs(views["time_s"] - tracks["best_s"][views["row"]]),
        cut_sides(views["xyxy"], views["size"]).sum(axis=1) > 0,
    )


def _land(views: np.ndarray, viewpoints: Viewpoints, ground: Ground) -> np.ndarray:
    times_s, which = np.unique(views["time_s"], return_inverse=True)
    poses, mistimed = viewpoints.at(times_s), [each[which] for each in viewpoints.mistimed(times_s)]
    landings = land(poses[which], views["size"], views["xyxy"], ground, mistimed)
    return placings_of(landings, views["time_s"])


def _clearest_views(flight: Flight, tracks: np.ndarray) -> np.ndarray:
    views = np.zeros(len(tracks), _VIEW)
    views["row"], views["time_s"] = np.arange(len(tracks)), tracks["best_s"]
    views["xyxy"] = tracks["best_xyxy"]
    sizes = [flight.segment_at(time_s).size for time_s in tracks["best_s"].tolist()]
    views["size"] = np.reshape(sizes, (-1, 2))
    return views


def _sampled_views(frames: Sequence[ExaminedFrame], tracks: np.ndarray) -> np.ndarray:
    """Spread evenly over each track, in order of track."""
    if not (frames and len(tracks)):
        return np.zeros(0, _VIEW)
    boxes = np.concatenate([frame.boxes for frame in frames])
    frame_of = np.repeat(np.arange(len(frames)), [len(frame.boxes) for frame in frames])
    rows = np.searchsorted(tracks["id"], boxes["track"]).clip(max=len(tracks) - 1)
    kept = np.flatnonzero(tracks["id"][rows] == boxes["track"])
    kept = kept[np.argsort(rows[kept], kind="stable")]
    _, starts, counts = np.unique(rows[kept], return_index=True, return_counts=True)
    spread = starts[:, None] + np.linspace(0, counts - 1, _MOST_VIEWS, axis=1).round().astype(int)
    kept = kept[np.unique(spread)]
    views = np.zeros(len(kept), _VIEW)
    views["row"], views["xyxy"], views["colour"] = (
        rows[kept],
        boxes["xyxy"][kept],
        boxes["colour"][kept],
    )
    views["time_s"] = np.array([frame.time_s for frame in frames])[frame_of[kept]]
    views["size"] = np.array([frame.size for frame in frames])[frame_of[kept]]
    views["place"] = np.array([frame.fix.place for frame in frames])[frame_of[kept]]
    return views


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
        allowed_m = np.minimum(_MOST_STRAY * placings["error_m"], _MOST_DRIFT_M_S * lasted_s)
        usable &= (lasted_s >= _STANDING_S) & (placings["stray_m"] <= allowed_m)
    return stands[usable]


def _examined(viewpoints: Viewpoints, motion: PictureMotion, ground: Ground) -> np.ndarray:
    poses = viewpoints.at(motion.times_s)
    fixed = np.isfinite(poses["lat"])
    rows = [np.zeros((0, 3))]
    if fixed.any():
        poses, origin = poses[fixed], LatLon(*poses[fixed][["lat", "lon"]][0].tolist())
        below_m = offset_m(*origin, poses["lat"], poses["lon"])[:, None]
        rings_m = outlines_m(below_m + footprints_m(poses, motion.sizes[fixed], ground))
        rows += [np.c_[np.full(len(m), i), *moved(*origin, m)] for i, m in enumerate(rings_m)]
    return np.concatenate(rows)
