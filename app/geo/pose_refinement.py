"""Uses the way the ground moves through the picture to complete the telemetry, and to check it."""

from dataclasses import dataclass, replace

import numpy as np

from app.geo.camera import lens_is_assumed, off_axis
from app.geo.camera_poses import AIM, DISPUTE_DEG, Believe, CameraPoses
from app.geo.projection import reach_m
from app.geo.terrain import FlatGround, Ground
from app.geo.visual_odometry import best_offset, fit_paths, mean_costs
from app.telemetry.samples import blank
from app.telemetry.wgs84 import apart_m, wrapped

WATCHED_POINT = (0.5, 0.6)
"""As shares of the picture. Below the middle is ground even when the camera is almost level."""
_MOST_HEADING_DOUBT, _MOST_CHECKING_DOUBT = 0.2, 0.5
LEAST_HEADING_DOUBT_DEG, LEAST_FOCAL_DOUBT = 2.0, 0.06
_SCALES, _SCALES_OF_ANY_LENS = (0.6, 1.6), (0.1, 2.0)
MOST_MISFIT, _SETTLING_MISFIT = 2.0, 0.3
_CLOCK_SEARCH_S, _MOST_SEARCHED_STEPS = 30, 400
_WORST_SLIP_M, _SLIP_SLACK_M = 3.0, 0.02


@dataclass(frozen=True)
class PictureMotion:
    """A row for each of some frames, in order."""

    times_s: np.ndarray
    sizes: np.ndarray
    came_from: np.ndarray
    """Where the ground at WATCHED_POINT lay in the row before, or NaN."""
    turns_deg: np.ndarray
    """By how much the picture has turned clockwise over the ground since then."""


def aim(viewpoints: CameraPoses, motion: PictureMotion, ground: Ground) -> CameraPoses:
    viewpoints = replace(viewpoints, believe=_which_heading(viewpoints, motion, ground))
    aims = _straight_down(viewpoints, motion, ground)
    misfits, doubts = _misfits(replace(viewpoints, aims=aims).at(motion.times_s), motion, ground)
    misfits = (misfits - doubts).clip(0, MOST_MISFIT)
    if np.isfinite(misfits).any():
        aims["misfit"] = np.nan_to_num(misfits, nan=np.nanmedian(misfits))
    return replace(viewpoints, aims=aims)


def offset_by_motion(viewpoints: CameraPoses, motion: PictureMotion) -> tuple[float, float] | None:
    """The seconds to add to the telemetry's times so that it turns, speeds up and slows when the
    picture does, and the doubt about them. None unless one offset is clearly the best."""
    rows = np.flatnonzero(np.isfinite(motion.turns_deg))
    rows = rows[:: len(rows) // _MOST_SEARCHED_STEPS + 1]
    offsets_s = np.arange(-_CLOCK_SEARCH_S, _CLOCK_SEARCH_S, 0.1)
    steps, shifts_s = np.tile(rows, len(offsets_s)), np.repeat(offsets_s, len(rows))
    tries = []
    for believe in (Believe.GIMBAL, Believe.COMPASS):
        tried = replace(viewpoints, believe=believe)
        before, now = (tried.at(motion.times_s[each] - shifts_s) for each in (steps - 1, steps))
        slips_m = _seen_steps_m(before, now, motion, steps, FlatGround()) - apart_m(before, now)
        costs = np.minimum(np.abs(slips_m), _WORST_SLIP_M).reshape(len(offsets_s), len(rows))
        if np.isfinite(costs).any():
            tries.append(mean_costs(costs))
    means = min(tries, key=np.nanmin, default=None)
    if means is None or np.nanmin(means) > 0.6 * np.nanmedian(means):
        return None
    return best_offset(offsets_s, means, _SLIP_SLACK_M)


def _which_heading(viewpoints: CameraPoses, motion: PictureMotion, ground: Ground) -> Believe:
    """A gimbal may really be panned aside, or its heading may have gone astray."""
    told = viewpoints.telemetry.at(motion.times_s)
    disputed = np.abs(wrapped(told["yaw_deg"] - told["rival_yaw_deg"])) > DISPUTE_DEG
    turned = {}
    for believe in (Believe.GIMBAL, Believe.COMPASS) if disputed.any() else ():
        poses = replace(viewpoints, believe=believe).at(motion.times_s)
        poses["lat"][~disputed] = np.nan
        factors, doubts = _fit(poses, motion, ground)
        if (clear := doubts < _MOST_HEADING_DOUBT).any():
            turned[believe] = float(np.median(np.abs(np.angle(factors[clear]))))
    best = min(turned, key=turned.__getitem__, default=Believe.NEITHER)
    return best if turned.get(best, np.inf) < _SETTLING_MISFIT else Believe.NEITHER


def _straight_down(viewpoints: CameraPoses, motion: PictureMotion, ground: Ground) -> np.ndarray:
    """The picture gives every turn, and the GPS track says where north is. If the lens is not
    known, the distance flown gives that too."""
    aims, poses = blank(len(motion.times_s), AIM), viewpoints.at(motion.times_s)
    aims["time_s"] = motion.times_s
    wanting = np.isnan(poses["yaw_deg"]) & (poses["pitch_deg"] < -85)
    poses["yaw_deg"] = np.where(wanting, wrapped(np.nancumsum(motion.turns_deg)), np.nan)
    factors, doubts = _fit(poses, motion, ground)
    any_lens = lens_is_assumed(poses)
    low, high = np.where(any_lens[:, None], _SCALES_OF_ANY_LENS, _SCALES).T
    found = wanting & (doubts < _MOST_HEADING_DOUBT)
    found &= (low < np.abs(factors)) & (np.abs(factors) < high)
    aims["yaw_deg"][found] = wrapped(poses["yaw_deg"] - np.angle(factors, deg=True))[found]
    aims["yaw_doubt_deg"][found] = np.hypot(np.degrees(doubts[found]), LEAST_HEADING_DOUBT_DEG)
    found &= any_lens
    aims["focal_35mm"][found] = poses["focal_35mm"][found] / np.abs(factors[found])
    aims["focal_doubt"][found] = np.hypot(doubts[found], LEAST_FOCAL_DOUBT)
    return aims


def _misfits(
    poses: np.ndarray, motion: PictureMotion, ground: Ground
) -> tuple[np.ndarray, np.ndarray]:
    """A wrong height, lens or heading misplaces an object by the same share of its distance as
    it misjudges the distance flown."""
    factors, doubts = _fit(poses, motion, ground)
    return np.where(doubts < _MOST_CHECKING_DOUBT, np.abs(factors - 1), np.nan), doubts


def _fit(poses: np.ndarray, motion: PictureMotion, ground: Ground) -> tuple[np.ndarray, np.ndarray]:
    before = np.roll(poses, 1)
    seen_m = _seen_steps_m(before, poses, motion, np.arange(len(poses)), ground)
    return fit_paths(motion.times_s, seen_m, apart_m(before, poses))


def _seen_steps_m(
    before: np.ndarray, now: np.ndarray, motion: PictureMotion, rows: np.ndarray, ground: Ground
) -> np.ndarray:
    """How far the aircraft must have flown for both frames to show the same ground."""
    then_points = off_axis(before, motion.sizes[rows - 1], motion.came_from[rows])
    now_points = off_axis(now, motion.sizes[rows], motion.sizes[rows] * WATCHED_POINT)
    return reach_m(before, then_points, ground) - reach_m(now, now_points, ground)
