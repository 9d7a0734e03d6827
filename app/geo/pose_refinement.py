"""Completes and checks a video's telemetry from the way the ground moves through its picture."""

from dataclasses import dataclass, replace

import numpy as np

from app.geo.camera import lens_is_assumed, normalized_points
from app.geo.camera_poses import DISPUTE_DEG, REFINEMENT, CameraPoses, HeadingSource
from app.geo.projection import reach_m
from app.geo.terrain import FlatGround, Ground
from app.geo.visual_odometry import best_offset, fit_paths, mean_costs
from app.telemetry.samples import blank
from app.telemetry.wgs84 import apart_m, metres_per_degree, wrapped

REFERENCE_POINT = (0.5, 0.6)
"""The point whose motion is measured, in fractions of the picture's width and height. It is below
the centre, which is ground even when the camera is almost level."""
_MAX_HEADING_SIGMA, _MAX_CHECKING_SIGMA = 0.2, 0.5
MIN_HEADING_SIGMA_DEG, MIN_FOCAL_SIGMA = 2.0, 0.06
_SCALES, _SCALES_OF_ANY_LENS = (0.6, 1.6), (0.1, 2.0)
MAX_MISFIT, _SETTLING_MISFIT = 2.0, 0.3
_CLOCK_OFFSETS_S, _MOST_SEARCHED_STEPS = np.arange(-30, 30, 0.1), 400
_AROUND_S, _UNDER_WAY_M = (-6, 6), 3.0
_WORST_SLIP_M, _SLIP_SLACK_M = 3.0, 0.02
_REPEATED_FIELDS = ("lat", "lon", "height_m", "pitch_deg", "yaw_deg")
_FROZEN_FROM_M = 15.0  # more than a river flows past between two changes in a real hover's samples


@dataclass(frozen=True)
class PictureMotion:
    """How the ground moved between sampled frames, with a row for each frame in order of time."""

    times_s: np.ndarray
    sizes: np.ndarray
    came_from: np.ndarray
    """Where the ground at REFERENCE_POINT lay in the previous frame, or NaN."""
    turns_deg: np.ndarray
    """How far the picture has turned clockwise over the ground since the previous frame."""


def refine_video_poses(
    camera_poses: CameraPoses, motion: PictureMotion, ground: Ground
) -> CameraPoses:
    """Returns the poses with a REFINEMENT for each sampled frame. A disputed heading is settled,
    a yaw that the pictures contradict is corrected, and frozen telemetry gives no position."""
    camera_poses = replace(camera_poses, frozen_s=_frozen_spans_s(camera_poses, motion, ground))
    camera_poses = replace(
        camera_poses, heading_source=_which_heading(camera_poses, motion, ground)
    )
    refinements = _straight_down(camera_poses, motion, ground)
    _check_yaw(refinements, camera_poses.at(motion.times_s), motion, ground)
    # A wrong height, lens or heading misplaces an object by the same fraction of its distance as
    # it misjudges the distance flown.
    factors, sigmas = _fit(
        replace(camera_poses, refinements=refinements).at(motion.times_s), motion, ground
    )
    misfits = np.where(sigmas < _MAX_CHECKING_SIGMA, np.abs(factors - 1), np.nan)
    misfits = (misfits - sigmas).clip(0, MAX_MISFIT)
    if np.isfinite(misfits).any():
        refinements["misfit"] = np.nan_to_num(misfits, nan=np.nanmedian(misfits))
    return replace(camera_poses, refinements=refinements)


