"""What a file says about the aircraft, a record for each moment. NaN is unknown."""

import json
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from app.geo.earth import LatLon, apart_m, wrapped
from detector.errors import UserError

SAMPLE = np.dtype(
    [
        ("time_s", "<f8"),
        ("clock_s", "<f8"),  # from 1970, as the file's clock reads
        ("lat", "<f8"),
        ("lon", "<f8"),
        ("rounding_deg", "<f4"),  # the step of those two as written
        ("height_m", "<f4"),  # above take-off
        ("altitude_m", "<f4"),  # above a zero that cannot be relied on
        ("speed_m_s", "<f4"),
        ("heading_deg", "<f4"),  # of the aircraft's nose
        ("pitch_deg", "<f4"),  # of the gimbal, as are the next two; -90 is straight down
        ("yaw_deg", "<f4"),
        ("roll_deg", "<f4"),
        ("rival_yaw_deg", "<f4"),  # where the camera points if `yaw_deg` has gone astray
        ("focal_35mm", "<f4"),
        ("zoom", "<f4"),
    ]
)
MAX_FILE_BYTES = 200_000_000
_ANGLES = ("lon", "heading_deg", "yaw_deg", "roll_deg", "rival_yaw_deg")
_POSSIBLE = {
    "lat": (-90, 90),
    "lon": (-180, 180),
    "height_m": (-3000, 10_000),
    "altitude_m": (-3000, 20_000),
    "speed_m_s": (0, 150),
    "pitch_deg": (-180, 180),
    "focal_35mm": (4, 10_000),
    "zoom": (1, 250),
} | dict.fromkeys(_ANGLES[1:], (-360, 360))
_LONGEST_GAP_S, _HOLD_S = 2.5, 1.05  # some aircraft write once a second, from 0:01
_SAME_MOMENT_S = 1e-3
_KEPT_STEP_S = 0.06
_FASTEST_M_S, _JUMP_M = 60, 25


@dataclass(frozen=True)
class Readings:
    samples: np.ndarray
    take_off: LatLon | None = None
    is_log: bool = False
    """A log's clock is UTC. A camera's is local time."""

    @property
    def zero_clock_s(self) -> float | None:
        """What the clock read at the file's time zero."""
        zeros_s = self.samples["clock_s"] - self.samples["time_s"]
        return float(np.nanmedian(zeros_s)) if np.isfinite(zeros_s).any() else None


def blank(count: int, dtype: np.dtype = SAMPLE) -> np.ndarray:
    return np.full(count, np.nan, dtype)


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(
                f"{path.name} is over {MAX_FILE_BYTES // 10**6} MB, too large for one flight's "
                "telemetry. Choose another file."
            )
        content = path.read_bytes()
    except OSError as error:
        raise UserError(f"{path} cannot be read ({error.strerror}). Check the name.") from None
    text = unicodedata.normalize("NFKC", content.decode(json.detect_encoding(content), "replace"))
    return text.replace("\N{MINUS SIGN}", "-")


def cleaned(samples: np.ndarray) -> np.ndarray:
    """In order of time, without what cannot be true, and without moments that say nothing."""
    samples = _telling(samples[np.isfinite(samples["time_s"])])  # a blank cue may share a time
    samples = samples[np.unique(samples["time_s"], return_index=True)[1]]
    for name, (low, high) in _POSSIBLE.items():
        samples[name][(samples[name] < low) | (samples[name] > high)] = np.nan
    no_fix = np.isnan(samples["lat"] + samples["lon"]) | (
        (samples["lat"] == 0) & (samples["lon"] == 0)
    )
    no_fix[~no_fix] = _leaps(samples[~no_fix])
    samples["lat"][no_fix] = samples["lon"][no_fix] = np.nan
    return _telling(samples)


def thinned(samples: np.ndarray) -> np.ndarray:
    """A camera repeats each reading for several frames."""
    _, firsts = np.unique(samples["time_s"] // _KEPT_STEP_S, return_index=True)
    return samples[np.union1d(firsts, [len(samples) - 1])]


def right_way_up(samples: np.ndarray) -> np.ndarray:
    """Near straight down, some gimbals flip to the same attitude with a roll of 180 degrees."""
    samples, flipped = samples.copy(), np.abs(wrapped(samples["roll_deg"])) > 135
    flipped &= samples["pitch_deg"] < -45
    samples["pitch_deg"][flipped] = -180 - samples["pitch_deg"][flipped]
    for name in ("yaw_deg", "roll_deg"):
        samples[name][flipped] = wrapped(samples[name][flipped] + 180)
    return samples


class Series:
    """Records at any time. Nothing is made up across a gap, or between `stills`."""

    def __init__(self, records: np.ndarray, *, stills: bool = False) -> None:
        self._dtype, self._stills = records.dtype, stills
        steps_s = np.diff(records["time_s"])
        # Held past its end for longer, a fast aircraft would be left metres behind.
        self._hold_s = min(2 * np.median(steps_s), _HOLD_S) if len(steps_s) else _HOLD_S
        self._known = {}
        for name in set(records.dtype.names or ()) - {"time_s"}:
            known = np.isfinite(records[name])
            if len(values := records[name][known].astype(float)):
                values = np.unwrap(values, period=360) if name in _ANGLES else values
                self._known[name] = records["time_s"][known], values

    def at(self, times_s: np.ndarray) -> np.ndarray:
        records = blank(len(times_s), self._dtype)
        records["time_s"] = times_s
        for name, (known_s, values) in self._known.items():
            after = np.searchsorted(known_s, times_s)
            before_s, after_s = known_s.take([after - 1, after], mode="clip")
            nearest_s = np.minimum(np.abs(times_s - before_s), np.abs(after_s - times_s))
            told = nearest_s <= _SAME_MOMENT_S
            if not self._stills:
                told |= (after_s - before_s <= _LONGEST_GAP_S) & (nearest_s <= _LONGEST_GAP_S / 2)
                told &= (before_s < after_s) | (nearest_s <= self._hold_s)
            found = np.interp(times_s[told], known_s, values)
            records[name][told] = wrapped(found) if name in _ANGLES else found
        return records


def _telling(samples: np.ndarray) -> np.ndarray:
    told = [np.isfinite(samples[name]) for name in ("lat", "height_m", "pitch_deg")]
    return samples[np.any(told, axis=0)]


def _leaps(fixes: np.ndarray) -> np.ndarray:
    """Those that lie far from the fixes around them, as when a digit is damaged."""
    if len(fixes) < 5:
        return np.zeros(len(fixes), bool)
    usual = fixes.copy()
    for name in ("lat", "lon"):
        usual[name] = np.median(sliding_window_view(np.pad(fixes[name], 2, "reflect"), 5), axis=1)
    span_s = np.ptp(sliding_window_view(np.pad(fixes["time_s"], 2, "edge"), 5), axis=1)
    return np.abs(apart_m(usual, fixes)) > _JUMP_M + _FASTEST_M_S * span_s
