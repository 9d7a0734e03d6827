"""Describes a sighting for a map, in a form that needs nothing more of its flight."""

from datetime import datetime

import msgspec

from app.flight.review.remarks import method_text
from app.flight.review.review import Review
from app.flight.store.edits import Standing
from app.geo.position import Position


class Waypoint(msgspec.Struct, frozen=True, kw_only=True):
    flight: str
    """The name of its flight, within which alone its number is unique."""
    number: int
    class_name: str
    score: float
    """It is 0 for what the operator marked."""
    verdict: Standing
    note: str
    time_s: float
    clock: datetime | None
    """The time of day, or None if the flight's clock is a guess."""
    position: Position | None
    assumptions: str
    """What its radius rests on. It is empty if it has none."""

    @property
    def name(self) -> str:
        return f"#{self.number} {self.class_name}"


def waypoint_of(review: Review, row: int) -> Waypoint:
    facts, sightings, position = review.flight.facts, review.sightings, review.position(row)
    record, decision = sightings.records[row], sightings.decision(row)
    time_s = position.time_s if position else round(float(record["best_s"]), 3)
    return Waypoint(
        flight=facts.name,
        number=sightings.number(row),
        class_name=sightings.class_name(row),
        score=float(record["score"]),
        verdict=decision.standing,
        note=decision.note,
        time_s=time_s,
        clock=None if facts.clock_guessed else facts.clock(time_s),
        position=position,
        assumptions=method_text(facts.setup) if position and position.error_m else "",
    )
