"""Works out how large things look from the aircraft, and whether a model can find them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from app.geo.camera import focal_px, lens_is_assumed, normalized_points, rays
from app.geo.projection import is_below_horizon
from app.geo.terrain import FlatGround, Ground
from detector.inference.pyramid import closest_scale
from detector.labels.synonyms import usual_name

LEAST_PX = 10
"""The length of an object in the network's input below which the bundled models are weak."""
PERSON_FROM_ABOVE_M = 0.6
"""The length of a person who stands or sits, seen from above. No other view makes one smaller."""
_SIZES_M = {
    "person": (PERSON_FROM_ABOVE_M, 1.7),
    "bike": (1.8, 1.1),
    "motorbike": (2.0, 1.1),
    "car": (4.4, 1.5),
    "vehicle": (4.4, 1.5),
    "van": (5.2, 2.1),
    "truck": (7.5, 3.0),
    "bus": (11.5, 3.0),
}
"""The usual length and height of each class, by its `usual_name`."""
_LEAST_TRUSTED_HEIGHT_M = 15  # below it, any slope away from the take-off point spoils the scale


class ModelSettings(Protocol):
    """What a model's card and an examination's method both say about how pictures are examined."""

    @property
    def classes(self) -> tuple[str, ...]: ...
    @property
    def input_scale(self) -> float: ...
    @property
    def calibration(self) -> object: ...


@dataclass(frozen=True)
class TooSmall:
    """A warning that names the classes that are too small to find."""

    lengths_px: dict[str, float]
    least_px: float

    def __str__(self) -> str:
        lengths = ", ".join(f"{name} ({int(px)} pixels)" for name, px in self.lengths_px.items())
        return (
            f"Too small at this height to find reliably: {lengths}. The model needs about "
            f"{self.least_px:.0f} pixels, so fly lower or zoom in."
        )


def usual_length_m(name: str) -> float:
    """Returns the longest side of a usual object of that class, or NaN if that is not known."""
    return max(_SIZES_M.get(usual_name(name), (np.nan,)))


def pixels_per_metre(
    pose: np.ndarray, size: tuple[int, int], ground: Ground, points: np.ndarray
) -> np.ndarray:
    """Returns a picture's scale at each point, which is the inverse of its ground sample distance.
    `pose` holds one POSE. It is NaN near the horizon, and wherever the telemetry leaves doubt."""
    poses = np.repeat(pose, len(points))
    if isinstance(ground, FlatGround):
        poses["yaw_deg"] = 0  # which makes no difference there, and may be unknown
    across, drop = rays(poses, normalized_points(poses, size, points))
    is_sound = is_below_horizon(across, drop)
    is_sound &= (ground.clearance_m(poses) >= _LEAST_TRUSTED_HEIGHT_M) & ~lens_is_assumed(poses)
    across, drop = (np.where(is_sound, each, np.nan) for each in (across, drop))
    return focal_px(poses, size) / ground.depths_m(poses, across, drop)


def lengths_px(
    poses: np.ndarray, sizes: ArrayLike, ground: Ground, name: str, measured_m: Mapping[str, float]
) -> np.ndarray:
    """Returns how long a usual object of that class looks at the centre of each picture, or
    straight below if the angles are unknown. It is NaN if the class's size is neither known nor
    measured."""
    length_m, height_m = _SIZES_M.get(usual_name(name), (measured_m.get(name, np.nan), 0))
    dip = np.radians(np.clip(-np.nan_to_num(poses["pitch_deg"], nan=-90), 20, 90))
    clearance_m = ground.clearance_m(poses)
    above_m = np.where(np.isnan(clearance_m), poses["height_m"], clearance_m).clip(min=1)
    range_m = above_m / np.sin(dip)
    return np.maximum(length_m, height_m * np.cos(dip)) * focal_px(poses, sizes) / range_m


def too_small(
    lengths_px: Mapping[str, float], model: ModelSettings, size: Sequence[int]
) -> TooSmall | None:
    """Returns a warning if any class is too small for a model at its closest look at a picture."""
    least_px = LEAST_PX / model.input_scale / (closest_scale(size) if model.calibration else 1)
    small = {name: px for name, px in lengths_px.items() if px < least_px}
    return TooSmall(small, least_px) if small else None
