"""Parses the values in one subtitle cue, in each of the forms that DJI and Autel cameras write."""

import contextlib
import math
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime

from app.telemetry.wgs84 import LatLon

_NUMBER = r"[-+]?\d{1,9}(?:\.\d+)?"
_NOT_KNOWN = r"n/a|nan\b"
_CLOCK = re.compile(r"(\d{4})[-./](\d\d?)[-./](\d\d?)\s+(\d\d?):(\d\d):(\d\d)(?:[.,](\d{3}))?")
# A value counts only if what should follow it does: half a number is worse than none.
_NAMED = re.compile(
    rf"\b([a-z_]{{2,20}})\s*:\s*(?:({_NUMBER})(?=\s*\]|(?:,\s*|\s+)[a-z_]+\s*:)|({_NOT_KNOWN}))?"
)
_ATTITUDE = re.compile(r"\[\s*(drone|gimbal)\s*:([^\[\]]{0,80})")
_GROUP = re.compile(r"\b(gps|rtk|home|[fg]\.pry)\s*\((?:([^()\n]{0,80})\))?")
_PART = re.compile(rf"\s*(?:([nsew])\s*:\s*)?({_NUMBER})\s*[^\d\s]?\s*")  # with its unit, if any
_HEIGHT = re.compile(
    rf"(?:\b(?:barometer|hb|reh)\s*[:(]|,\s*h\b[ =])\s*(?:({_NUMBER})(m|ft|\s|\))|({_NOT_KNOWN}))?"
)
_SPEED = re.compile(rf"\bh\.s\b\s*(?:({_NUMBER})(m/s|km/h|mph|ft/s)|({_NOT_KNOWN}))?")
_ZOOM = re.compile(rf"\bdzoom (?!\s*:)\s*(?:({_NUMBER})(,)|({_NOT_KNOWN}))?")
_TO_METRIC = {"ft": 0.3048, "ft/s": 0.3048, "km/h": 1 / 3.6, "mph": 0.44704}
_FIELDS = {
    "latitude": "lat",
    "longitude": "lon",
    "longtitude": "lon",
    "rel_alt": "height_m",
    "abs_alt": "altitude_m",
    "altitude": "altitude_m",  # above take-off on some aircraft, and above the sea on others
    "drone_yaw": "heading_deg",
    "gb_pitch": "pitch_deg",
    "gb_yaw": "yaw_deg",
    "gb_roll": "roll_deg",
    "gimbal_pitch": "pitch_deg",
    "gimbal_yaw": "yaw_deg",
    "gimbal_roll": "roll_deg",
    "focal_len": "focal_35mm",
    "dzoom": "zoom",
    "dzoom_ratio": "zoom",
}
_OTHER_KNOWN_NAMES = {"barometer", "drone_pitch"}
_INTEGER_DIVISORS = {"focal_len": 10, "dzoom_ratio": 10_000}
_AXIS_OF_LETTER = {"n": "lat", "s": "lat", "e": "lon", "w": "lon"}


@dataclass
class CueFields:
    values: dict[str, float] = field(default_factory=dict)
    """The keys are the names of fields in `samples.SAMPLE`."""
    unreadable: set[str] = field(default_factory=set)
    """The cue has these fields, but their values are cut off or are not numbers."""
    unknown_names: set[str] = field(default_factory=set)
    decimals: int = 0
    """The latitude is written with this many decimal places."""
    home: LatLon | None = None
    focal_includes_zoom: bool = False


def read_fields(text: str) -> CueFields:
    text = text.lower().replace("\\n", "\n")  # the line break of .ASS files
    fields = CueFields({"clock_s": _clock_s(text)})
    _read_named(_ATTITUDE.sub(_with_full_names, text), fields)
    for name, pattern in (("height_m", _HEIGHT), ("speed_m_s", _SPEED), ("zoom", _ZOOM)):
        if match := pattern.search(text):
            number, unit, not_known = match.groups()
            if number:
                fields.values[name] = float(number) * _TO_METRIC.get(unit, 1)
            elif not not_known:
                fields.unreadable.add(name)
    _read_groups(text, fields)
    if "lat" in fields.values or "lon" in fields.values:
        fields.unreadable |= {"lat", "lon"}  # one is no use without the other
    fields.unreadable -= fields.values.keys()
    return fields


