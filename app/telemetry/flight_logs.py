"""Flight logs as Airdata and Litchi write them in CSV."""

import contextlib
import csv
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from datetime import UTC
from typing import NamedTuple

import numpy as np
from dateutil import parser as dates

from app.telemetry.omissions import FIELD_WORDS, Omissions
from app.telemetry.samples import Readings, blank, cleaned, missing_fields
from app.telemetry.wgs84 import LatLon
from detector.errors import UserError

_LENGTHS_M = {"feet": 0.3048, "ft": 0.3048, "meters": 1, "metres": 1, "m": 1}
_SPEEDS_M_S = {
    "mph": 0.44704,
    "m/s": 1,
    "mps": 1,
    "ft/s": 0.3048,
    "knots": 1852 / 3600,
} | dict.fromkeys(("km/h", "kmh", "kph"), 1 / 3.6)
_TIMES_S = {"millisecond": 0.001, "milliseconds": 0.001, "ms": 0.001, "seconds": 1}
_DEGREES = {"degrees": 1, "deg": 1, "°": 1, "": 1}
_TENTHS = {"": 0.1}
_WHOLE_NUMBER_UNITS = (0.001, 0.1)

_Columns = dict[str, tuple[str, Mapping[str, float]]]
"""By a heading's letters: its field, and its units. The first heading found for a field is used."""
_AIRDATA: _Columns = {
    "time": ("time_s", _TIMES_S),
    "latitude": ("lat", _DEGREES),
    "longitude": ("lon", _DEGREES),
    "heightabovetakeoff": ("height_m", _LENGTHS_M),
    "altitudeabovesealevel": ("altitude_m", _LENGTHS_M),
    "speed": ("speed_m_s", _SPEEDS_M_S),
    "compassheading": ("heading_deg", _DEGREES),
    "gimbalheading": ("yaw_deg", _DEGREES),
    "gimbalpitch": ("pitch_deg", _DEGREES),
    "gimbalroll": ("roll_deg", _DEGREES),
}
_LITCHI: _Columns = _AIRDATA | {
    "altitude": ("height_m", _LENGTHS_M),  # Airdata's column of this name is above the sea
    "altituderaw": ("height_m", _TENTHS),
    "yaw": ("heading_deg", _DEGREES),
    "yawraw": ("heading_deg", _TENTHS),
    "gimbalpitchraw": ("pitch_deg", _TENTHS),
    "gimbalyawraw": ("yaw_deg", _TENTHS),
    "gimbalrollraw": ("roll_deg", _TENTHS),
}
_ONLY_IN_LITCHI = {"istakingvideo", "istakingphoto", "yaw"} | {k for k in _LITCHI if "raw" in k}
_OF_NO_USE = {"pitch", "pitchraw", "maxaltitude", "maxascent", "heightsonar", "ultrasonicheight"}
_HOME = ("homelatitude", "homelongitude")
_NEEDED = ("time", "datetime", "latitude", "longitude")
_MOST_TITLE_LINES = 30
_ON_THE_GROUND_M = 5
_GROUPED = re.compile(r"[\s,.'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}(?!\d))")
_LONGEST_TICK_S = 61  # a spreadsheet keeps only the minutes
_AGAIN = "Get the flight's CSV from Airdata or Litchi again, and use it as it comes."


class _Head(NamedTuple):
    column: int
    unit: str
    title: str


class _Table(NamedTuple):
    heads: dict[str, _Head]
    """By their letters alone."""
    rows: list[list[str]]
    cut_off: int
    """How many more rows there were, with too few cells."""

    def cells(self, key: str) -> list[str]:
        return [row[self.heads[key].column].strip() for row in self.rows]


def read_log(text: str, name: str) -> Readings:
    table = _table(text, name)
    omissions = Omissions("rows", len(table.rows) + table.cut_off)
    omissions.drop_readings("cut off", table.cut_off)
    samples, columns = blank(len(table.rows)), _columns_of(table.heads)
    for key, (field, units) in columns.items():
        if key in table.heads and np.isnan(samples[field]).all():
            samples[field] = _read_column(table, key, units, name)
            if field in FIELD_WORDS:
                written = np.array(list(map(bool, table.cells(key))), bool)
                written &= np.isfinite(samples["time_s"])  # or else the whole row is left out
                unreadable = int((written & np.isnan(samples[field])).sum())
                omissions.drop_values(table.heads[key].title, "not a number", unreadable)
    pairs = zip(table.cells("latitude"), table.cells("longitude"), strict=True)
    omissions.drop_values("position", "half is missing", sum(bool(a) != bool(b) for a, b in pairs))
    unread = table.heads.keys() - {*columns, *_OF_NO_USE, *_HOME}
    titles = [table.heads[key].title for key in unread] if table.rows else []
    omissions.drop_unknown_fields(titles, missing_fields(samples))
    latitudes = (re.search(r"[.,](\d+)", cell) for cell in table.cells("latitude"))
    samples["rounding_deg"] = 10.0 ** -max((len(m[1]) for m in latitudes if m), default=0)
    samples["rival_yaw_deg"] = samples["heading_deg"]  # a logged gimbal yaw can lose north
    _set_clock(samples, table.cells("datetime"), name)
    samples = cleaned(samples, omissions)
    return Readings(samples, _take_off(table, samples), True, omissions.phrases())


def _columns_of(heads: Mapping[str, _Head]) -> _Columns:
    return _LITCHI if heads.keys() & _ONLY_IN_LITCHI else _AIRDATA


