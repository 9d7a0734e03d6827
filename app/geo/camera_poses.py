"""Gives the camera's pose at any time, from the telemetry, the operator and the pictures."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import msgspec
import numpy as np

from app.geo.camera import poses_of
from app.telemetry.samples import Series, blank
from app.telemetry.timeline import Telemetry
from app.telemetry.wgs84 import LatLon, wrapped

REFINEMENT = np.dtype(
    [
        ("time_s", "<f8"),
        *((name, "<f4") for name in ("yaw_deg", "yaw_doubt_deg", "focal_35mm", "focal_doubt")),
        ("misfit", "<f4"),
    ]
)
"""The corrections to a POSE that the pictures give. A field that is NaN corrects nothing."""
DISPUTE_DEG = 15
"""Two headings that differ by more than this contradict each other."""
_STATED_TILT_SIGMA_DEG = 2.5


class CameraSetup(msgspec.Struct, frozen=True, kw_only=True):
    """What the operator has said of a flight's camera. It is used where the telemetry is silent."""

    straight_down: bool = False
    lens_35mm: float | None = None
    terrain: str = ""
    """The file from which the flight's terrain model was copied."""
    take_off: LatLon | None = None


class HeadingSource(IntEnum):
    """Which heading to use where a log's gimbal heading and its compass are far apart."""

    NEITHER = 0
    GIMBAL = 1
    COMPASS = 2


def refined(poses: np.ndarray, refinements: np.ndarray) -> np.ndarray:
    """Returns a copy of the poses with one REFINEMENT applied to each."""
    poses = poses.copy()
    for name in (REFINEMENT.names or ())[1:]:
        poses[name] = np.where(np.isnan(refinements[name]), poses[name], refinements[name])
    return poses


@dataclass(frozen=True)
class CameraPoses:
    """A flight's camera poses over time."""

    telemetry: Telemetry
    setup: CameraSetup
    heading_source: HeadingSource = HeadingSource.NEITHER
    refinements: np.ndarray = field(default_factory=lambda: blank(0, REFINEMENT))
    stills: bool = False

    def at(self, times_s: np.ndarray, late: float = 0) -> np.ndarray:
        """Returns a POSE for each time. `late` shifts the telemetry by that many standard
        deviations of its timing."""
        poses = poses_of(self.telemetry.at(times_s, late), self.setup.lens_35mm)
        apart_deg = np.nan_to_num(np.abs(wrapped(poses["yaw_deg"] - poses["rival_yaw_deg"])))
        if self.heading_source == HeadingSource.COMPASS:
            rivalled = np.isfinite(poses["rival_yaw_deg"])
            poses["yaw_deg"][rivalled] = poses["rival_yaw_deg"][rivalled]
        elif self.heading_source == HeadingSource.NEITHER:
            poses["yaw_doubt_deg"] = np.hypot(poses["yaw_doubt_deg"], apart_deg / 2)
            poses["yaw_deg"][apart_deg > DISPUTE_DEG] = np.nan
        if self.setup.straight_down:
            stated = np.isnan(poses["pitch_deg"])
            poses["pitch_deg"][stated] = -90
            poses["tilt_doubt_deg"][stated] = _STATED_TILT_SIGMA_DEG
        return refined(poses, self._refinements.at(times_s))

    def mistimed(self, times_s: np.ndarray) -> list[np.ndarray]:
        """Returns the poses as they would be if the telemetry ran early, and if it ran late."""
        return [self.at(times_s, late) for late in (-1, 1)]

    @cached_property
    def _refinements(self) -> Series:
        return Series(self.refinements, stills=self.stills)
