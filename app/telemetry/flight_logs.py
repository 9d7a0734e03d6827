"""Reads flight logs as Airdata and Litchi write them in CSV."""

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
from app.telemetry.wgs84 import LatLon, first_fix
from detector.errors import UserError

_LENGTHS_M = {"feet": 0.3048, "ft": 0.3048, "meters": 1, "metres": 1, "m": 1}
_SPEEDS_M_S = {"mph": 0.44704, "m/s": 1, "mps": 1, "ft/s": 0.3048, "knots": 1852 / 3600}
_SPEEDS_M_S |= dict.fromkeys(("km/h", "kmh", "kph"), 1 / 3.6)
_TIMES_S = {"millisecond": 0.001, "milliseconds": 0.001, "ms": 0.001, "seconds": 1}
_DEGREES = {"degrees": 1, "deg": 1, "°": 1, "": 1}
_TENTHS = {"": 0.1}
_WHOLE_NUMBER_UNITS = (0.001, 0.1)

_Columns = dict[str, tuple[str, Mapping[str, float]]]
"""This maps a heading's letters to its sample field and units. A field's first heading wins."""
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
_IGNORED = {"pitch", "pitchraw", "maxaltitude", "maxascent", "heightsonar", "ultrasonicheight"}
_HOME = ("homelatitude", "homelongitude")
_NEEDED = ("time", "datetime", "latitude", "longitude")
_MOST_TITLE_LINES = 30
_ON_THE_GROUND_M = 5
_THOUSANDS_SEPARATOR = re.compile(r"[\s,.'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}(?!\d))")
_LONGEST_TICK_S = 61  # a spreadsheet keeps only the minutes
_AGAIN = "Get the flight's CSV from Airdata or Litchi again, and use it as it comes."


class _Heading(NamedTuple):
    column: int
    unit: str
    title: str


class _Table(NamedTuple):
    headings: dict[str, _Heading]
    """The keys are the headings in lower case, with everything but letters removed."""
    rows: list[list[str]]
    cut_off: int
    """This many more rows were dropped for having too few cells."""

    def cells(self, key: str) -> list[str]:
        return [row[self.headings[key].column].strip() for row in self.rows]


def read_log(text: str, name: str) -> Readings:
    """Parses a log's text into readings. `name` is the file's name, for messages."""
    table = _parse_table(text, name)
    omissions = Omissions("rows", len(table.rows) + table.cut_off)
    omissions.drop_readings("cut off", table.cut_off)
    samples, columns = blank(len(table.rows)), _columns_of(table.headings)
    for key, (field, units) in columns.items():
        if key in table.headings and np.isnan(samples[field]).all():
            samples[field] = _read_column(table, key, units, name)
            if field in FIELD_WORDS:
                written = np.array(list(map(bool, table.cells(key))), bool)
                written &= np.isfinite(samples["time_s"])  # or else the whole row is left out
                unreadable = int((written & np.isnan(samples[field])).sum())
                omissions.drop_values(table.headings[key].title, "not a number", unreadable)
    pairs = zip(table.cells("latitude"), table.cells("longitude"), strict=True)
    omissions.drop_values("position", "half is missing", sum(bool(a) != bool(b) for a, b in pairs))
    unread = table.headings.keys() - {*columns, *_IGNORED, *_HOME}
    titles = [table.headings[key].title for key in unread] if table.rows else []
    omissions.drop_unknown_fields(titles, missing_fields(samples))
    latitudes = (re.search(r"[.,](\d+)", cell) for cell in table.cells("latitude"))
    samples["rounding_deg"] = 10.0 ** -max((len(m[1]) for m in latitudes if m), default=0)
    samples["rival_yaw_deg"] = samples["heading_deg"]  # a logged gimbal yaw can lose north
    _set_clock(samples, table.cells("datetime"), name)
    samples = cleaned(samples, omissions)
    return Readings(samples, _take_off(table, samples), True, omissions.phrases())


def _columns_of(headings: Mapping[str, _Heading]) -> _Columns:
    return _LITCHI if headings.keys() & _ONLY_IN_LITCHI else _AIRDATA


def _read_column(table: _Table, key: str, units: Mapping[str, float], name: str) -> np.ndarray:
    _, unit, title = table.headings[key]
    if unit not in units:
        raise UserError(f"{name} gives {title} in '{unit}', an unknown unit. {_AGAIN}")
    cells, whole = table.cells(key), units[unit] in _WHOLE_NUMBER_UNITS
    values = np.array([_number(cell, whole) for cell in cells]) * units[unit]
    written = next(filter(re.compile(r"\d").search, cells), None)
    if written and np.isnan(values).all():
        raise UserError(f"{name} has '{written[:40]}' for {title}, which is not a number. {_AGAIN}")
    return values


def _take_off(table: _Table, samples: np.ndarray) -> LatLon | None:
    """Returns where the log begins, if that is on the ground, or else its first home point."""
    first = samples[np.isfinite(samples["lat"])][:1]
    if len(first) and abs(first["height_m"][0]) < _ON_THE_GROUND_M:
        return first_fix(first)
    if table.headings.keys() >= set(_HOME):
        for cells in zip(*map(table.cells, _HOME), strict=True):
            lat, lon = (_number(cell, False) for cell in cells)
            if abs(lat) <= 90 and abs(lon) <= 180 and (lat or lon):
                return LatLon(lat, lon)
    return None


