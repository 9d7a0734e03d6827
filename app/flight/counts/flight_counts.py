"""Counts one flight. Every table, clip and report takes its numbers from here."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import msgspec
import numpy as np

from app.counting.lines_and_zones import LineOrZone
from app.flight.counts.crossings import BY_TIME, Crossing, CrossingFinder, Doubt
from app.flight.counts.measurements import Measurements
from app.flight.counts.movements import Movement, MovementFinder
from app.flight.counts.snapshot import ReviewSnapshot
from app.flight.counts.traces import Trace
from app.flight.store.spans import Span

Timed = TypeVar("Timed", Crossing, Movement)


class Visit(msgspec.Struct, frozen=True, gc=False):
    """All the time that one object spent in one zone."""

    flight: ReviewSnapshot
    zone: str
    row: int
    track: int
    class_name: str
    kind: str
    spans: list[Span]
    """Its times inside, in order and with both ends included. A crossing takes no time."""
    dwell_s: float | None
    """The real seconds that it spent inside, or None unless it was seen to enter and to leave."""

    @property
    def first_s(self) -> float:
        return self.spans[0][0]

    @property
    def last_s(self) -> float:
        return max(last_s for _, last_s in self.spans)

    @property
    def study_class(self) -> str:
        return self.kind or self.class_name


class Turn(msgspec.Struct, frozen=True):
    """An object's way from one line to another, or from one zone to another."""

    origin: str
    destination: str
    time_s: float
    class_name: str
    study_class: str


