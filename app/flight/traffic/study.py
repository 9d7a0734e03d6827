"""Gives the whole traffic study of one or several flights. Windows and exports only show it."""

import bisect
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np

from app.counting.junctions import Junction, make_junction
from app.counting.lines_and_zones import LineOrZone
from app.counting.road_users import in_order
from app.flight.counts.counts import trace_lines_and_zones
from app.flight.counts.crossings import Crossing, Doubt
from app.flight.counts.flight_counts import FlightCounts, count_flight
from app.flight.counts.measurements import TILTED, Measurements, measure_flight
from app.flight.counts.paths import sighting_paths
from app.flight.counts.shared_footage import check_watched_once
from app.flight.counts.snapshot import ReviewSnapshot
from app.flight.review.review import Review
from app.flight.store.spans import Span
from app.flight.traffic.audit import Audit
from app.flight.traffic.periods import (
    QUARTER_HOUR,
    PeakHour,
    Period,
    clock_intervals,
    find_peak_hour,
)
from app.geo.ground_plane import GroundPlane
from app.registration.homography import project
from app.system.threads.progress import OnProgress

WHOLE_FLIGHT = (0.0, math.inf)
_SIDE_SAMPLE = 2000  # crossings
_LONGEST_BREAK = timedelta(hours=3)  # flights further apart are separate sessions


@dataclass(frozen=True)
class GroundPath:
    """Where one moving sighting went. Its metres are east and north of a point of its flight's, or
    right and up in the reference frame if north is not known."""

    flight: ReviewSnapshot
    sighting: int
    class_name: str
    study_class: str
    times_s: np.ndarray
    pixels: np.ndarray
    metres: np.ndarray | None
    lon_lat: np.ndarray | None