def _with_full_names(attitude: re.Match[str]) -> str:
    """Turns `[drone: yaw:1, pitch:2` into `[drone_yaw:1, drone_pitch:2`."""
    return "[" + re.sub(r"\b(?=yaw|pitch|roll)", f"{attitude[1]}_", attitude[2])


def _read_named(text: str, fields: CueFields) -> None:
    """Reads values of the form `[name: value]`."""
    written = {name: rest for name, *rest in reversed(_NAMED.findall(text))}
    for name, (number, not_known) in written.items():
        if name not in _FIELDS:
            if name not in _OTHER_KNOWN_NAMES:
                fields.unknown_names.add(name)
        elif number:
            scale = 1 if "." in number else _INTEGER_DIVISORS.get(name, 1)
            fields.values[_FIELDS[name]] = float(number) / scale
            if name == "latitude":
                fields.decimals = _decimals(number)
        elif not not_known:
            fields.unreadable.add(_FIELDS[name])
    velocity = [written.get(f"drone_speed{axis}", [""])[0] for axis in "xy"]
    if all(velocity):
        fields.values["speed_m_s"] = math.hypot(*map(float, velocity))
    # The Matrice cameras that write `dzoom` give the focal length of the zoomed picture.
    fields.focal_includes_zoom = "dzoom" in written


def _read_groups(text: str, fields: CueFields) -> None:
    """Reads values of the form `GPS(a, b, c)`."""
    groups = {name: inside.split(",") for name, inside in reversed(_GROUP.findall(text))}
    gps = groups.get("gps") or groups.get("rtk")
    if gps:
        lettered = ":" in gps[0]  # Autel's, which ends in an altitude
        # DJI's form that ends in metres has latitude first, and those that end in satellites last.
        lat_first = gps[-1].strip().endswith("m") and not lettered
        order = ("lat", "lon") if lat_first else ("lon", "lat")
        written = _read_parts(gps, (*order, "altitude_m") if lettered else order, fields)
        fields.decimals = _decimals(written.get("lat", ""))
        home = CueFields()
        _read_parts(groups.get("home", []), order, home)
        lat, lon = (home.values.get(name, math.nan) for name in LatLon._fields)
        if abs(lat) <= 90 and abs(lon) <= 180 and (lat or lon):
            fields.home = LatLon(lat, lon)
    if "g.pry" in groups:
        _read_parts(groups["g.pry"], ("pitch_deg", "roll_deg", "yaw_deg"), fields)
    if "f.pry" in groups:
        _read_parts(groups["f.pry"][2:], ("heading_deg",), fields)


def _read_parts(parts: list[str], names: tuple[str, ...], fields: CueFields) -> dict[str, str]:
    """Reads a group's numbers into `names`, in order unless a hemisphere's letter says otherwise.
    Returns the numbers as they were written."""
    written = {}
    if len(parts) > 3:  # as with decimal commas, which shift every value
        parts = []
    for name, part in zip(names, [*parts, "", "", ""], strict=False):
        # Autel's first EVO repeats the sign after the point: -117.-9605.
        if match := _PART.fullmatch(re.sub(r"(-\d{1,3}\.)-", r"\1", part)):
            letter, number = match.groups()
            name = _AXIS_OF_LETTER.get(letter, name)
            written[name] = number
            fields.values[name] = -abs(float(number)) if letter in ("s", "w") else float(number)
        elif not re.search(_NOT_KNOWN, part):
            fields.unreadable.add(name)
    return written


def _decimals(number: str) -> int:
    return len(number.partition(".")[2])


def _clock_s(text: str) -> float:
    if match := _CLOCK.search(text):
        year, month, day, hour, minute, second, milliseconds = map(int, match.groups("0"))
        with contextlib.suppress(ValueError):
            moment = datetime(year, month, day, hour, minute, second, tzinfo=UTC)
            return moment.timestamp() + milliseconds / 1000
    return math.nan