def _parse_table(text: str, name: str) -> _Table:
    lines = text.splitlines()
    first_lines = enumerate(lines[:_MOST_TITLE_LINES])
    for (number, line), delimiter in itertools.product(first_lines, ",;\t|"):
        header_row = _cells(line, delimiter)
        headings = _parse_headings(header_row)
        if all(key in headings for key in _NEEDED):
            if headings["datetime"].unit != "utc":
                raise UserError(f"{name} does not give its times in UTC. {_AGAIN}")
            # A row that is cut off may end in half a number, so the cell after it must be there.
            used = headings.keys() & {*_columns_of(headings), *_NEEDED, *_HOME}
            least = min(max(headings[key].column for key in used) + 2, len(header_row))
            rows = [_cells(each.lstrip("\ufeff"), delimiter) for each in lines[number + 1 :]]
            rows = [row for row in rows if "".join(row).strip(" \t\x1a") and row != header_row]
            whole = [row for row in rows if len(row) >= least]
            return _Table(headings, whole, len(rows) - len(whole))
    raise UserError(
        f"{name} is not an Airdata or Litchi flight log: it lacks the columns time(millisecond), "
        f"datetime(utc), latitude and longitude. {_AGAIN}"
    )


def _parse_headings(header_row: Sequence[str]) -> dict[str, _Heading]:
    headings: dict[str, _Heading] = {}
    for column, heading in enumerate(header_row):
        title, _, unit = heading.partition("(")
        key, unit = re.sub("[^a-z]", "", title.lower()), unit.strip(" )").lower()
        if key not in headings or unit == "utc":  # Litchi has a datetime(local) too
            headings[key] = _Heading(column, unit, title.strip())
    return headings


def _cells(line: str, delimiter: str) -> list[str]:
    """Splits one line on its own, so that a stray quotation mark spoils no other line."""
    with contextlib.suppress(csv.Error):
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return []


def _number(cell: str, whole: bool) -> float:
    try:
        value = float((_THOUSANDS_SEPARATOR.sub("", cell) if whole else cell).replace(",", "."))
    except ValueError:
        return math.nan
    return value if abs(value) < 1e9 else math.nan


def _set_clock(samples: np.ndarray, timestamps: Sequence[str], name: str) -> None:
    """Sets each sample's wall clock. The parts of joined logs are put on the first part's times."""
    times_s, restarts = samples["time_s"], []
    timed = np.flatnonzero(np.isfinite(times_s))
    falls = np.flatnonzero(np.diff(times_s[timed]) < 0)
    for before, row in zip(timed[falls], timed[falls + 1], strict=True):
        passed_s = _unix_time_s(timestamps[row], name) - _unix_time_s(timestamps[before], name)
        if passed_s > 0 or abs(passed_s - (times_s[row] - times_s[before])) > _LONGEST_TICK_S:
            restarts.append(int(row))
    first_zero_s = math.nan
    for start, end in itertools.pairwise([0, *restarts, len(samples)]):
        zero_s = _zero_clock_s(times_s[start:end], timestamps[start:end], name)
        first_zero_s = zero_s if math.isnan(first_zero_s) else first_zero_s
        if abs(zero_s - first_zero_s) > 1:  # less is the stamps' own rounding
            times_s[start:end] += zero_s - first_zero_s
    samples["clock_s"] = times_s + first_zero_s


def _zero_clock_s(times_s: np.ndarray, timestamps: Sequence[str], name: str) -> float:
    """Estimates the wall clock at time zero from where the timestamps change, as they hold only
    whole seconds, or whole minutes after a spreadsheet has saved them."""
    order = [i for i in np.argsort(times_s).tolist() if math.isfinite(times_s[i]) and timestamps[i]]
    ticks = [i for before, i in itertools.pairwise(order) if timestamps[i] != timestamps[before]]
    rows = ticks[:200] or order[:1]
    zeros_s = np.array([_unix_time_s(timestamps[i], name) - times_s[i] for i in rows])
    if order and not np.isfinite(zeros_s).any():
        example = timestamps[order[0]][:40]
        raise UserError(f"The time '{example}' in {name} cannot be read. {_AGAIN}")
    return float(np.nanmedian(zeros_s)) if order else math.nan


def _unix_time_s(timestamp: str, name: str) -> float:
    if not (re.search(r"\d:\d\d", timestamp) and re.search(r"\d[-/. ]\w+[-/., ]+\d", timestamp)):
        return math.nan
    # 31.12.2024 has the day first and 2024-12-31 has not, but 01/02/2024 could be either.
    is_dotted, has_year_first = re.match(r"\d\d?\.", timestamp), re.match(r"\d{4}", timestamp)
    day_first = {True} if is_dotted else {False} if has_year_first else {False, True}
    try:
        first, *others = {dates.parse(timestamp, dayfirst=each) for each in day_first}
    except (ValueError, ArithmeticError):
        return math.nan
    if others:
        raise UserError(f"'{timestamp}' in {name} could have the day or the month first. {_AGAIN}")
    return first.replace(tzinfo=first.tzinfo or UTC).timestamp()
