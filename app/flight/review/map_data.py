"""Computes a flight's map for the window and the report.

A point is a complex number: metres east, and north, of the map's origin.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from app.flight.review.review import Review
from app.flight.review.waypoints import Waypoint
from app.flight.store.flight import Flight
from app.flight.store.spans import Span
from app.geo.position import Position
from app.geo.projection import NoPositionReason, footprints_m
from app.geo.terrain import Ground
from app.telemetry.wgs84 import LatLon, moved, offset_m

_LEAST_SPAN_M = 40
_PATH_STEP_S, _BREAK_S = 0.5, 5.0
_MOST_FITTED_RADIUS_M = 30
_MOST_NUMBERS = 150
_BADGE_DIRECTIONS = -1j * np.exp(1j * np.radians([0, 50, -50, 90, -90, 130, -130, 180]))


class Markable(Protocol):
    """What a map needs of a find, whether that is a flight's or Live's."""

    @property
    def number(self) -> int: ...
    @property
    def class_name(self) -> str: ...
    @property
    def position(self) -> Position | None: ...


@dataclass(frozen=True)
class Viewport:
    """Converts between the map's metres and a picture's pixels, both as complex numbers."""

    middle_m: complex
    px_per_m: float
    size: complex

    def to_px(self, points_m: np.ndarray | complex) -> np.ndarray:
        return self.size / 2 + np.conj((points_m - self.middle_m) * self.px_per_m)

    def to_m(self, point: complex) -> complex:
        return self.middle_m + (point - self.size / 2).conjugate() / self.px_per_m

    @property
    def corners_m(self) -> tuple[complex, complex]:
        """The south-west and north-east corners of the picture."""
        return self.to_m(1j * self.size.imag), self.to_m(self.size.real)


@dataclass(frozen=True)
class SearchLayer:
    """Where a search stands. Each kind of ground is a list of rings, as in `MapData.examined_m`."""

    origin: LatLon
    summary: str
    area_m: list[np.ndarray]
    searched_m: list[np.ndarray]
    unsearched_m: list[np.ndarray]
    too_coarse_m: list[np.ndarray]
    bands: list[tuple[int, str, list[np.ndarray]]]
    """For each range of a person's length in pixels: its least, its label and its ground."""

    def about(self, origin: LatLon) -> "SearchLayer":
        """Returns the same ground in metres from another origin."""

        def shifted(rings_m: list[np.ndarray]) -> list[np.ndarray]:
            return [offset_m(*origin, *moved(*self.origin, ring_m)) for ring_m in rings_m]

        grounds = self.area_m, self.searched_m, self.unsearched_m, self.too_coarse_m
        area_m, searched_m, unsearched_m, too_coarse_m = map(shifted, grounds)
        bands = [(least_px, label, shifted(rings_m)) for least_px, label, rings_m in self.bands]
        return SearchLayer(
            origin, self.summary, area_m, searched_m, unsearched_m, too_coarse_m, bands
        )


