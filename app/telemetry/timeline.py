"""Merges the telemetry of one or several files on a flight's clock."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from app.telemetry.lenses import Lens, lens_records
from app.telemetry.samples import SAMPLE, Series, blank, right_way_up, without_zero_gimbal
from app.telemetry.wgs84 import LatLon, apart_m, bearing_deg, metres_per_degree

Alignment = Literal["own", "file", "clock", "track", "pictures", "hand"]
_LEAST_UNCERTAINTY_S = 0.1
_POSITION = ["lat", "lon", "rounding_deg"]
_GIMBAL = ["pitch_deg", "yaw_deg", "roll_deg", "rival_yaw_deg"]
_SINGLE_FIELDS = ("height_m", "altitude_m", "speed_m_s", "heading_deg")
_FIELD_GROUPS = (_GIMBAL, ["focal_35mm", "zoom"], *([name] for name in _SINGLE_FIELDS))
_UNDER_WAY_M_S = 0.7
_SAME_STILL_S = 1e-3


class Source(msgspec.Struct, frozen=True, kw_only=True):
    """Describes one file of a flight's telemetry, and how it is aligned with the flight."""

    name: str
    alignment: Alignment = "own"
    offset_s: float = 0
    """This is added to the samples' times, which its video or else the wall clocks gave."""
    doubt_s: float = 0
    """The uncertainty of the offset."""
    stills: bool = False
    is_log: bool = False
    take_off: LatLon | None = None
    omissions: tuple[str, ...] = ()
    """These say what its files held that could not be used, as in `Readings.omissions`."""
    above_scene: bool = False
    """Whether its heights are above the ground in the picture, and not above take-off."""
    lenses: tuple[tuple[float, Lens | None], ...] = ()
    """Each time at which the stills' lens changes, and the lens from then on."""


class Motion(NamedTuple):
    speed_m_s: float
    course_deg: float


class Telemetry:
    """A flight's telemetry from all of its sources, which can be read at any time."""

    def __init__(self, sources: Sequence[tuple[Source, np.ndarray]]) -> None:
        """Later sources supply only what earlier ones lack, and more precise positions."""
        self._parts = [
            (source, _series(source, samples), _timing_uncertainty_s(source, samples))
            for source, samples in sources
        ]
        self.times_s = np.sort(
            np.concatenate([[], *(each["time_s"] + source.offset_s for source, each in sources)])
        )
        self.take_off = next((each.take_off for each, _ in sources if each.take_off), None)
        changes = [change for source, _ in sources for change in source.lenses]
        self._lens_changes_s = [time_s for time_s, _ in changes]
        self._lenses = lens_records([None, *(lens for _, lens in changes)])

    def at(self, times_s: np.ndarray, late: float = 0) -> np.ndarray:
        """Returns samples at these times. `late` shifts each source's clock by that many
        standard deviations of its timing."""
        merged = blank(len(times_s), SAMPLE)
        merged["time_s"] = times_s
        for source, series, uncertainty_s in self._parts:
            own = series.at(times_s - source.offset_s + late * uncertainty_s)
            finer = np.isnan(merged["lat"]) | (merged["rounding_deg"] > 5e-6 + own["rounding_deg"])
            taken = [(_POSITION, finer & np.isfinite(own["lat"]))]
            for names in _FIELD_GROUPS:  # each is taken whole, where its first field is missing
                taken.append((names, np.isnan(merged[names[0]]) & np.isfinite(own[names[0]])))
            for names, rows in taken:
                for name in names:
                    merged[name][rows] = own[name][rows]
        return merged

    def lenses_at(self, times_s: np.ndarray) -> np.ndarray:
        """Returns a LENS for each time."""
        return self._lenses[np.searchsorted(self._lens_changes_s, times_s + _SAME_STILL_S)]

    def motion_at(self, time_s: float) -> Motion:
        """Returns the speed, logged or else from the track, and the course unless hovering."""
        now = self.at(np.array([time_s]))[0]
        coarse = now["rounding_deg"] * metres_per_degree(0)[1] > 2
        around = self.at(time_s + np.linspace(-1, 1, 9) * (4 if coarse else 0.8))
        around = around[np.isfinite(around["lat"])]
        velocity = complex(np.nan)
        if len(around) > 2 and np.isfinite(now["lat"]):
            velocity = apart_m(around[0], around[-1]) / np.ptp(around["time_s"])
        return Motion(
            float(abs(velocity) if np.isnan(now["speed_m_s"]) else now["speed_m_s"]),
            float(bearing_deg(velocity) if abs(velocity) > _UNDER_WAY_M_S else np.nan),
        )


def _series(source: Source, samples: np.ndarray) -> Series:
    """Prepares samples to interpolate. Older flights may still hold all-zero gimbal angles."""
    return Series(right_way_up(without_zero_gimbal(samples)), stills=source.stills)


def _timing_uncertainty_s(source: Source, samples: np.ndarray) -> float:
    if source.stills:
        return 0
    step_s = np.median(np.diff(samples["time_s"])) if len(samples) > 1 else 1
    return float(np.hypot(source.doubt_s, max(step_s / 2, _LEAST_UNCERTAINTY_S)))