def offset_by_motion(
    camera_poses: CameraPoses, motion: PictureMotion, offsets_s: np.ndarray = _CLOCK_OFFSETS_S
) -> tuple[float, float] | None:
    """Returns the seconds to add to the telemetry's times so that it turns, speeds up and slows
    when the picture does, and their uncertainty. Returns None unless one offset is clearly best."""
    rows = np.flatnonzero(np.isfinite(motion.turns_deg))
    rows = rows[:: len(rows) // _MOST_SEARCHED_STEPS + 1]
    steps, shifts_s = np.tile(rows, len(offsets_s)), np.repeat(offsets_s, len(rows))
    tries = []
    for heading_source in (HeadingSource.GIMBAL, HeadingSource.COMPASS):
        tried = replace(camera_poses, heading_source=heading_source)
        before, now = (tried.at(motion.times_s[each] - shifts_s) for each in (steps - 1, steps))
        slips_m = _seen_steps_m(before, now, motion, steps, FlatGround()) - apart_m(before, now)
        costs = np.minimum(np.abs(slips_m), _WORST_SLIP_M).reshape(len(offsets_s), len(rows))
        if np.isfinite(costs).any():
            tries.append(mean_costs(costs))
    means = min(tries, key=np.nanmin, default=None)
    if means is None or np.nanmin(means) > 0.6 * np.nanmedian(means):
        return None
    return best_offset(offsets_s, means, _SLIP_SLACK_M)


def _frozen_spans_s(camera_poses: CameraPoses, motion: PictureMotion, ground: Ground) -> np.ndarray:
    """Finds where the samples stay exactly the same although the picture travels. A span that was
    known to have begun before these frames goes on until the samples change."""
    poses = replace(camera_poses, frozen_s=np.zeros((0, 2))).at(motion.times_s)
    before = np.roll(poses, 1)
    repeats = np.all([poses[name] == before[name] for name in _REPEATED_FIELDS], axis=0)
    repeats[:1] = False
    seen_m = _seen_steps_m(before, poses, motion, np.arange(len(poses)), ground)
    path_m = np.nancumsum(np.where(repeats, seen_m, 0))
    firsts = np.flatnonzero(~repeats)  # of each run of equal samples
    runs = np.cumsum(~repeats) - 1
    rounding_m = np.nan_to_num(poses["rounding_deg"]) * metres_per_degree(0)[1]
    has_left = np.abs(path_m - path_m[firsts[runs]]) > _FROZEN_FROM_M + 2 * rounding_m
    has_left[:1] = camera_poses.is_frozen(motion.times_s[:1])
    frozen = np.unique(runs[has_left])
    bounds_s = np.append(motion.times_s[firsts], np.inf)
    return np.column_stack([bounds_s[frozen], bounds_s[frozen + 1]])


def _which_heading(
    camera_poses: CameraPoses, motion: PictureMotion, ground: Ground
) -> HeadingSource:
    """Chooses the gimbal's heading or the compass, whichever fits the picture's motion."""
    reported = camera_poses.telemetry.at(motion.times_s)
    disputed = np.abs(wrapped(reported["yaw_deg"] - reported["rival_yaw_deg"])) > DISPUTE_DEG
    turned = {}
    for heading_source in (HeadingSource.GIMBAL, HeadingSource.COMPASS) if disputed.any() else ():
        poses = replace(camera_poses, heading_source=heading_source).at(motion.times_s)
        poses["lat"][~disputed] = np.nan
        factors, sigmas = _fit(poses, motion, ground)
        if (clear := sigmas < _MAX_HEADING_SIGMA).any():
            turned[heading_source] = float(np.median(np.abs(np.angle(factors[clear]))))
    best = min(turned, key=turned.__getitem__, default=HeadingSource.NEITHER)
    return best if turned.get(best, np.inf) < _SETTLING_MISFIT else HeadingSource.NEITHER


def _straight_down(camera_poses: CameraPoses, motion: PictureMotion, ground: Ground) -> np.ndarray:
    """Estimates the missing heading of a camera that points straight down. The picture gives every
    turn, and the GPS track says where north is. The distance flown gives an unknown lens."""
    refinements, poses = blank(len(motion.times_s), REFINEMENT), camera_poses.at(motion.times_s)
    refinements["time_s"] = motion.times_s
    no_heading = np.isnan(poses["yaw_deg"]) & (poses["pitch_deg"] < -85)
    poses["yaw_deg"] = np.where(no_heading, wrapped(np.nancumsum(motion.turns_deg)), np.nan)
    factors, sigmas = _fit(poses, motion, ground)
    found = no_heading & _gives_heading(poses, factors, sigmas)
    refinements["yaw_deg"][found] = wrapped(poses["yaw_deg"] - np.angle(factors, deg=True))[found]
    refinements["yaw_doubt_deg"][found] = np.hypot(np.degrees(sigmas[found]), MIN_HEADING_SIGMA_DEG)
    found &= lens_is_assumed(poses)
    refinements["focal_35mm"][found] = poses["focal_35mm"][found] / np.abs(factors[found])
    refinements["focal_doubt"][found] = np.hypot(sigmas[found], MIN_FOCAL_SIGMA)
    return refinements


def _check_yaw(
    refinements: np.ndarray, poses: np.ndarray, motion: PictureMotion, ground: Ground
) -> None:
    """Enters the error of the told yaw, wherever the aircraft is under way. It is the angle between
    the path that the pictures show with that yaw, and the GPS track."""
    factors, sigmas = _fit(poses, motion, ground)
    found = np.isfinite(poses["yaw_deg"]) & _gives_heading(poses, factors, sigmas)
    if not found.any():
        return
    path_m = np.nancumsum(apart_m(np.roll(poses, 1), poses))
    before_m, after_m = (np.interp(motion.times_s + s, motion.times_s, path_m) for s in _AROUND_S)
    found &= np.abs(after_m - before_m) > _UNDER_WAY_M
    errors_deg = -np.angle(factors[found], deg=True)
    sigmas_deg = np.hypot(np.degrees(sigmas[found]), MIN_HEADING_SIGMA_DEG)
    # An error that the fit's own noise could explain is mostly left alone. This is gradual, since a
    # step in the yaw would make parked cars seem to move.
    offsets_deg = errors_deg**3 / (errors_deg**2 + (2 * sigmas_deg) ** 2)
    refinements["told_yaw_deg"][found] = poses["yaw_deg"][found]
    refinements["yaw_offset_deg"][found] = offsets_deg
    refinements["offset_doubt_deg"][found] = np.hypot(sigmas_deg, errors_deg - offsets_deg)


def _gives_heading(poses: np.ndarray, factors: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """Marks the fits that are precise, and whose scale shows that it is the ground that moved."""
    low, high = np.where(lens_is_assumed(poses)[:, None], _SCALES_OF_ANY_LENS, _SCALES).T
    return (sigmas < _MAX_HEADING_SIGMA) & (low < np.abs(factors)) & (np.abs(factors) < high)


def _fit(poses: np.ndarray, motion: PictureMotion, ground: Ground) -> tuple[np.ndarray, np.ndarray]:
    before = np.roll(poses, 1)
    seen_m = _seen_steps_m(before, poses, motion, np.arange(len(poses)), ground)
    return fit_paths(motion.times_s, seen_m, apart_m(before, poses))


def _seen_steps_m(
    before: np.ndarray, now: np.ndarray, motion: PictureMotion, rows: np.ndarray, ground: Ground
) -> np.ndarray:
    """Returns how far the aircraft must have flown for both frames to show the same ground."""
    then_points = normalized_points(before, motion.sizes[rows - 1], motion.came_from[rows])
    now_points = normalized_points(now, motion.sizes[rows], motion.sizes[rows] * REFERENCE_POINT)
    return reach_m(before, then_points, ground) - reach_m(now, now_points, ground)