@dataclass(frozen=True)
class MapData:
    """All that a map shows: the flight path, the examined ground and the sightings."""

    origin: LatLon
    path_s: np.ndarray
    path_m: np.ndarray
    examined_m: list[np.ndarray]
    """The outlines of the searched ground. One that lies inside another is a hole."""
    rows: np.ndarray
    """The rows of the sightings that it shows. The next four fields have a value for each."""
    numbers: np.ndarray
    sightings_m: np.ndarray
    radii_m: np.ndarray
    """The radius of each position's error, or NaN if it is only the aircraft's position."""
    class_ids: np.ndarray
    classes: tuple[str, ...] = ()
    stills: bool = False
    confirmed: Collection[int] = ()
    """Those of `rows` that the operator has confirmed."""
    search: SearchLayer | None = None

    @classmethod
    def blank(cls, origin: LatLon) -> "MapData":
        """Returns a map that shows no flight."""
        points, numbers, ids = np.zeros(0, complex), np.zeros(0), np.zeros(0, int)
        return cls(origin, numbers, points, [], ids, ids, points, numbers, ids)

    def with_search(self, layer: SearchLayer | None) -> "MapData":
        return replace(self, search=layer and layer.about(self.origin))

    def with_finds(self, finds: Sequence[Waypoint]) -> "MapData":
        """Returns it with the finds of other flights too. Their rows are below -1, so that they
        are never taken for this flight's."""
        placed = [find for find in finds if find.position]
        rows = (-2 - np.arange(len(placed))).tolist()
        return self.with_marks(dict(zip(rows, placed, strict=True)), confirmed=rows)

    def with_marks(self, marks: Mapping[int, Markable], confirmed: Collection[int]) -> "MapData":
        """Returns it with more sightings, which are given by row and must all have positions."""
        finds = marks.values()
        classes = tuple(dict.fromkeys([*self.classes, *(find.class_name for find in finds)]))
        values = [
            (row, find.number, classes.index(find.class_name), at.lat, at.lon, at.error_m or np.nan)
            for row, find in marks.items()
            if (at := find.position)
        ]
        rows, numbers, class_ids, lats, lons, radii_m = np.reshape(values, (-1, 6)).T
        return replace(
            self,
            rows=np.append(self.rows, rows.astype(int)),
            numbers=np.append(self.numbers, numbers.astype(int)),
            sightings_m=np.append(self.sightings_m, offset_m(*self.origin, lats, lons)),
            radii_m=np.append(self.radii_m, radii_m),
            class_ids=np.append(self.class_ids, class_ids.astype(int)),
            classes=classes,
            confirmed=[*self.confirmed, *confirmed],
        )

    @property
    def is_confirmed(self) -> np.ndarray:
        return np.isin(self.rows, list(self.confirmed))

    @property
    def legs_m(self) -> list[np.ndarray]:
        """The path, broken wherever there is no fix."""
        breaks = np.diff(self.path_s) > (np.inf if self.stills else _BREAK_S)
        return np.split(self.path_m, np.flatnonzero(breaks) + 1)

    def extent_m(self) -> tuple[complex, complex]:
        """Returns the middle and the size of all that it shows."""
        reach_m = np.nan_to_num(self.radii_m).clip(max=_MOST_FITTED_RADIUS_M) * (1 + 1j)
        rings_m = [*self.search.area_m, *self.search.searched_m] if self.search else []
        circles_m = self.sightings_m - reach_m, self.sightings_m + reach_m
        points = np.concatenate([self.path_m, *circles_m, *self.examined_m, *rings_m])
        points = points if len(points) else np.zeros(1, complex)
        low, high = (complex(end(points.real), end(points.imag)) for end in (np.min, np.max))
        size = high - low
        return (low + high) / 2, complex(*np.maximum((size.real, size.imag), _LEAST_SPAN_M))

    def fitted(self, size: complex, share: float) -> Viewport:
        """Returns the view in which all that it shows fills that share of a picture."""
        middle_m, span_m = self.extent_m()
        px_per_m = share * min(size.real / span_m.real, size.imag / span_m.imag)
        return Viewport(middle_m, px_per_m, size)

    def row_near(self, point_m: complex, reach_m: float, after: int) -> int | None:
        """Returns the row of the nearest sighting within reach. Where several lie together, it is
        the one that follows row `after`, so that clicking again steps through them."""
        apart_m = np.abs(self.sightings_m - point_m)
        if apart_m.min(initial=np.inf) > reach_m:
            return None
        rows = self.rows[apart_m <= apart_m.min() + reach_m / 5].tolist()
        return rows[(rows.index(after) + 1) % len(rows)] if after in rows else rows[0]

    def time_near(self, point_m: complex, reach_m: float) -> float | None:
        """Returns when the aircraft passed a point, or None if it never came within reach."""
        steps_m, steps_s = (np.diff(each, append=each[-1]) for each in (self.path_m, self.path_s))
        flown = (steps_m != 0) & (steps_s <= _BREAK_S) & (not self.stills)
        shares = ((point_m - self.path_m) / np.where(flown, steps_m, np.inf)).real.clip(0, 1)
        apart_m = np.abs(self.path_m + shares * steps_m - point_m)
        times_s = self.path_s + shares * steps_s
        return float(times_s[apart_m.argmin()]) if apart_m.min() <= reach_m else None

    def lat_lon(self, points_m: np.ndarray) -> list[LatLon]:
        lats, lons = moved(*self.origin, points_m)
        return list(map(LatLon, lats.round(7).tolist(), lons.round(7).tolist()))


@dataclass(frozen=True)
class Aircraft:
    """The aircraft on the map at one moment, with the ground that its camera sees."""

    position_m: complex
    yaw_deg: float
    """The camera's heading, or NaN if it is not known."""
    footprint_m: np.ndarray


