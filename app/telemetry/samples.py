"""Defines, cleans and interpolates telemetry samples: one record a moment, with NaN for unknown."""

import json
import math
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from app.telemetry.lenses import Lens
from app.telemetry.omissions import FIELD_WORDS, Omissions
from app.telemetry.wgs84 import LatLon, apart_m, wrapped
from detector.errors import UserError

SAMPLE = np.dtype(
    [
        ("time_s", "<f8"),
        ("clock_s", "<f8"),  # the wall clock in seconds since 1970, in the file's time zone
        ("lat", "<f8"),
        ("lon", "<f8"),
        ("rounding_deg", "<f4"),  # the precision with which lat and lon were written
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
_DIRECTIONS = ("heading_deg", "yaw_deg", "roll_deg", "rival_yaw_deg")
_ANGLES = ("lon", *_DIRECTIONS)
_VALID_RANGES = {
    "lat": (-90, 90),
    "lon": (-180, 180),
    "height_m": (-3000, 10_000),
    "altitude_m": (-3000, 20_000),
    "speed_m_s": (0, 150),
    "pitch_deg": (-180, 180),
    "focal_35mm": (4, 10_000),
    "zoom": (1, 250),
} | dict.fromkeys(_DIRECTIONS, (-360, 360))
_LONGEST_GAP_S, _HOLD_S = 2.5, 1.05  # some aircraft write once a second, from 0:01
_SAME_MOMENT_S = 1e-3
_KEPT_STEP_S = 0.06
_FASTEST_M_S, _JUMP_M = 60, 25
_SAME_PLACE_M = 2.0
_GIMBAL = ("pitch_deg", "yaw_deg", "roll_deg")
_CLOCK_READINGS = 5
_LEAST_TURN_DEG = 30
_LEAST_TICKS, _RATE_SPANS, _SAME_RATE, _CLOCK_STEP_S = 3, 5, 0.1, 1.5
_RATES = (1 / 50, 2000)  # from 1000 frames a second played at 24, to one a minute played at 30


class Pause(NamedTuple):
    """The point where one clip of a joined file follows another, and the time between them."""

    time_s: float
    length_s: float


@dataclass(frozen=True)
class Readings:
    """All the telemetry that was read from one file. Every format's reader returns this."""

    samples: np.ndarray
    take_off: LatLon | None = None
    is_log: bool = False
    """A flight log's clock is in UTC, whereas a camera's is in local time."""
    omissions: tuple[str, ...] = ()
    """These say what could not be used, in phrases that can follow the words "left out"."""
    pauses: tuple[Pause, ...] = ()
    lens: Lens | None = None
    """A still's distortion, if it is known."""
    form: str = "subtitles"
    """What a video carries them in, in words for the operator."""
    in_utc: bool = False
    """Whether a camera's clock is in UTC after all."""
    above_scene: bool = False
    """Whether the heights are above the ground in the picture, and not above take-off."""

    @property
    def zero_clock_s(self) -> float | None:
        return zero_clock_of(self.samples, self.rate)

    @property
    def rate(self) -> float:
        """The seconds that the wall clock advances for each second of the video. It is exactly 1
        unless that clearly shows slow motion or a hyperlapse."""
        first_clip_s = self.pauses[0].time_s if self.pauses else math.inf
        clocked = np.isfinite(self.samples["clock_s"]) & (self.samples["time_s"] < first_clip_s)
        times_s, clocks_s = self.samples["time_s"][clocked], self.samples["clock_s"][clocked]
        # A clock of whole seconds is exact only as it ticks.
        ticks = np.flatnonzero(np.diff(clocks_s) > 0) + 1
        if len(ticks) < _LEAST_TICKS:
            return 1.0
        # Over short spans, so that a clock that was set meanwhile spoils few of them.
        lag = max(len(ticks) // _RATE_SPANS, 1)
        earlier, later = ticks[:-lag], ticks[lag:]
        rates = (clocks_s[later] - clocks_s[earlier]) / (times_s[later] - times_s[earlier])
        rate = float(np.median(rates))
        drift_s = abs(rate - 1) * (times_s[-1] - times_s[0])
        is_clear = abs(rate - 1) > _SAME_RATE and drift_s > _CLOCK_STEP_S
        return rate if is_clear and _RATES[0] < rate < _RATES[1] else 1.0

    def with_pauses(self) -> np.ndarray:
        """Returns the samples at their real times, by putting back the pauses between clips."""
        samples = self.samples.copy()
        for pause in self.pauses:
            is_after = self.samples["time_s"] >= pause.time_s - _SAME_MOMENT_S
            samples["time_s"][is_after] += pause.length_s
        return samples[np.argsort(samples["time_s"], kind="stable")]


def zero_clock_of(samples: np.ndarray, rate: float = 1) -> float | None:
    """Returns what the wall clock read at time zero. Only the first few samples are used, since the
    two drift apart in slow motion and in joined clips."""
    zeros_s = samples["clock_s"] - rate * samples["time_s"]
    zeros_s = zeros_s[np.isfinite(zeros_s)][:_CLOCK_READINGS]
    return float(np.median(zeros_s)) if len(zeros_s) else None


def missing_fields(samples: np.ndarray) -> list[str]:
    return [name for name in FIELD_WORDS if np.isnan(samples[name]).all()]


def blank(count: int, dtype: np.dtype = SAMPLE) -> np.ndarray:
    """Returns `count` records in which every field is unknown."""
    return np.full(count, np.nan, dtype)


def sample_of(time_s: float, **fields: float) -> np.ndarray:
    """Returns an array of the one sample that a decoder read, without its impossible values. The
    array is empty if that leaves nothing of use."""
    fields = {name: value for name, value in fields.items() if math.isfinite(value)}
    fields |= {name: (fields[name] + 180) % 360 - 180 for name in _DIRECTIONS if name in fields}
    for name, (low, high) in _VALID_RANGES.items():
        if not low <= fields.get(name, low) <= high:
            del fields[name]
    if not ("lat" in fields and "lon" in fields and (fields["lat"] or fields["lon"])):
        fields["lat"] = fields["lon"] = math.nan
    fields |= {"time_s": time_s, "rounding_deg": 0}
    record = tuple(fields.get(name, math.nan) for name in SAMPLE.names or ())
    return _informative(np.array([record], SAMPLE))


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(
                f"{path.name} is over {MAX_FILE_BYTES // 10**6} MB, too large for one flight's "
                "telemetry. Choose another file."
            )
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"{path} cannot be read ({error.strerror}). Check the name.") from None


def read_text(path: Path) -> str:
    """Reads a text file in any Unicode encoding, with look-alike characters made plain."""
    content = read_bytes(path)
    text = unicodedata.normalize("NFKC", content.decode(json.detect_encoding(content), "replace"))
    return text.replace("\N{MINUS SIGN}", "-")


def cleaned(samples: np.ndarray, omissions: Omissions) -> np.ndarray:
    """Sorts samples by time, and drops impossible values and samples that hold nothing useful. What
    is dropped is entered in `omissions`."""
    timed = samples[np.isfinite(samples["time_s"])]
    omissions.drop_readings("time damaged", len(samples) - len(timed))
    samples = _informative(timed)  # first, as a blank cue may share its time with a whole one
    if len(samples):  # or else it is a file of something other than telemetry
        omissions.drop_readings("no position, height or angles", len(timed) - len(samples))
    samples = _one_for_each_time(samples, omissions)
    for name, (low, high) in _VALID_RANGES.items():
        impossible = (samples[name] < low) | (samples[name] > high)
        if name in FIELD_WORDS:  # cameras write 0 for a lens or zoom that they do not know
            count = np.count_nonzero(samples[name][impossible])
            omissions.drop_values(FIELD_WORDS[name], "impossible value", int(count))
        samples[name][impossible] = np.nan
    at_zero = (samples["lat"] == 0) & (samples["lon"] == 0)
    no_fix = at_zero | np.isnan(samples["lat"] + samples["lon"])
    outliers = _position_outliers(samples[~no_fix])
    omissions.drop_values("position", "far off the track", int(outliers.sum()))
    no_fix[~no_fix] = outliers
    samples["lat"][no_fix] = samples["lon"][no_fix] = np.nan
    _clean_gimbal(samples, omissions)
    return _informative(samples)


def without_zero_gimbal(samples: np.ndarray) -> np.ndarray:
    """Marks gimbal angles unknown where all are 0, as some aircraft write whatever the truth. A
    camera that is really level and due north loses little: its view is too flat to geolocate."""
    samples = samples.copy()
    all_zero = (samples["pitch_deg"] == 0) & (samples["yaw_deg"] == 0)
    all_zero &= ~(np.abs(samples["roll_deg"]) > 0)
    for name in _GIMBAL:
        samples[name][all_zero] = np.nan
    return samples


def thinned(samples: np.ndarray) -> np.ndarray:
    """Keeps one sample for each short step of time, as a camera repeats each for several frames."""
    _, firsts = np.unique(samples["time_s"] // _KEPT_STEP_S, return_index=True)
    return samples[np.union1d(firsts, [len(samples) - 1])]


def right_way_up(samples: np.ndarray) -> np.ndarray:
    """Undoes the 180-degree roll with which some gimbals report a view near straight down."""
    samples, flipped = samples.copy(), np.abs(wrapped(samples["roll_deg"])) > 135
    flipped &= samples["pitch_deg"] < -45
    samples["pitch_deg"][flipped] = -180 - samples["pitch_deg"][flipped]
    for name in ("yaw_deg", "roll_deg"):
        samples[name][flipped] = wrapped(samples[name][flipped] + 180)
    return samples


class Series:
    """Interpolates records at any time, but never across a gap or between `stills`."""

    def __init__(self, records: np.ndarray, *, stills: bool = False) -> None:
        self._dtype, self._stills = records.dtype, stills
        self._known = {}
        for name in set(records.dtype.names or ()) - {"time_s"}:
            known = np.isfinite(records[name])
            if len(values := records[name][known].astype(float)):
                if name in _ANGLES:
                    values = _unwrapped(values, records[known], name)
                steps_s = np.diff(known_s := records["time_s"][known])
                # Held past its end for longer, a fast aircraft would be left metres behind.
                hold_s = min(2 * np.median(steps_s), _HOLD_S) if len(steps_s) else _HOLD_S
                self._known[name] = known_s, values, hold_s

    def at(self, times_s: np.ndarray) -> np.ndarray:
        records = blank(len(times_s), self._dtype)
        records["time_s"] = times_s
        for name, (known_s, values, hold_s) in self._known.items():
            after = np.searchsorted(known_s, times_s)
            before_s, after_s = known_s.take([after - 1, after], mode="clip")
            nearest_s = np.minimum(np.abs(times_s - before_s), np.abs(after_s - times_s))
            known_here = nearest_s <= _SAME_MOMENT_S
            if not self._stills:
                gap_is_short = after_s - before_s <= _LONGEST_GAP_S
                known_here |= gap_is_short & (nearest_s <= _LONGEST_GAP_S / 2)
                known_here &= (before_s < after_s) | (nearest_s <= hold_s)
            found = np.interp(times_s[known_here], known_s, values)
            records[name][known_here] = wrapped(found) if name in _ANGLES else found
        return records


def _unwrapped(degrees: np.ndarray, records: np.ndarray, name: str) -> np.ndarray:
    """Makes an angle continuous. Near straight down, yaw and roll can swing against each other
    while the picture keeps still, so it is their sum that has to be continuous."""
    if name != "yaw_deg" or "roll_deg" not in (records.dtype.names or ()):
        return np.unwrap(degrees, period=360)
    rolls_deg = np.unwrap(np.nan_to_num(records["roll_deg"]).astype(float), period=360)
    return np.unwrap(degrees + rolls_deg, period=360) - rolls_deg


def _one_for_each_time(samples: np.ndarray, omissions: Omissions) -> np.ndarray:
    """Keeps the first sample at each time, and reports the others if their positions differ."""
    _, firsts, which = np.unique(samples["time_s"], return_index=True, return_inverse=True)
    differing = np.abs(apart_m(samples[firsts][which], samples)) > _SAME_PLACE_M
    omissions.drop_readings("same time as another", int(differing.sum()))
    return samples[firsts]


def _clean_gimbal(samples: np.ndarray, omissions: Omissions) -> None:
    had_angles = np.isfinite(samples["pitch_deg"])
    samples[:] = without_zero_gimbal(samples)
    has_angles = np.isfinite(samples["pitch_deg"])
    # A level camera that pans through north reads 0 for a moment, which its neighbours bridge.
    interpolated = Series(samples[["time_s", "pitch_deg"]]).at(samples["time_s"])
    lost = had_angles & ~np.isfinite(interpolated["pitch_deg"])
    omissions.drop_values("gimbal angles", "all 0, so not recorded", int(lost.sum()))
    headings_deg = samples["heading_deg"][has_angles & np.isfinite(samples["heading_deg"])]
    turns = len(headings_deg) and np.ptp(np.unwrap(headings_deg, period=360)) > _LEAST_TURN_DEG
    if turns and (samples["yaw_deg"][has_angles] == 0).all():  # the picture's motion will decide
        samples["rival_yaw_deg"] = samples["heading_deg"]


def _informative(samples: np.ndarray) -> np.ndarray:
    known_here = [np.isfinite(samples[name]) for name in ("lat", "height_m", "pitch_deg")]
    return samples[np.any(known_here, axis=0)]


def _position_outliers(fixes: np.ndarray) -> np.ndarray:
    """Marks the GPS fixes that lie far from their neighbours, as when a digit is damaged."""
    if len(fixes) < 5:
        return np.zeros(len(fixes), bool)
    medians = fixes.copy()
    for name in ("lat", "lon"):
        medians[name] = np.median(sliding_window_view(np.pad(fixes[name], 2, "reflect"), 5), axis=1)
    span_s = np.ptp(sliding_window_view(np.pad(fixes["time_s"], 2, "edge"), 5), axis=1)
    return np.abs(apart_m(medians, fixes)) > _JUMP_M + _FASTEST_M_S * span_s