@dataclass(frozen=True)
class FlightCounts:
    """What one flight counted, with the operator's corrections. Each list is in order of time."""

    flight: ReviewSnapshot
    measurements: Measurements
    traces: dict[str, Trace]
    """The trace of each line and zone, by its name."""
    kinds: list[str]
    """Each sighting's kind, by row."""
    crossings: list[Crossing]
    removed: list[Crossing]
    """The model's crossings that the operator took away."""
    movements: list[Movement]
    unpaired: list[Crossing]
    """The crossings of approaches that are part of no movement."""
    hidden: list[Crossing]
    """Those that were only inferred from a track's heading. Most are in no count."""

    @cached_property
    def visits(self) -> list[Visit]:
        zones = [each for each in self.flight.lines_and_zones.values() if not each.is_line]
        visits = [
            visit for zone in zones if zone.name in self.traces for visit in self._visits(zone)
        ]
        return sorted(visits, key=lambda each: each.first_s)

    @cached_property
    def turns(self) -> list[Movement | Turn]:
        """The movements. Any other object turns from the first line that it crossed to the last,
        unless both are approaches, and likewise between zones."""
        arms = set(self.flight.inward)
        lines = {each.name for each in self.flight.lines_and_zones.values() if each.is_line}
        moved = {each.row for move in self.movements for each in (move.entry, move.exit)}
        stretch_at = self.flight.stretch_at
        stops: dict[tuple[int, ...], list[tuple[float, str, Crossing | Visit]]] = defaultdict(list)
        for each in self.crossings if lines - arms else ():
            if each.line in lines and each.row not in moved:
                key = each.row, True, stretch_at(each.time_s)
                stops[key].append((each.time_s, each.line, each))
        for visit in self.visits:
            key = visit.row, False, stretch_at(visit.first_s)
            stops[key].append((visit.first_s, visit.zone, visit))
        turns: list[Movement | Turn] = list(self.movements)
        for (row, *_), own in stops.items():
            (time_s, origin, first), (last_s, destination, _) = own[0], own[-1]
            if row >= 0 and last_s > time_s and not {origin, destination} <= arms:
                turns.append(Turn(origin, destination, time_s, first.class_name, first.study_class))
        return turns

    def movement_of(self, crossing: Crossing) -> Movement | None:
        """Returns the movement of which a crossing is the entry or the exit, if there is one."""
        return self._movements_by_end.get((crossing.time_s, crossing.track, crossing.edit_id))

    def occupancy(self, zone: str) -> tuple[np.ndarray, np.ndarray]:
        """Returns times a second apart, and how many objects were in a zone at each. That is NaN
        where the zone was not watched."""
        return self._occupancies[zone]

    def _visits(self, zone: LineOrZone) -> Iterator[Visit]:
        flight, is_counted = self.flight, self.flight.counted.tolist()
        events = self.measurements.events(flight, zone, self.traces[zone.name].stays)
        inside: dict[int, list[Span]] = defaultdict(list)
        for first_s, last_s, row in events.presences:
            if is_counted[row]:
                inside[row].append((first_s, last_s))
        dwells_s: dict[int, float] = defaultdict(float)
        ways: dict[int, list[bool]] = defaultdict(list)
        own = [each for each in self.crossings if each.line == zone.name]
        true_times_s = flight.facts.true_s(np.array([each.time_s for each in own])).tolist()
        for each, true_s in zip(own, true_times_s, strict=True):
            instant = each.time_s, each.time_s  # which lies between two frames
            if each.row >= 0:
                inside[each.row].append(instant)
                ways[each.row].append(each.forward)
                dwells_s[each.row] += -true_s if each.forward else true_s
            elif each.forward:
                yield Visit(flight, zone.name, -1, 0, each.class_name, each.kind, [instant], None)
        tracks = flight.sightings.records["id"].tolist()
        for row, spans in inside.items():
            came_and_went = ways[row] == [True, False] * max(len(ways[row]) // 2, 1)
            dwell_s = dwells_s[row] if came_and_went else None
            what = tracks[row], flight.class_names[row], self.kinds[row]
            yield Visit(flight, zone.name, row, *what, sorted(spans), dwell_s)

    @cached_property
    def _movements_by_end(self) -> dict[tuple[float, int, int], Movement]:
        ends = ((end, each) for each in self.movements for end in (each.entry, each.exit))
        return {(end.time_s, end.track, end.edit_id): each for end, each in ends}

    @cached_property
    def _occupancies(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        facts, result = self.flight.facts, {}
        seconds = facts.flight_s(np.arange(0.0, facts.true_s(self.flight.duration_s)))
        for name, trace in self.traces.items():
            coverage = trace.coverage
            times_s = np.union1d(seconds, coverage.spans_s[coverage.still, 0])
            own = [span for visit in self.visits if visit.zone == name for span in visit.spans]
            inside = _spans_holding(own, times_s)
            is_watched = _spans_holding(coverage.spans, times_s) > 0
            result[name] = times_s, np.where(is_watched, inside, np.nan)
        return result


def during(timed: Sequence[Timed], window: Span) -> Sequence[Timed]:
    """Takes crossings or movements in order of time, and returns those in a window of time."""
    first, end = (bisect_left(timed, time_s, key=BY_TIME) for time_s in window)
    return timed[first:end]


def count_flight(snapshot: ReviewSnapshot, measurements: Measurements) -> FlightCounts:
    """Finds the crossings, movements and visits. It reads nothing, so any thread may call it."""
    finder = CrossingFinder(snapshot, measurements)
    # Traces are matched by place, so that they still serve after a line is renamed.
    by_place = {each.line_or_zone.geometry: each for each in measurements.traces}
    shapes = snapshot.lines_and_zones.values()
    traces = {each.name: by_place[each.geometry] for each in shapes if each.geometry in by_place}
    found: list[Crossing] = []
    for line_id, shape in snapshot.lines_and_zones.items():
        if trace := traces.get(shape.name):
            found += finder.find(line_id, measurements.events(snapshot, shape, trace.stays))
    found.sort(key=BY_TIME)
    removed = [each for each in found if each.change == "removed"]
    kept = finder.with_class_doubts([each for each in found if each.change != "removed"])
    arms = snapshot.inward
    paired = MovementFinder(snapshot, measurements, [each for each in kept if each.line in arms])
    crossings = [each for each in kept if each.line not in arms] + paired.unpaired
    crossings += [each for move in paired.movements for each in (move.entry, move.exit)]
    return FlightCounts(
        snapshot,
        measurements,
        traces,
        finder.kinds,
        sorted(crossings, key=BY_TIME),
        removed,
        paired.movements,
        sorted(paired.unpaired, key=BY_TIME),
        [each for each in found if each.doubt is Doubt.HIDDEN],
    )


def _spans_holding(spans: Sequence[Span], times_s: np.ndarray) -> np.ndarray:
    """Returns how many of the spans hold each time, with both of their ends included."""
    firsts_s, lasts_s = np.sort(np.reshape(spans, (-1, 2)), axis=0).T
    return np.searchsorted(firsts_s, times_s, "right") - np.searchsorted(lasts_s, times_s)
