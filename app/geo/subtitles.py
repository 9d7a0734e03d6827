"""The telemetry that DJI cameras write as subtitles, in each of its forms."""

import contextlib
import math
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

import numpy as np

from app.geo.earth import LatLon
from app.geo.samples import Readings, blank, cleaned

_NUMBER = r"[-+]?\d{1,9}(?:\.\d+)?"
_START = re.compile(r"(?<!\d)(\d{1,3}):(\d\d):(\d\d)[,.](\d{1,3})\s{0,9}--+>")
_CLOCK = re.compile(r"(\d{4})[-.](\d\d?)[-.](\d\d?)\s+(\d\d?):(\d\d):(\d\d)(?:[.,](\d{3}))?")
# A value counts only if what should follow it does: half a number is worse than none.
_NAMED = re.compile(rf"\b([a-z_]{{2,12}})\s*:\s*({_NUMBER})(?=\s*\]|,?\s+[a-z_]+\s*:)")
_GROUP = re.compile(r"\b(gps|rtk|home|[fg]\.pry)\s*\(([^()]{0,80})\)")
_HEIGHT = re.compile(rf"\bbarometer\s*:\s*({_NUMBER})(?:m|\s)|,\s*h\s+({_NUMBER})m")
_SPEED = re.compile(rf"\bh\.s\s+({_NUMBER})m/s")
_ZOOM = re.compile(rf"\bdzoom\s+({_NUMBER}),")
_PART = re.compile(rf"\s*({_NUMBER})\s*[^\d\s]?\s*")  # with its unit, if any
_FIELDS = {
    "latitude": "lat",
    "longitude": "lon",
    "longtitude": "lon",
    "rel_alt": "height_m",
    "abs_alt": "altitude_m",
    "altitude": "altitude_m",  # above take-off on some aircraft, and above the sea on others
    "gb_pitch": "pitch_deg",
    "gb_yaw": "yaw_deg",
    "gb_roll": "roll_deg",
    "focal_len": "focal_35mm",
    "dzoom_ratio": "zoom",
}
_UNITS_OF_INTEGERS = {"focal_35mm": 10, "zoom": 10_000}

Cue = tuple[float, str]


def cues_of(srt: str) -> Iterator[Cue]:
    """Found by their times, so that a damaged one does not hide the next."""
    starts = list(_START.finditer(srt))
    times_s = [int(s[1]) * 3600 + int(s[2]) * 60 + float(f"{s[3]}.{s[4]}") for s in starts]
    for index, start in enumerate(starts):
        end = starts[index + 1].start() if index + 1 < len(starts) else len(srt)
        before_s, time_s, after_s = (times_s[i % len(starts)] for i in range(index - 1, index + 2))
        if not before_s < after_s or before_s <= time_s <= after_s:
            # What follows a second time line, too damaged to read, is another cue's.
            yield time_s, srt[start.end() : end].partition("-->")[0]


def read_cues(cues: Iterable[Cue]) -> Readings:
    rows, decimals, take_off = [], 0, None
    for time_s, text in cues:
        groups = {name: inside.split(",") for name, inside in _GROUP.findall(text.lower())[::-1]}
        written = _named(text.lower()) | _grouped(groups)
        row = {name: _value(name, each) for name, each in written.items()}
        rows.append(row | {"time_s": time_s, "clock_s": _clock_s(text)})
        if row.get("lat"):
            decimals = max(decimals, len(written["lat"].partition(".")[2]))
            take_off = take_off or _home(groups)
    samples = blank(len(rows))
    for name in samples.dtype.names or ():
        samples[name] = [row.get(name, np.nan) for row in rows]
    samples["rounding_deg"] = 10.0**-decimals
    return Readings(cleaned(samples), take_off)


def _named(text: str) -> dict[str, str]:
    found = {_FIELDS[key]: value for key, value in _NAMED.findall(text)[::-1] if key in _FIELDS}
    for name, pattern in (("height_m", _HEIGHT), ("speed_m_s", _SPEED), ("zoom", _ZOOM)):
        if match := pattern.search(text):
            found[name] = "".join(filter(None, match.groups()))
    return found


def _grouped(groups: dict[str, list[str]]) -> dict[str, str]:
    gps = groups.get("gps") or groups.get("rtk", [])
    return (
        _parts(gps, _order(gps))
        | _parts(groups.get("g.pry", []), ("pitch_deg", "roll_deg", "yaw_deg"))
        | _parts(groups.get("f.pry", [])[2:], ("heading_deg",))
    )


def _order(gps: list[str]) -> tuple[str, str]:
    """The form that ends in metres has latitude first, and those that end in satellites last."""
    return ("lat", "lon") if gps and gps[-1].strip().endswith("m") else ("lon", "lat")


def _parts(parts: list[str], names: tuple[str, ...]) -> dict[str, str]:
    matches = zip(names, map(_PART.fullmatch, parts), strict=False)
    return {name: match[1] for name, match in matches if match}


def _home(groups: dict[str, list[str]]) -> LatLon | None:
    written = _parts(groups.get("home", []), _order(groups.get("gps", [])))
    lat, lon = (float(written.get(name, "nan")) for name in LatLon._fields)
    return LatLon(lat, lon) if abs(lat) <= 90 and abs(lon) <= 180 and (lat or lon) else None


def _value(name: str, written: str) -> float:
    return float(written) / (1 if "." in written else _UNITS_OF_INTEGERS.get(name, 1))


def _clock_s(text: str) -> float:
    if match := _CLOCK.search(text):
        year, month, day, hour, minute, second, milliseconds = map(int, match.groups("0"))
        with contextlib.suppress(ValueError):
            moment = datetime(year, month, day, hour, minute, second, tzinfo=UTC)
            return moment.timestamp() + milliseconds / 1000
    return math.nan
