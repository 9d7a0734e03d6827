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

_REPLACED = ("yaw_deg", "yaw_doubt_deg", "focal_35mm", "focal_doubt", "misfit")
REFINEMENT = np.dtype(
    [
        ("time_s", "<f8"),
        *((name, "<f4") for name in _REPLACED),
        # Where a video's yaw could be checked: that yaw, what to add to it, and the sum's doubt.
        *((name, "<f4") for name in ("told_yaw_deg", "yaw_offset_deg", "offset_doubt_deg")),
    ]
)
"""The corrections to a POSE that the pictures give. A field that is NaN corrects nothing."""
DISPUTE_DEG = 15
"""Two headings that differ by more than this contradict each other."""
# Gimbals have been found 49 degrees out. A radius must hold that with the usual errors on top.
_BIAS_PER_DEG, _MOST_BIAS_DEG = 0.6, 30.0
_STATED_TILT_SIGMA_DEG = 2.5
_DRIFT_DEG_S, _DRIFT_IN_TURNS = 0.05, 0.05  # a gyro drifts, and a compass errs by its heading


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
    for name in _REPLACED:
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
    frozen_s: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))
    """The start and end of each span in which the sender only repeated an old sample."""

    def at(self, times_s: np.ndarray, late: float = 0) -> np.ndarray:
        """Returns a POSE for each time. `late` shifts the telemetry by that many standard
        deviations of its timing."""
        samples, lenses = self.telemetry.at(times_s, late), self.telemetry.lenses_at(times_s)
        poses = poses_of(samples, self.setup.lens_35mm, lenses)
        frozen = self.is_frozen(times_s)
        poses["lat"][frozen] = poses["lon"][frozen] = np.nan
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
        refinements = self._refinements.at(times_s)
        as_told = np.isnan(refinements["yaw_doubt_deg"])
        poses[as_told] = self._with_yaw_checked(poses[as_told])
        return refined(poses, refinements)

    def is_frozen(self, times_s: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.frozen_s.ravel(), times_s, "right") % 2 == 1

    def mistimed(self, times_s: np.ndarray) -> list[np.ndarray]:
        """Returns the poses as they would be if the telemetry ran early, and if it ran late."""
        return [self.at(times_s, late) for late in (-1, 1)]

    @cached_property
    def yaw_checks(self) -> np.ndarray:
        """The refinements of the moments at which the pictures could check the told yaw."""
        return self.refinements[np.isfinite(self.refinements["yaw_offset_deg"])]

    def _with_yaw_checked(self, poses: np.ndarray) -> np.ndarray:
        """Corrects each yaw by the nearest check, which is trusted less as time passes and as the
        camera turns. Failing that, a gimbal is trusted only as far as the compass agrees."""
        aside_deg = np.abs(wrapped(poses["yaw_deg"] - poses["heading_deg"]))
        poses["yaw_bias_deg"] = np.fmin(_BIAS_PER_DEG * aside_deg, _MOST_BIAS_DEG)
        if not len(checks := self.yaw_checks):
            return poses
        midpoints_s = (checks["time_s"][1:] + checks["time_s"][:-1]) / 2
        nearest = checks[np.searchsorted(midpoints_s, poses["time_s"])]
        drifts_deg = np.hypot(
            _DRIFT_DEG_S * (poses["time_s"] - nearest["time_s"]),
            _DRIFT_IN_TURNS * wrapped(poses["yaw_deg"] - nearest["told_yaw_deg"]),
        )
        unchecked_deg = np.maximum(poses["yaw_bias_deg"], np.abs(nearest["yaw_offset_deg"]))
        poses["yaw_bias_deg"] = np.fmin(drifts_deg, unchecked_deg.clip(max=_MOST_BIAS_DEG))
        poses["yaw_deg"] = wrapped(poses["yaw_deg"] + nearest["yaw_offset_deg"])
        poses["yaw_doubt_deg"] = nearest["offset_doubt_deg"]
        poses["misfit"] = np.nan_to_num(nearest["misfit"])
        return poses

    @cached_property
    def _refinements(self) -> Series:
        return Series(self.refinements[["time_s", *_REPLACED]], stills=self.stills)
