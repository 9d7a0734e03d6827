"""Says what each figure is made of, and describes one crossing or visit in the operator's words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from app.counting.road_users import is_vehicle
from app.flight.counts.crossings import Crossing
from app.flight.counts.flight_counts import FlightCounts, Visit, during
from app.flight.counts.snapshot import ReviewSnapshot
from app.flight.store.edits import AuditAnswer
from app.flight.store.spans import clock_text
from app.flight.traffic.audit import Audit
from app.flight.traffic.periods import Period
from app.flight.traffic.study import Study, doubtful_first

Item = Crossing | Visit
ANSWER_WORDS: dict[AuditAnswer, str] = {
    "right": "Correct",
    "false": "Nothing crossed, or it is counted twice",
    "wrong class": "Wrong class",
    "wrong movement": "Wrong turn or direction",
}


@dataclass(frozen=True)
class Breakdown:
    """What one figure is made of. It holds a function, so that it can follow corrections."""

    title: str
    find: Callable[[Period], Sequence[Item]]
    name: str = ""
    """The line or zone that it is about, if there is one."""
    direction: str = ""
    is_of_journeys: bool = False
    """Whether each crossing stands for its vehicle's whole way through the junction."""


def of_crossings(study: Study, name: str, direction: str = "", study_class: str = "") -> Breakdown:
    def find(period: Period) -> list[Crossing]:
        removed = [
            each
            for counts, window in period.windows
            for each in during(counts.removed, window)
            if each.line == name and direction in ("", each.direction)
            if study_class in ("", each.study_class)
        ]
        return doubtful_first(period.crossings_of(name, direction, study_class)) + removed

    title = _title(name, study.direction_name(name, direction), study_class)
    return Breakdown(title, find, name, direction)


def of_speeds(study: Study, name: str, direction: str = "") -> Breakdown:
    def find(period: Period) -> list[Crossing]:
        crossings = period.crossings_of(name, direction)
        timed = [e for e in crossings if e.speed_km_h is not None and is_vehicle(e.class_name)]
        return sorted(timed, key=lambda each: -(each.speed_km_h or 0))

    title = _title(name, study.direction_name(name, direction), "fastest first")
    return Breakdown(title, find, name, direction)


def of_movements(origin: str = "", destination: str = "") -> Breakdown:
    def find(period: Period) -> list[Crossing]:
        movements = period.movements_of(origin, destination)
        return doubtful_first([e.exit if e.exit.doubt else e.entry for e in movements])

    title = f"{origin or 'Any approach'} to {destination or 'any exit'}"
    return Breakdown(title, find, origin, is_of_journeys=True)


def of_unfinished(origin: str = "") -> Breakdown:
    def find(period: Period) -> list[Crossing]:
        return doubtful_first([each for each in period.unfinished if origin in ("", each.line)])

    return Breakdown(f"{origin or 'Any approach'}, exit not known", find, origin)


def of_onward(origin: str, destination: str, study_class: str = "") -> Breakdown:
    """Those that went on from one line to another, or from one zone to another."""

    def find(period: Period) -> list[Item]:
        starts = {
            (counts.flight, turn.time_s, turn.study_class)
            for counts, _ in period.windows
            for turn in counts.turns
            if (turn.origin, turn.destination) == (origin, destination)
            if study_class in ("", turn.study_class)
        }
        items: Sequence[Item] = period.visits(origin) or period.crossings_of(origin)
        return [each for each in items if (each.flight, time_of(each), each.study_class) in starts]

    return Breakdown(_title(f"{origin} to {destination}", study_class), find, origin)


def of_visits(zone: str, study_class: str = "", folder: Path | None = None) -> Breakdown:
    def find(period: Period) -> list[Visit]:
        visits = [each for each in period.visits(zone) if folder in (None, each.flight.folder)]
        return [each for each in visits if study_class in ("", each.study_class)]

    return Breakdown(_title(f"In {zone}", study_class), find, zone)


def of_dwell(zone: str) -> Breakdown:
    def find(period: Period) -> list[Visit]:
        timed = [each for each in period.visits(zone) if each.dwell_s is not None]
        return sorted(timed, key=lambda each: -(each.dwell_s or 0))

    return Breakdown(f"In {zone}, longest first", find, zone)


def of_wrong(audit: Audit) -> Breakdown:
    keys = {each.key for each in audit.wrong}
    return Breakdown(
        "Wrong in the audit", lambda period: [e for e in period.crossings if e.key in keys]
    )


DOUBTFUL = Breakdown(
    "Doubtful", lambda period: doubtful_first([each for each in period.crossings if each.doubt])
)


def key_of(item: Item) -> str:
    """Returns a name for an item that its corrections do not change."""
    if isinstance(item, Crossing):
        return item.key
    return f"{item.flight.facts.id} {item.zone} {item.first_s:.3f} {item.track}"


def time_of(item: Item) -> float:
    return item.time_s if isinstance(item, Crossing) else item.first_s


def moment_of(item: Item) -> float:
    """Returns a time at which to show it. A visit has the start of its longest stay."""
    if isinstance(item, Crossing):
        return item.time_s
    return max(item.spans, key=lambda span: span[1] - span[0])[0]


def moment_text(flight: ReviewSnapshot, time_s: float) -> str:
    """Returns the time of day, or the time into the flight if its clock is only a guess."""
    facts = flight.facts
    return clock_text(time_s, 1) if facts.clock_guessed else f"{facts.clock(time_s):%H:%M:%S}"


def way_text(item: Item, counts: FlightCounts | None) -> str:
    """Says where it went: from one approach to another, over a line, or into a zone."""
    if isinstance(item, Visit):
        return f"in {item.zone}"
    if counts and (movement := counts.movement_of(item)):
        return f"{movement.origin} to {movement.destination}"
    if item.line in item.flight.inward:
        return f"{item.flight.in_or_out(item.line, item.forward)} by {item.line}"
    return f"{item.line}, {item.direction}"


def measure_text(item: Item) -> str:
    if isinstance(item, Visit):
        return "" if item.dwell_s is None else f"stayed {duration_text(item.dwell_s)}"
    return "" if item.speed_km_h is None else f"{item.speed_km_h:.0f} km/h"


def duration_text(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else clock_text(seconds)


def _title(*parts: str) -> str:
    return ", ".join(filter(None, parts))
