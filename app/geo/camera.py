"""A camera on a gimbal: its pose, the uncertainty of that, and the rays of its pixels."""

import numpy as np
from numpy.typing import ArrayLike

from app.geo.distortion import distorted, undistorted
from app.telemetry.lenses import LENS, lens_records, units_per_35mm
from app.telemetry.samples import SAMPLE, blank
from app.telemetry.wgs84 import wrapped

POSE = np.dtype(
    [
        *SAMPLE.descr,
        *LENS.descr,
        # Each `doubt` is the standard deviation of that value. Flights store these names.
        ("yaw_doubt_deg", "<f4"),
        ("yaw_bias_deg", "<f4"),  # a further doubt, of an error that holds steady for a while
        ("tilt_doubt_deg", "<f4"),
        ("focal_doubt", "<f4"),  # as a fraction of the focal length
        ("misfit", "<f4"),  # the fraction by which the picture's motion contradicts the rest
    ]
)
ASSUMED_35MM = 24.0
_YAW_SIGMA_DEG, _TILT_SIGMA_DEG = 3.0, 1.0
_FOCAL_SIGMA, _UNKNOWN_FOCAL_SIGMA = 0.04, 0.5


def poses_of(
    samples: np.ndarray, lens_35mm: float | None = None, lenses: np.ndarray | None = None
) -> np.ndarray:
    """Returns a POSE for each telemetry sample, with the zoom included in `focal_35mm`. `lens_35mm`
    is used where a sample has no focal length. Without LENS records, the camera is a pinhole."""
    poses = blank(len(samples), POSE)
    poses[list(SAMPLE.names or ())] = samples
    poses[list(LENS.names or ())] = lens_records([None]) if lenses is None else lenses
    stated = np.where(np.isnan(samples["focal_35mm"]), lens_35mm or np.nan, samples["focal_35mm"])
    stated = np.where(np.isnan(poses["calibrated_35mm"]), stated, poses["calibrated_35mm"])
    zoom = np.nan_to_num(samples["zoom"], nan=1)
    poses["focal_35mm"] = np.nan_to_num(stated, nan=ASSUMED_35MM) * zoom
    # Cameras differ on whether their focal length has the digital zoom in it already.
    poses["focal_doubt"] = np.where(np.isnan(stated), _UNKNOWN_FOCAL_SIGMA, _FOCAL_SIGMA)
    poses["focal_doubt"] += (zoom - 1) / 2
    poses["roll_deg"] = np.nan_to_num(samples["roll_deg"])
    poses["yaw_doubt_deg"], poses["tilt_doubt_deg"] = _YAW_SIGMA_DEG, _TILT_SIGMA_DEG
    # A yaw of exactly 0 may be north, or stand for "along the nose". The radius holds both.
    ambiguous = (samples["yaw_deg"] == 0) & np.isnan(samples["rival_yaw_deg"])
    aside_deg = np.where(ambiguous, np.nan_to_num(np.abs(wrapped(samples["heading_deg"]))), 0)
    poses["yaw_doubt_deg"] = np.maximum(poses["yaw_doubt_deg"], aside_deg / 2)
    poses["misfit"] = poses["yaw_bias_deg"] = 0
    return poses


def lens_is_assumed(poses: np.ndarray) -> np.ndarray:
    """Returns which poses have a focal length that is only a guess."""
    zoom_sigma = (np.nan_to_num(poses["zoom"], nan=1) - 1) / 2
    return poses["focal_doubt"] - zoom_sigma > 0.8 * _UNKNOWN_FOCAL_SIGMA


def focal_px(poses: np.ndarray, sizes: ArrayLike) -> np.ndarray:
    """Returns the focal lengths in pixels, for pictures of those sizes."""
    return poses["focal_35mm"] * units_per_35mm(sizes)


def normalized_points(poses: np.ndarray, sizes: ArrayLike, pixels: np.ndarray) -> np.ndarray:
    """Converts pixels to normalized image coordinates, which are offsets from the lens's axis in
    focal lengths, free of distortion. Rightward is the real part, and downward the imaginary."""
    centred = pixels - np.divide(sizes, 2)
    return undistorted(poses, (centred[..., 0] + 1j * centred[..., 1]) / focal_px(poses, sizes))


def pixels_of_points(poses: np.ndarray, sizes: ArrayLike, points: np.ndarray) -> np.ndarray:
    """Converts normalized image coordinates to pixels, as the inverse of `normalized_points`."""
    centred = distorted(poses, points) * focal_px(poses, sizes)
    return np.stack([centred.real, centred.imag], axis=-1) + np.divide(sizes, 2)


def rays(poses: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns how far the ray of each normalized point travels over the ground, and how far it
    drops, for each metre along the camera's axis."""
    pitch, yaw, roll = (np.radians(poses[f"{name}_deg"]) for name in ("pitch", "yaw", "roll"))
    level = points * (np.cos(roll) + 1j * np.sin(roll))  # several times quicker than np.exp
    ahead = np.cos(pitch) + level.imag * np.sin(pitch)
    drop = level.imag * np.cos(pitch) - np.sin(pitch)
    return (level.real + 1j * ahead) * (np.cos(yaw) - 1j * np.sin(yaw)), drop


def points_of_rays(poses: np.ndarray, across: np.ndarray, drop: np.ndarray) -> np.ndarray:
    """Returns the normalized point of each ray, of any length, as the inverse of `rays`. It is NaN
    behind the camera."""
    pitch, yaw, roll = (np.radians(poses[f"{name}_deg"]) for name in ("pitch", "yaw", "roll"))
    turned = across * np.exp(1j * yaw)
    depth = turned.imag * np.cos(pitch) - drop * np.sin(pitch)
    below = turned.imag * np.sin(pitch) + drop * np.cos(pitch)
    return (
        (turned.real + 1j * below) * np.exp(-1j * roll) * (1 / np.where(depth > 0, depth, np.nan))
    )
