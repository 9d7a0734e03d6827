"""Puts flights' counts into periods of the clock, and finds the peak hour among them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property, reduce
from typing import Self

import numpy as np

from app.counting.junctions import Junction
from app.counting.road_users import is_heavy, is_motor_vehicle, is_vehicle
from app.flight.counts.coverage import Coverage, CoverageSummary
from app.flight.counts.crossings import Crossing
from app.flight.counts.flight_counts import FlightCounts, Turn, Visit, during
from app.flight.counts.movements import Movement
from app.flight.counts.snapshot import ReviewSnapshot
from app.flight.store.flight import Facts
from app.flight.store.spans import Span, intersect

QUARTER_HOUR = timedelta(minutes=15)
_LEAST_WATCHED_SHARE = 2 / 3  # of each quarter of a peak hour, which allows for a battery change
NO_PEAK_HOUR = "no four quarter-hours in a row were each watched for ten minutes or more"


@dataclass(frozen=True)
class Summary:
    """The size, median, 85th percentile and greatest of some speeds or times."""

    count: int = 0
    median: float | None = None
    p85: float | None = None
    most: float | None = None

    @classmethod
    def of(cls, values: Iterable[float | None]) -> Self:
        if not (known := [each for each in values if each is not None]):
            return cls()
        return cls(len(known), *np.percentile(known, [50, 85, 100]).round(1).tolist())


@dataclass(frozen=True)
class Occupancy:
    """How many objects were in a zone at each second of one flight, or NaN while unwatched."""

    counts: FlightCounts
    times_s: np.ndarray
    inside: np.ndarray


@dataclass
class Period:
    """What was counted in one stretch of the clock: a bin, the peak hour or a whole study.

    A count is only of the time that was watched. Show none where its coverage `is_missing`, and
    mark it unless that `is_whole`.
    """

    start: datetime
    end: datetime
    junction: Junction | None
    windows: list[tuple[FlightCounts, Span]] = field(default_factory=list)
    """Each flight that reaches into it, with that part of the flight's own time."""
    breaks: timedelta = timedelta()
    """The time between its sessions, which nobody meant to watch."""

    @property
    def length_s(self) -> float:
        return (self.end - self.start - self.breaks).total_seconds()

    def by_flight(self) -> Iterator[tuple[ReviewSnapshot, "Period"]]:
        """Yields each flight with its own part of this, for what does not add up over flights."""
        for counts, window in self.windows:
            start, end = map(counts.flight.facts.clock, window)
            yield counts.flight, Period(start, end, self.junction, [(counts, window)])

    def watched(self, name: str) -> CoverageSummary:
        """Returns how well the line or zone of that name was watched."""
        parts = [
            trace.coverage.within(window, counts.flight.facts.retimings)
            for counts, window in self.windows
            if (trace := counts.traces.get(name))
        ]
        return CoverageSummary.combined(parts, self.length_s)

    @cached_property
    def junction_watched(self) -> CoverageSummary:
        """How well all of the approaches were watched at once, which a movement needs."""
        parts = []
        for counts, window in self.windows:
            if coverages := self._approach_coverages(counts):
                own = [each.within(window) for each in coverages]
                true_s = counts.flight.facts.true_s(
                    np.reshape(_at_once(coverages, window), (-1, 2))
                )
                parts.append(
                    replace(
                        min(own, key=lambda each: each.mean_share),
                        watched_s=float(np.diff(true_s).sum()),
                        too_sparse=any(each.too_sparse for each in own),
                    )
                )
        return CoverageSummary.combined(parts, self.length_s)

    def _approach_coverages(self, counts: FlightCounts) -> list[Coverage]:
        """Returns when each approach was in view in a flight, or nothing if it lacks one."""
        names = [each.name for each in self.junction.approaches] if self.junction else []
        if not set(names) <= counts.flight.inward.keys():
            return []
        return [counts.traces[name].coverage for name in names]

    @cached_property
    def crossings(self) -> list[Crossing]:
        """The crossings of every line and zone's edge that count, in order of time."""
        return [e for counts, window in self.windows for e in during(counts.crossings, window)]

    @cached_property
    def movements(self) -> list[Movement]:
        """The vehicles that entered the junction in this period, and whose exit is known."""
        names = {each.name for each in self.junction.approaches} if self.junction else set()
        return [
            each
            for counts, window in self.windows
            for each in during(counts.movements, window)
            if is_vehicle(each.class_name) and each.origin in names and each.destination in names
        ]

    @cached_property
    def unfinished(self) -> list[Crossing]:
        """The entries of vehicles whose exit is not known, which are in no movement's count."""
        return self._unpaired(inward=True)

    @cached_property
    def unpaired_exits(self) -> list[Crossing]:
        """Likewise the exits of vehicles whose entry is not known."""
        return self._unpaired(inward=False)

    def _unpaired(self, *, inward: bool) -> list[Crossing]:
        return [
            each
            for counts, window in self.windows
            for each in during(counts.unpaired, window)
            if is_vehicle(each.class_name)
            and counts.flight.is_inward(each.line, each.forward) == inward
        ]

    @cached_property
    def line_counts(self) -> Counter[tuple[str, str, str]]:
        """The crossings by line or zone, direction and study class."""
        return Counter((each.line, each.direction, each.study_class) for each in self.crossings)

    @cached_property
    def turn_counts(self) -> Counter[tuple[str, str, str]]:
        """The movements by origin, destination and study class."""
        return Counter((e.origin, e.destination, e.study_class) for e in self.movements)

    @cached_property
    def onward_counts(self) -> Counter[tuple[str, str, str]]:
        """The same for what went from one line or zone to another, but through no junction."""
        return Counter(
            (each.origin, each.destination, each.study_class)
            for counts, (from_s, to_s) in self.windows
            for each in counts.turns
            if isinstance(each, Turn) and from_s <= each.time_s < to_s
        )

    @property
    def turning_matrix(self) -> Counter[tuple[str, str]]:
        """The movements by origin and destination."""
        return Counter((each.origin, each.destination) for each in self.movements)

    @cached_property
    def vehicles(self) -> Counter[str]:
        """The volume by study class: a junction's movements, or else all crossings of lines."""
        passed: Sequence[Movement | Crossing] = self.movements
        if not self.junction:
            passed = [e for e in self.crossings if e.flight.lines_and_zones[e.line_id].is_line]
        return Counter(each.study_class for each in passed if is_vehicle(each.class_name))

    @property
    def volume_watched(self) -> CoverageSummary:
        """What `vehicles` rests on. Without a junction, that is the line that was watched least."""
        if self.junction:
            return self.junction_watched
        shapes = [e for counts, _ in self.windows for e in counts.flight.lines_and_zones.values()]
        return min(
            (self.watched(each.name) for each in shapes if each.is_line),
            key=lambda each: (not each.too_sparse, each.watched_s),
            default=CoverageSummary.combined([], self.length_s),
        )

    @property
    def entered_in_full_view(self) -> int:
        """How many of the movements began while all of the approaches were in view."""
        windows = [
            (counts, span)
            for counts, window in self.windows
            if (coverages := self._approach_coverages(counts))
            for span in _at_once(coverages, window)
        ]
        return len(Period(self.start, self.end, self.junction, windows).movements)

    def scaled_volume(self) -> float:
        """Estimates the vehicles of its whole length from the time that was watched.

        Vehicles are still counted at the other lines while one is out of view. So each line is
        scaled by its own time, and a junction by what entered while all of it was in view.
        """

        def scaled(count: int, watched: CoverageSummary) -> float:
            return count * max(self.length_s / watched.watched_s, 1) if watched.watched_s else count

        if not self.junction:
            by_line = Counter(
                each.line
                for each in self.crossings
                if each.flight.lines_and_zones[each.line_id].is_line and is_vehicle(each.class_name)
            )
            return sum(scaled(count, self.watched(name)) for name, count in by_line.items())
        entered = self.entered_in_full_view
        return max(scaled(entered, self.junction_watched), self.vehicles.total())

    @property
    def heavy_share(self) -> float | None:
        """Trucks and buses as a share of motor vehicles, or None if there were none of those, or if
        a flight's model cannot tell them from cars."""
        if not all(any(map(is_heavy, e.flight.sightings.classes)) for e, _ in self.windows):
            return None
        motor = sum(count for name, count in self.vehicles.items() if is_motor_vehicle(name))
        heavy = sum(count for name, count in self.vehicles.items() if is_heavy(name))
        return heavy / motor if motor else None

    def crossings_of(self, name: str, direction: str = "", study_class: str = "") -> list[Crossing]:
        """Returns the crossings behind one count. An empty text stands for any."""
        return [
            each
            for each in self._crossings_by_name[name]
            if direction in ("", each.direction) and study_class in ("", each.study_class)
        ]

    def movements_of(
        self, origin: str = "", destination: str = "", study_class: str = ""
    ) -> list[Movement]:
        """Returns the movements behind one count. An empty text stands for any."""
        return [
            each
            for each in self.movements
            if origin in ("", each.origin)
            and destination in ("", each.destination)
            and study_class in ("", each.study_class)
        ]

    def speeds_km_h(self, name: str, direction: str = "", study_class: str = "") -> Summary:
        """Sums up the speeds at a line. People are left out unless their class is asked for."""
        crossings = self.crossings_of(name, direction, study_class)
        return Summary.of(
            e.speed_km_h for e in crossings if study_class or is_vehicle(e.class_name)
        )

    def visits(self, zone: str) -> list[Visit]:
        """Returns the objects that were in a zone. One that two flights saw is listed twice, so do
        not add them up over flights."""
        return [
            each
            for counts, (from_s, to_s) in self.windows
            for each in counts.visits
            if each.zone == zone and any(a < to_s and b >= from_s for a, b in each.spans)
        ]

    def dwell_s(self, zone: str, study_class: str = "") -> Summary:
        """Sums up the time in a zone of those that were seen to enter it and to leave."""
        visits = self.visits(zone)
        return Summary.of(e.dwell_s for e in visits if study_class in ("", e.study_class))

    def occupancy(self, zone: str) -> list[Occupancy]:
        """Returns the zone's occupancy over time, for each flight that has the zone."""
        result = []
        for counts, (from_s, to_s) in self.windows:
            if zone in counts.traces:
                times_s, inside = counts.occupancy(zone)
                during = (times_s >= from_s) & (times_s < to_s)
                result.append(Occupancy(counts, times_s[during], inside[during]))
        return result

    def mean_and_most_inside(self, zone: str) -> tuple[float, int] | None:
        """Returns the zone's mean and greatest occupancy, or None if it was not watched."""
        inside = np.concatenate([[], *(each.inside for each in self.occupancy(zone))])
        inside = inside[np.isfinite(inside)]
        return (float(inside.mean()), int(inside.max())) if len(inside) else None

    @cached_property
    def _crossings_by_name(self) -> dict[str, list[Crossing]]:
        by_name = defaultdict(list)
        for each in self.crossings:
            by_name[each.line].append(each)
        return by_name