def _read_column(table: _Table, key: str, units: Mapping[str, float], name: str) -> np.ndarray:
    _, unit, title = table.heads[key]
    if unit not in units:
        raise UserError(f"{name} gives {title} in '{unit}', an unknown unit. {_AGAIN}")
    cells, whole = table.cells(key), units[unit] in _WHOLE_NUMBER_UNITS
    values = np.array([_number(cell, whole) for cell in cells]) * units[unit]
    written = next(filter(re.compile(r"\d").search, cells), None)
    if written and np.isnan(values).all():
        raise UserError(f"{name} has '{written[:40]}' for {title}, which is not a number. {_AGAIN}")
    return values


def _take_off(table: _Table, samples: np.ndarray) -> LatLon | None:
    """Where the log begins on the ground, or else its first home point."""
    first = samples[np.isfinite(samples["lat"])][:1]
    if len(first) and abs(first["height_m"][0]) < _ON_THE_GROUND_M:
        return LatLon(*first[["lat", "lon"]][0].tolist())
    if table.heads.keys() >= set(_HOME):
        for cells in zip(*map(table.cells, _HOME), strict=True):
            lat, lon = (_number(cell, False) for cell in cells)
            if abs(lat) <= 90 and abs(lon) <= 180 and (lat or lon):
                return LatLon(lat, lon)
    return None


def _table(text: str, name: str) -> _Table:
    lines = text.splitlines()
    for (number, line), mark in itertools.product(enumerate(lines[:_MOST_TITLE_LINES]), ",;\t|"):
        headings = _cells(line, mark)
        heads = _heads(headings)
        if all(key in heads for key in _NEEDED):
            if heads["datetime"].unit != "utc":
                raise UserError(f"{name} does not give its times in UTC. {_AGAIN}")
            # A row that is cut off may end in half a number, so the cell after it must be there.
            used = heads.keys() & {*_columns_of(heads), *_NEEDED, *_HOME}
            least = min(max(heads[key].column for key in used) + 2, len(headings))
            rows = [_cells(each.lstrip("\ufeff"), mark) for each in lines[number + 1 :]]
            rows = [row for row in rows if "".join(row).strip(" \t\x1a") and row != headings]
            whole = [row for row in rows if len(row) >= least]
            return _Table(heads, whole, len(rows) - len(whole))
    raise UserError(
        f"{name} is not an Airdata or Litchi flight log: it lacks the columns time(millisecond), "
        f"datetime(utc), latitude and longitude. {_AGAIN}"
    )


def _heads(headings: Sequence[str]) -> dict[str, _Head]:
    heads: dict[str, _Head] = {}
    for column, heading in enumerate(headings):
        title, _, unit = heading.partition("(")
        key, unit = re.sub("[^a-z]", "", title.lower()), unit.strip(" )").lower()
        if key not in heads or unit == "utc":  # Litchi has a datetime(local) too
            heads[key] = _Head(column, unit, title.strip())
    return heads


def _cells(line: str, mark: str) -> list[str]:
    """A line at a time, so that a stray quotation mark costs only its own."""
    with contextlib.suppress(csv.Error):
        return next(csv.reader([line], delimiter=mark, skipinitialspace=True), [])
    return []


def _number(cell: str, whole: bool) -> float:
    try:
        value = float((_GROUPED.sub("", cell) if whole else cell).replace(",", "."))
    except ValueError:
        return math.nan
    return value if abs(value) < 1e9 else math.nan


def _set_clock(samples: np.ndarray, stamps: Sequence[str], name: str) -> None:
    """Where logs are joined the times start again, so each part is put on the first one's clock."""
    times_s, restarts = samples["time_s"], []
    timed = np.flatnonzero(np.isfinite(times_s))
    falls = np.flatnonzero(np.diff(times_s[timed]) < 0)
    for before, row in zip(timed[falls], timed[falls + 1], strict=True):
        passed_s = _moment_s(stamps[row], name) - _moment_s(stamps[before], name)
        if passed_s > 0 or abs(passed_s - (times_s[row] - times_s[before])) > _LONGEST_TICK_S:
            restarts.append(int(row))
    first_zero_s = math.nan
    for start, end in itertools.pairwise([0, *restarts, len(samples)]):
        zero_s = _zero_clock_s(times_s[start:end], stamps[start:end], name)
        first_zero_s = zero_s if math.isnan(first_zero_s) else first_zero_s
        if abs(zero_s - first_zero_s) > 1:  # less is the stamps' own rounding
            times_s[start:end] += zero_s - first_zero_s
    samples["clock_s"] = times_s + first_zero_s


def _zero_clock_s(times_s: np.ndarray, stamps: Sequence[str], name: str) -> float:
    """The stamps are whole seconds, or after a spreadsheet minutes, so it looks where they tick."""
    order = [i for i in np.argsort(times_s).tolist() if math.isfinite(times_s[i]) and stamps[i]]
    ticks = [i for before, i in itertools.pairwise(order) if stamps[i] != stamps[before]]
    zeros_s = np.array([_moment_s(stamps[i], name) - times_s[i] for i in ticks[:200] or order[:1]])
    if order and not np.isfinite(zeros_s).any():
        raise UserError(f"The time '{stamps[order[0]][:40]}' in {name} cannot be read. {_AGAIN}")
    return float(np.nanmedian(zeros_s)) if order else math.nan


def _moment_s(stamp: str, name: str) -> float:
    if not (re.search(r"\d:\d\d", stamp) and re.search(r"\d[-/. ]\w+[-/., ]+\d", stamp)):
        return math.nan
    orders = {True} if re.match(r"\d\d?\.", stamp) else {False, not re.match(r"\d{4}", stamp)}
    try:
        first, *others = {dates.parse(stamp, dayfirst=each) for each in orders}
    except (ValueError, ArithmeticError):
        return math.nan
    if others:
        raise UserError(f"'{stamp}' in {name} could have the day or the month first. {_AGAIN}")
    return first.replace(tzinfo=first.tzinfo or UTC).timestamp()
