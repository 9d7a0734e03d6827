"""Flight logs as Airdata exports them to CSV."""

import contextlib
import csv
import itertools
import math
import re
from collections.abc import Sequence
from datetime import UTC
from typing import NamedTuple

import numpy as np
from dateutil import parser as dates

from app.geo.earth import LatLon
from app.geo.samples import Readings, blank, cleaned
from detector.errors import UserError

_LENGTHS_M = {"feet": 0.3048, "ft": 0.3048, "meters": 1, "metres": 1, "m": 1}
_SPEEDS_M_S = {"mph": 0.44704, "m/s": 1, "km/h": 1 / 3.6, "kmh": 1 / 3.6, "kph": 1 / 3.6}
_DEGREES = {"degrees": 1, "deg": 1, "": 1}
_COLUMNS: dict[str, tuple[str, dict]] = {
    "time": ("time_s", {"millisecond": 0.001, "milliseconds": 0.001, "ms": 0.001, "seconds": 1}),
    "latitude": ("lat", _DEGREES),
    "longitude": ("lon", _DEGREES),
    "heightabovetakeoff": ("height_m", _LENGTHS_M),
    "altitudeabovesealevel": ("altitude_m", _LENGTHS_M),
    "speed": ("speed_m_s", _SPEEDS_M_S | {"knots": 1852 / 3600}),
    "compassheading": ("heading_deg", _DEGREES),
    "gimbalheading": ("yaw_deg", _DEGREES),
    "gimbalpitch": ("pitch_deg", _DEGREES),
    "gimbalroll": ("roll_deg", _DEGREES),
}
_NEEDED = ("time", "datetime", "latitude", "longitude")
_MOST_TITLE_LINES = 30
_ON_THE_GROUND_M = 5
_GROUPED = re.compile(r"[\s,.'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}(?!\d))")
_AGAIN = "Download the flight's CSV from Airdata again, and use it as it comes."


class _Head(NamedTuple):
    column: int
    unit: str
    title: str


def read_log(text: str, name: str) -> Readings:
    heads, rows = _table(text, name)
    samples = blank(len(rows))
    for key, (field, units) in _COLUMNS.items():
        if key in heads:
            column, unit, title = heads[key]
            if unit not in units:
                raise UserError(f"{name} gives {title} in '{unit}', an unknown unit. {_AGAIN}")
            cells, whole = [row[column] for row in rows], units[unit] == 0.001
            samples[field] = [_number(cell, whole) * units[unit] for cell in cells]
            written = next(filter(re.compile(r"\d").search, cells), None)
            if written and np.isnan(samples[field]).all():
                raise UserError(
                    f"{name} has '{written[:40]}' for {title}, which is not a number. {_AGAIN}"
                )
    latitudes = (re.search(r"[.,](\d+)", row[heads["latitude"].column]) for row in rows)
    samples["rounding_deg"] = 10.0 ** -max((len(m[1]) for m in latitudes if m), default=0)
    if "gimbalpitch" in heads:  # some aircraft log a gimbal heading that has lost touch with north
        samples["rival_yaw_deg"] = samples["heading_deg"]
    stamps = [row[heads["datetime"].column].strip() for row in rows]
    samples["clock_s"] = samples["time_s"] + _zero_clock_s(samples["time_s"], stamps, name)
    samples = cleaned(samples)
    first = samples[np.isfinite(samples["lat"])][:1]
    landed = len(first) and abs(first["height_m"][0]) < _ON_THE_GROUND_M
    return Readings(samples, LatLon(*first[["lat", "lon"]][0].tolist()) if landed else None, True)


def _table(text: str, name: str) -> tuple[dict[str, _Head], list[list[str]]]:
    """The headings by their letters alone, and the whole rows."""
    lines = text.splitlines()
    for (number, line), mark in itertools.product(enumerate(lines[:_MOST_TITLE_LINES]), ",;\t|"):
        heads: dict[str, _Head] = {}
        for column, cell in enumerate(_cells(line.lower(), mark)):
            key, _, unit = cell.partition("(")
            heads.setdefault(re.sub("[^a-z]", "", key), _Head(column, unit.strip(" )"), key))
        if all(key in heads for key in _NEEDED):
            if heads["datetime"].unit != "utc":
                raise UserError(f"{name} does not give its times in UTC. {_AGAIN}")
            # A row that is cut off may end in half a number, so the cell after it must be there.
            last = max(heads[key].column for key in heads.keys() & {*_COLUMNS, *_NEEDED})
            least = min(last + 2, len(_cells(line, mark)))
            rows = (_cells(each, mark) for each in lines[number + 1 :])
            return heads, [row for row in rows if len(row) >= least]
    raise UserError(
        f"{name} is not an Airdata flight log: it lacks the columns time(millisecond), "
        f"datetime(utc), latitude and longitude. {_AGAIN}"
    )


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