@dataclass(frozen=True)
class PeakHour:
    """The busiest four quarter-hours in a row."""

    period: Period
    """What was counted in it, and how much of it was watched."""
    volume: int
    """Its vehicles. A quarter that was partly watched is scaled up to its whole length."""
    factor: float
    """The volume over four times that of its busiest quarter."""
    is_estimated: bool
    """Whether a quarter was scaled up, so that the volume is more than was counted."""


def find_peak_hour(quarters: Sequence[Period]) -> PeakHour | None:
    """Returns None unless some four quarters in a row were each mostly watched, and had traffic."""
    volumes = np.full(len(quarters), np.nan)
    for index, each in enumerate(quarters):
        share = min(each.volume_watched.watched_s / each.length_s, 1)
        if share >= _LEAST_WATCHED_SHARE and not each.volume_watched.is_missing:
            volumes[index] = each.scaled_volume()
    hours = [
        (volumes[index : index + 4].sum(), -index)
        for index in range(len(quarters) - 3)
        if quarters[index + 3].end - quarters[index].start == 4 * QUARTER_HOUR
    ]
    if not (hours := [each for each in hours if each[0] > 0]):
        return None
    volume, index = max(hours)[0], -max(hours)[1]
    own = quarters[index : index + 4]
    period = _joined(own)
    factor = float(volume / (4 * volumes[index : index + 4].max()))
    return PeakHour(period, round(volume), factor, round(volume) != period.vehicles.total())


