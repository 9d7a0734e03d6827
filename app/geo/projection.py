"""Projects boxes through the camera onto the ground, and computes an error radius for each."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from app.geo.camera import focal_px, normalized_points, pixels_of_points, points_of_rays, rays
from app.geo.terrain import FlatGround, Ground
from app.telemetry.wgs84 import apart_m, metres_per_degree, moved

HORIZON_DEG = 10.0
"""A ray that dips by less than this gives no position."""
UNCHECKED_YAW_DEG = 180.0
"""The `yaw_doubt_deg` of a heading that nothing confirms, and that may be wrong by any angle. The
`misfit` of such a pose is how far the whole view may be misplaced, in multiples of its height."""
SIGMAS_PER_RADIUS = 2.45
"""A circle of this many standard deviations holds 95% of a round normal distribution."""
GROUND_POINT = np.dtype(
    [
        ("lat", "<f8"),  # the aircraft's own, unless `lack` is NONE
        ("lon", "<f8"),
        ("error_m", "<f4"),
        ("bias_m", "<f4"),  # the part of `error_m` that moves all nearby views alike
        ("size_m", "<f4"),
        ("lack", "u1"),  # why the object has no position of its own
    ]
)
_GPS_SIGMA_M = 1.5
_HEIGHT_SIGMA_M, _HEIGHT_SIGMA = 1.2, 0.02  # the first includes the object's own height
_BOX_SIGMA = 0.12
_PORTRAIT_SIGMA = 0.15  # some cameras turn their sensor for it, and others crop
_BORDER = np.array([(x, 0) for x in range(4)] + [(4, y) for y in range(4)]) / 4
_BORDER = np.vstack([_BORDER, 1 - _BORDER])


class NoPositionReason(IntEnum):
    """The reason why an object has no position on the ground."""

    NONE = 0
    FIX = 1
    ANGLES = 2
    HEADING = 3
    HEIGHT = 4
    HORIZON = 5
    TERRAIN = 6

    @property
    def text(self) -> str:
        return (
            "",
            "no GPS position",
            "no gimbal angles",
            "the camera's heading is not known",
            "no height above the ground",
            "too near the horizon",
            "beyond the terrain model",
        )[self]


def yaw_is_unchecked(poses: np.ndarray) -> np.ndarray:
    return poses["yaw_doubt_deg"] >= UNCHECKED_YAW_DEG


def reach_m(poses: np.ndarray, points: np.ndarray, ground: Ground) -> np.ndarray:
    """Returns the offset from below the aircraft to where each normalized point lies on the ground,
    or NaN near the horizon."""
    across, drop = rays(poses, points)
    drop = np.where(is_below_horizon(across, drop), drop, np.nan)
    return across * ground.depths_m(poses, across + 0 * drop, drop)


def pixels_of(
    poses: np.ndarray, sizes: ArrayLike, offsets_m: np.ndarray, ground: Ground
) -> np.ndarray:
    """Returns the pixel that shows the ground at each offset from below the aircraft, which may lie
    outside the picture, or NaN. There is one pose for each offset, or one for all. It does not ask
    whether a hill is in the way."""
    over_spots = np.broadcast_to(poses, offsets_m.shape).copy()
    over_spots["lat"], over_spots["lon"] = moved(poses["lat"], poses["lon"], offsets_m)
    points = points_of_rays(poses, offsets_m, ground.clearance_m(over_spots))
    return pixels_of_points(poses, sizes, points)


def project_boxes(
    poses: np.ndarray,
    sizes: np.ndarray,
    xyxy: np.ndarray,
    ground: Ground | None = None,
    mistimed: Sequence[np.ndarray] = (),
) -> np.ndarray:
    """Returns a GROUND_POINT for each box, given the pose and the size of its picture. `mistimed`
    holds the poses as they would be if the telemetry ran early, and late."""
    ground = ground or FlatGround()
    points = normalized_points(poses, sizes, (xyxy[:, :2] + xyxy[:, 2:]) / 2)
    across, drop = rays(poses, points)
    dips = is_below_horizon(across, drop)
    depths_m = ground.depths_m(poses, np.where(dips, across, np.nan), np.where(dips, drop, np.nan))
    offsets_m = across * depths_m
    ground_points = np.zeros(len(poses), GROUND_POINT)
    extents_px = np.sqrt(np.prod(xyxy[:, 2:] - xyxy[:, :2], axis=1).clip(min=1))
    ground_points["size_m"] = extents_px / focal_px(poses, sizes) * depths_m
    portrait = np.diff(sizes, axis=-1)[..., 0] > 0
    shifts_m = _shifts_m(poses, points, offsets_m, ground, mistimed, portrait)
    rounding_m = np.nan_to_num(poses["rounding_deg"]) * metres_per_degree(0)[1] / np.sqrt(12)
    all_round_m2 = _GPS_SIGMA_M**2 + rounding_m**2 + (_BOX_SIGMA * ground_points["size_m"]) ** 2
    all_round_m2 += (poses["misfit"] * np.abs(offsets_m) / 2) ** 2
    # With any heading, the object is on a circle about the aircraft, and so within its diameter.
    unchecked_m = 2 * np.abs(offsets_m) + poses["misfit"] * ground.clearance_m(poses)
    bias_shifts_m = 1j * offsets_m * np.radians(poses["yaw_bias_deg"])
    ground_points["error_m"] = _radius_m(np.vstack([shifts_m, bias_shifts_m]), all_round_m2)
    bias_m = ground_points["error_m"] - _radius_m(shifts_m, all_round_m2)
    ground_points["bias_m"] = np.nan_to_num(bias_m).clip(min=0)
    ground_points["error_m"] += np.where(yaw_is_unchecked(poses), unchecked_m, 0)
    reasons = {
        NoPositionReason.FIX: np.isnan(poses["lat"]),
        NoPositionReason.ANGLES: np.isnan(poses["pitch_deg"]),
        NoPositionReason.HEIGHT: np.isnan(poses["height_m"]) | (ground.clearance_m(poses) < 2),
        NoPositionReason.HEADING: np.isnan(poses["yaw_deg"]),
        NoPositionReason.HORIZON: ~dips,
        NoPositionReason.TERRAIN: np.isnan(ground_points["error_m"]),
    }
    ground_points["lack"] = np.select(list(reasons.values()), list(reasons))
    located = ground_points["lack"] == NoPositionReason.NONE
    ground_points["error_m"][~located] = ground_points["size_m"][~located] = np.nan
    ground_points["lat"], ground_points["lon"] = moved(
        poses["lat"], poses["lon"], np.where(located, offsets_m, 0)
    )
    return ground_points


def footprints_m(poses: np.ndarray, sizes: np.ndarray, ground: Ground) -> np.ndarray:
    """Returns the outline of each picture on the ground, as offsets from below the aircraft, or
    NaN. An outline ends where rays come too near the horizon to give positions."""
    each = np.repeat(poses, len(_BORDER))
    sizes = np.repeat(np.broadcast_to(sizes, (len(poses), 2)), len(_BORDER), axis=0)
    across, drop = rays(
        each, normalized_points(each, sizes, np.tile(_BORDER, (len(poses), 1)) * sizes)
    )
    any_dips = is_below_horizon(across, drop).reshape(-1, len(_BORDER)).any(axis=1, keepdims=True)
    drop = np.maximum(drop, np.abs(across) * np.tan(np.radians(HORIZON_DEG)))
    outlines_m = (across * ground.depths_m(each, across, drop)).reshape(-1, len(_BORDER))
    return np.where(any_dips, outlines_m, np.nan)


def is_below_horizon(across: np.ndarray, drop: np.ndarray) -> np.ndarray:
    """Marks the rays that dip steeply enough to give a position."""
    return drop >= np.abs(across) * np.tan(np.radians(HORIZON_DEG))


def _shifts_m(
    poses: np.ndarray,
    points: np.ndarray,
    offsets_m: np.ndarray,
    ground: Ground,
    mistimed: Sequence[np.ndarray],
    portrait: np.ndarray,
) -> np.ndarray:
    """Returns how far each point moves for one standard deviation of each uncertain input."""

    def shift_m(other: np.ndarray) -> np.ndarray:
        across, drop = rays(other, points * poses["focal_35mm"] / other["focal_35mm"])
        across = np.where(np.isnan(offsets_m), np.nan, across)
        drop = np.maximum(drop, np.abs(across) * np.tan(np.radians(HORIZON_DEG / 3)))
        return across * ground.depths_m(other, across, drop) - offsets_m

    def worse_of(first_m: np.ndarray, second_m: np.ndarray) -> np.ndarray:
        return np.where(
            np.isnan(second_m) | (np.abs(first_m) > np.abs(second_m)), first_m, second_m
        )

    changed = poses.copy()  # once, since copying records takes longer than projecting them

    def shift_with_m(name: str, values: np.ndarray) -> np.ndarray:
        changed[name] = values
        result_m = shift_m(changed)
        changed[name] = poses[name]
        return result_m

    def either_way(name: str, sigma: np.ndarray) -> np.ndarray:
        return worse_of(*(shift_with_m(name, poses[name] + each) for each in (sigma, -sigma)))

    height_sigma_m = np.hypot(_HEIGHT_SIGMA_M, _HEIGHT_SIGMA * poses["height_m"])
    wider_35mm = poses["focal_35mm"] / (1 + poses["focal_doubt"] + _PORTRAIT_SIGMA * portrait)
    pitched_m = either_way("pitch_deg", poses["tilt_doubt_deg"])
    shifts_m = [
        pitched_m,
        # A gimbal leans sideways too, which moves even what is straight below it.
        np.nan_to_num(ground.clearance_m(poses))
        * np.radians(poses["tilt_doubt_deg"])
        * np.exp(-1j * np.radians(poses["yaw_deg"])),
        1j * offsets_m * np.radians(poses["yaw_doubt_deg"]) * ~yaw_is_unchecked(poses),
        either_way("height_m", np.hypot(height_sigma_m, ground.height_sigma_m(np.abs(offsets_m)))),
        shift_with_m("focal_35mm", wider_35mm),
    ]
    if mistimed:
        early_m, late_m = (apart_m(poses, each) + shift_m(each) for each in mistimed)
        shifts_m.append(np.nan_to_num(worse_of(early_m, late_m)))
    return np.array(shifts_m)


def _radius_m(shifts_m: np.ndarray, all_round_m2: np.ndarray) -> np.ndarray:
    """Returns the radius of the circle that holds 95% of a normal distribution. That is 1.96
    standard deviations if the distribution is a line, and 2.45 if it is round."""
    mean_m2 = all_round_m2 + (np.abs(shifts_m) ** 2).sum(axis=0) / 2
    stretch_m2 = np.abs((shifts_m**2).sum(axis=0)) / 2
    major_m2, minor_m2 = mean_m2 + stretch_m2, mean_m2 - stretch_m2
    return np.sqrt(major_m2) * (1.96 + 0.49 * (minor_m2 / major_m2) ** 1.5)
