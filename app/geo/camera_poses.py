"""The camera's pose at any time: the telemetry, with what the operator and the pictures add."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import msgspec
import numpy as np

from app.geo.camera import poses_of
from app.telemetry.samples import Series, blank
from app.telemetry.timeline import Telemetry
from app.telemetry.wgs84 import LatLon, wrapped

AIM = np.dtype(
    [
        ("time_s", "<f8"),
        *((name, "<f4") for name in ("yaw_deg", "yaw_doubt_deg", "focal_35mm", "focal_doubt")),
        ("misfit", "<f4"),
    ]
)
"""What the picture's motion says of a POSE."""
DISPUTE_DEG = 15
_STATED_TILT_DOUBT_DEG = 2.5


class Setup(msgspec.Struct, frozen=True, kw_only=True):
    """What the operator has said of a flight. It serves only where the telemetry is silent."""

    straight_down: bool = False
    lens_35mm: float | None = None
    terrain: str = ""
    """The file that the flight's copy was cut from."""
    take_off: LatLon | None = None


class Believe(IntEnum):
    """Which is right, where a log's gimbal heading and its compass are far apart."""

    NEITHER = 0
    GIMBAL = 1
    COMPASS = 2


def aimed(poses: np.ndarray, aims: np.ndarray) -> np.ndarray:
    """The poses, with all that an AIM for each says."""
    poses = poses.copy()
    for name in (AIM.names or ())[1:]:
        poses[name] = np.where(np.isnan(aims[name]), poses[name], aims[name])
    return poses


@dataclass(frozen=True)
class CameraPoses:
    telemetry: Telemetry
    setup: Setup
    believe: Believe = Believe.NEITHER
    aims: np.ndarray = field(default_factory=lambda: blank(0, AIM))
    stills: bool = False

    def at(self, times_s: np.ndarray, late: float = 0) -> np.ndarray:
        poses = poses_of(self.telemetry.at(times_s, late), self.setup.lens_35mm)
        apart_deg = np.nan_to_num(np.abs(wrapped(poses["yaw_deg"] - poses["rival_yaw_deg"])))
        if self.believe == Believe.COMPASS:
            rivalled = np.isfinite(poses["rival_yaw_deg"])
            poses["yaw_deg"][rivalled] = poses["rival_yaw_deg"][rivalled]
        elif self.believe == Believe.NEITHER:
            poses["yaw_doubt_deg"] = np.hypot(poses["yaw_doubt_deg"], apart_deg / 2)
            poses["yaw_deg"][apart_deg > DISPUTE_DEG] = np.nan
        if self.setup.straight_down:
            stated = np.isnan(poses["pitch_deg"])
            poses["pitch_deg"][stated] = -90
            poses["tilt_doubt_deg"][stated] = _STATED_TILT_DOUBT_DEG
        return aimed(poses, self._aims.at(times_s))

    def mistimed(self, times_s: np.ndarray) -> list[np.ndarray]:
        return [self.at(times_s, late) for late in (-1, 1)]

    @cached_property
    def _aims(self) -> Series:
        return Series(self.aims, stills=self.stills)