def map_data_of(review: Review, rows: np.ndarray, span: Span = (0, math.inf)) -> MapData | None:
    """Returns the map of those sightings, or None if the span has no GPS position."""
    flight, geolocation = review.flight, review.positions.geolocation
    fixes = flight.geodata.fixes
    fixes = fixes[
        (fixes["time_s"] >= span[0]) & (fixes["time_s"] <= min(span[1], flight.duration_s))
    ]
    if not len(fixes):
        return None
    if not flight.has_stills:
        _, firsts = np.unique(fixes["time_s"] // _PATH_STEP_S, return_index=True)
        fixes = fixes[np.union1d(firsts, [len(fixes) - 1])]
    origin = LatLon(*fixes[["lat", "lon"]][0].tolist())
    rows = rows[review.estimates["lack"][rows] != NoPositionReason.FIX]
    estimates = review.estimates[rows]
    whole = span[0] <= 0 and span[1] >= flight.duration_s
    coverage = geolocation.coverage if geolocation and whole else None
    return MapData(
        origin,
        fixes["time_s"],
        offset_m(*origin, fixes["lat"], fixes["lon"]),
        coverage.about(origin).outlines_m if coverage else [],
        rows,
        review.sightings.records["sighting"][rows],
        offset_m(*origin, estimates["lat"], estimates["lon"]),
        estimates["error_m"],
        review.sightings.records["class_id"][rows],
        tuple(review.sightings.classes),
        flight.has_stills,
        review.sightings.listed(review.box_filter, "confirmed").tolist(),
    )


def aircraft_on(chart: MapData, flight: Flight, pose: np.ndarray) -> Aircraft | None:
    size = flight.segment_at(pose["time_s"][0]).size
    return aircraft_at(chart.origin, pose, size, flight.geodata.ground)


def aircraft_at(
    origin: LatLon, pose: np.ndarray, size: tuple[int, int], ground: Ground
) -> Aircraft | None:
    """Returns the aircraft for an array of one POSE, or None if that has no position."""
    if np.isnan(pose["lat"][0]):
        return None
    position_m = complex(offset_m(*origin, pose["lat"][0], pose["lon"][0]))
    outline_m = position_m + footprints_m(pose, np.array(size), ground)[0]
    return Aircraft(position_m, float(pose["yaw_deg"][0]), outline_m[np.isfinite(outline_m)])


def place_labels(
    dots_px: np.ndarray, size_px: complex, badges_px: Sequence[complex], badge_size_px: complex
) -> dict[int, complex]:
    """Returns the middle of each dot's label, by index, for those that have room for one."""
    places: dict[int, complex] = {}
    dot_px = 0.6 * size_px.imag * (1 + 1j)
    step = (size_px + dot_px) / 2 + (1 + 1j)
    for index, dot in enumerate(dots_px.tolist() if len(dots_px) <= _MOST_NUMBERS else ()):
        obstacles = (dots_px, dot_px), (list(places.values()), size_px), (badges_px, badge_size_px)
        for at in (dot + by for by in (step.real, -step.real, -1j * step.imag, 1j * step.imag)):
            if all(_is_clear(at, size_px, *each) for each in obstacles):
                places[index] = complex(np.round(at, 1))
                break
    return places


def place_badges(
    dots_px: np.ndarray, has_badge: np.ndarray, size_px: complex, picture_px: complex
) -> list[complex]:
    """Returns the middle of each marked dot's badge, at the nearest place that covers nothing.
    Where there is none, or there are too many to place, a badge is straight above its dot."""
    offsets = np.outer(size_px.imag * np.array([1.6, 2.8, 4, 5.5]), _BADGE_DIRECTIONS).ravel()
    if has_badge.sum() > _MOST_NUMBERS:
        return list(dots_px[has_badge] + offsets[0])
    places: list[complex] = []
    avoided_px = dots_px if len(dots_px) <= _MOST_NUMBERS else dots_px[has_badge]
    for dot in dots_px[has_badge].tolist():
        free = (
            at
            for at in (dot + offsets).tolist()
            if not _is_clear(at, -size_px, [picture_px / 2], picture_px)  # it is wholly inside
            and _is_clear(at, size_px, places, size_px)
            and _is_clear(at, size_px, avoided_px, size_px / 3)
        )
        places.append(next(free, dot + offsets[0]))
    return places


def _is_clear(at: complex, size_px: complex, others: ArrayLike, other_size_px: complex) -> bool:
    apart, room = np.asarray(others, complex) - at, (size_px + other_size_px) / 2
    return not ((np.abs(apart.real) < room.real) & (np.abs(apart.imag) < room.imag)).any()


def scale_bar(most_m: float) -> tuple[float, str]:
    """Returns the longest round length that fits, and its label."""
    power = 10.0 ** math.floor(math.log10(most_m))
    length_m = max(each * power for each in (1, 2, 5) if each * power <= most_m * 1.001)
    return length_m, f"{length_m:g} m" if length_m < 1000 else f"{length_m / 1000:g} km"