class Study:
    """Lines and zones of one name add up over the flights. Figures are computed when first used."""

    def __init__(
        self, flights: Sequence[FlightCounts], span: Span = WHOLE_FLIGHT, interval_min: int = 15
    ) -> None:
        """Takes at least one flight. The span is of each flight's own time."""
        self.flights = sorted(flights, key=lambda each: each.flight.facts.started)
        self.interval = timedelta(minutes=interval_min)
        windows = [
            (each, (min(span[0], each.flight.duration_s), min(span[1], each.flight.duration_s)))
            for each in self.flights
        ]
        clocks = [each.flight.facts.clock(time_s) for each, window in windows for time_s in window]
        self.junction = _find_junction(self.flights)
        """None unless the lines ring a junction."""
        self._session_starts, breaks = [self.flights[0].flight.facts.started], timedelta()
        for earlier, later in itertools.pairwise(each.flight for each in self.flights):
            pause = later.facts.started - earlier.facts.clock(earlier.duration_s)
            if pause > _LONGEST_BREAK:
                self._session_starts.append(later.facts.started)
                breaks += pause
        start, end = self.local(min(clocks)), self.local(max(clocks))
        self.whole = Period(start, end, self.junction, windows, breaks)
        """The totals, from the start of the first flight to the end of the last."""

    def local(self, moment: datetime) -> datetime:
        """Returns a time in the time zone of its session's first flight. So one session's clock
        never jumps, and sessions before and after a change of the clocks each keep their own."""
        begun = bisect.bisect(self._session_starts, moment + _LONGEST_BREAK / 2)
        return moment.astimezone(self._session_starts[max(begun - 1, 0)].tzinfo)

    @cached_property
    def bins(self) -> list[Period]:
        """The intervals of the clock, in order. Those between flights are there too, unwatched,
        unless the break is over three hours."""
        return self._split(self.interval)

    @cached_property
    def peak_hour(self) -> PeakHour | None:
        """If it is None, NO_PEAK_HOUR says why."""
        is_usual = self.interval == QUARTER_HOUR
        return find_peak_hour(self.bins if is_usual else self._split(QUARTER_HOUR))

    @cached_property
    def lines_and_zones(self) -> list[LineOrZone]:
        """One of each name, as the first flight that has it drew it."""
        by_name: dict[str, LineOrZone] = {}
        for counts in self.flights:
            for shape in counts.flight.lines_and_zones.values():
                by_name.setdefault(shape.name, shape)
        return list(by_name.values())

    def directions(self, name: str) -> list[str]:
        """Returns the names of a line's or zone's directions, in all the flights that have it.
        The one into the junction is first."""
        shapes = [e for counts in self.flights for e in counts.flight.lines_and_zones.values()]
        own = [each for each in shapes if each.name == name]
        names = dict.fromkeys(e.direction(forward=way) for e in own for way in (True, False))
        approach = self.junction.approach(name) if self.junction else None
        return sorted(names, key=lambda each: bool(approach and each != approach.inbound))

    def direction_name(self, line: str, direction: str) -> str:
        """Returns what screens and reports call one of `directions`."""
        names = (
            flight.direction_name(shape, forward=forward)
            for flight in (each.flight for each in self.flights if line in each.flight.inward)
            for shape in flight.lines_and_zones.values()
            for forward in (True, False)
            if (shape.name, shape.direction(forward=forward)) == (line, direction)
        )
        return next(names, direction)

    @cached_property
    def classes(self) -> list[str]:
        """The study classes that were counted, in the usual order."""
        visits = (visit for each in self.flights for visit in each.visits)
        counted = [key[-1] for key in self.whole.line_counts]
        return in_order([*counted, *(each.study_class for each in visits)])

    @cached_property
    def doubtful(self) -> list[Crossing]:
        """The crossings that are worth a look, with the most serious doubts first."""
        return doubtful_first([each for each in self.whole.crossings if each.doubt])

    @cached_property
    def removed(self) -> list[Crossing]:
        """The model's crossings that the operator took away."""
        return [
            each
            for counts, (from_s, to_s) in self.whole.windows
            for each in counts.removed
            if from_s <= each.time_s < to_s
        ]

    @property
    def corrections(self) -> Counter[str]:
        """How many crossings the operator has added, removed, reclassified and checked."""
        return Counter(e.change for e in [*self.whole.crossings, *self.removed] if e.change)

    @property
    def turns_given(self) -> int:
        """How many vehicles' entries and exits the operator has paired."""
        return sum(bool(each.entry.journey or each.exit.journey) for each in self.whole.movements)

    @cached_property
    def audit(self) -> Audit:
        """It is of the whole flights, whatever the span."""
        return Audit(self.flights)

    @property
    def is_clock_estimated(self) -> bool:
        return any(each.flight.facts.clock_guessed for each in self.flights)

    @property
    def scale_from(self) -> str:
        """What the speeds rest on, such as "telemetry", or an empty text if there are none."""
        with_speeds = [e.measurements for e in self.flights if e.measurements.with_speeds]
        sources = {view.plane.scale_from for each in with_speeds for view in each.views.values()}
        return " and ".join(sorted(sources - {""}))

    @property
    def no_speed_reasons(self) -> list[tuple[str, str]]:
        """The name of each flight that lacks some speeds or all, and the reason."""
        reasons = [(e.flight.facts.name, e.measurements.no_speed_reason) for e in self.flights]
        return [each for each in reasons if each[1]]

    def paths(self) -> Iterator[GroundPath]:
        """Yields the path of each counted sighting that moved, on the ground around the lines."""
        for counts, (from_s, to_s) in self.whole.windows:
            flight, measurements = counts.flight, counts.measurements
            if not (view := measurements.reference):
                continue
            has_scale = view.plane.scale_from and measurements.no_speed_reason != TILTED
            for path in sighting_paths(measurements.paths, view, flight.sightings, flight.counted):
                ground = project(view.plane.to_ground, path.pixels)
                kept = (path.times_s >= from_s) & (path.times_s < to_s) & np.isfinite(ground[:, 0])
                if kept.sum() > 1:
                    class_name = flight.class_names[path.row]
                    yield GroundPath(
                        flight,
                        flight.sightings.number(path.row),
                        class_name,
                        counts.kinds[path.row] or class_name,
                        path.times_s[kept],
                        path.pixels[kept],
                        ground[kept] if has_scale else None,
                        view.plane.lon_lat(ground[kept]),
                    )

    def _split(self, length: timedelta) -> list[Period]:
        bins: dict[datetime, Period] = {}

        def bin_at(start: datetime) -> Period:
            start = self.local(start)
            return bins.setdefault(start, Period(start, start + length, self.junction))

        for counts, window in self.whole.windows:
            for start, part in clock_intervals(counts.flight.facts, window, length):
                bin_at(start).windows.append((counts, part))
        for earlier, later in itertools.pairwise(sorted(bins)):
            if later - earlier <= _LONGEST_BREAK:
                for step in range(1, (later - earlier) // length):
                    bin_at(earlier + step * length)
        return [bins[start] for start in sorted(bins)]


def measure(review: Review, progress: OnProgress = lambda share: None) -> Measurements:
    """Does the slow part of a study. The result holds while `measurement_inputs` is the same."""
    traces = trace_lines_and_zones(review, lambda share: progress(share / 2))
    return measure_flight(review, traces, lambda share: progress((1 + share) / 2))


def study_reviews(
    reviews: Sequence[Review],
    progress: OnProgress = lambda share: None,
    span: Span = WHOLE_FLIGHT,
    interval_min: int = 15,
) -> Study:
    """Makes the study of open flights. It raises if two of them watched a line at the same time."""
    measured = [(review, measure(review, progress)) for review in reviews]
    check_watched_once([(review.flight, each.traces) for review, each in measured])
    counts = [count_flight(ReviewSnapshot.of(review), each) for review, each in measured]
    return Study(counts, span, interval_min)


def doubtful_first(crossings: Sequence[Crossing]) -> list[Crossing]:
    """Sorts crossings by how serious their doubt is, and otherwise keeps their order."""
    ranks = {doubt: rank for rank, doubt in enumerate([*Doubt, None])}
    return sorted(crossings, key=lambda each: ranks[each.doubt])


def _find_junction(flights: Sequence[FlightCounts]) -> Junction | None:
    """One flight's layout names the sides for all, so that they agree however the drone turned."""

    def plane(counts: FlightCounts) -> GroundPlane:
        view = counts.measurements.reference
        return view.plane if view else GroundPlane()

    def merit(counts: FlightCounts) -> tuple[int, bool, bool]:
        arms = counts.flight.arms
        return len(arms), any(each.side for each in arms), plane(counts).has_north

    best = max(flights, key=merit)
    if not best.flight.arms:
        return None
    ground = plane(best)
    junction = make_junction(best.flight.arms, ground.to_ground, has_north=ground.has_north)
    return replace(junction, drives_on_left=_drives_on_left(best))


def _drives_on_left(counts: FlightCounts) -> bool:
    """Goes by where the two directions cross each line. To a driver who crosses it forwards, its
    start is on the left."""
    shapes, votes = counts.flight.lines_and_zones, 0.0
    for line_id, line in shapes.items():
        own = [e for e in counts.crossings[:_SIDE_SAMPLE] if e.line_id == line_id and e.point]
        forward = np.array([each.forward for each in own], bool)
        if line.is_line and forward.any() and not forward.all():
            along = line.along(np.array([each.point for each in own]))
            votes += len(own) * np.sign(np.median(along[~forward]) - np.median(along[forward]))
    return bool(votes > 0)