def _at_once(coverages: Sequence[Coverage], window: Span) -> list[Span]:
    """Returns the parts of a window in which all of some lines were in view."""
    return intersect(reduce(intersect, (each.spans for each in coverages)), [window])


def _joined(periods: Sequence[Period]) -> Period:
    """Joins periods that follow each other. A flight gets one window, or else what stood in a zone
    would be there once for each period."""
    windows: dict[ReviewSnapshot, tuple[FlightCounts, Span]] = {}
    for counts, (from_s, to_s) in (window for each in periods for window in each.windows):
        first_s = windows[counts.flight][1][0] if counts.flight in windows else from_s
        windows[counts.flight] = counts, (first_s, to_s)
    return Period(periods[0].start, periods[-1].end, periods[0].junction, list(windows.values()))


def clock_intervals(facts: Facts, span: Span, length: timedelta) -> Iterator[tuple[datetime, Span]]:
    """Yields the start of each clock interval that the span reaches, and its part of the span."""
    moment = facts.clock(span[0])
    midnight = moment.replace(hour=0, minute=0, second=0, microsecond=0)
    start = midnight + (moment - midnight) // length * length
    while (start_s := facts.flight_s((start - facts.started).total_seconds())) < span[1]:
        end_s = facts.flight_s((start + length - facts.started).total_seconds())
        yield start, (max(start_s, span[0]), min(end_s, span[1]))
        start += length
