"""Holds the result of comparing two flights, which the window, the command and the exports read."""

from collections import Counter
from datetime import datetime
from typing import Literal, get_args

import msgspec
from msgspec.structs import replace

from app.flight.store.edits import Anchor, Outcome
from app.flight.store.method import Method

Heading = Literal["stayed", "left", "arrived", "unseen", "not_stock"]
"""What a count is of. A spot whose object was replaced counts under both left and arrived."""
HEADINGS: tuple[Heading, ...] = get_args(Heading)
TITLES: dict[Outcome, str] = {
    "stayed": "Stayed",
    "left": "Left",
    "arrived": "Arrived",
    "replaced": "Replaced",
    "unseen": "Not seen",
    "not_stock": "Not stock",
}
"""The operator's word for each outcome and heading."""
DOUBTFUL_PART = "of which doubtful"
"""The title of the row under each row of printed totals."""


class ComparedFlight(msgspec.Struct, frozen=True):
    name: str
    started: datetime
    method: Method
    """It names the model that examined the flight, and that model's licence."""


class SpotView(msgspec.Struct, frozen=True):
    """What one flight shows of a spot, whether or not anything stands there."""

    anchor: Anchor
    """The time and box of the view, and the class of the object that is or was there."""
    crop: bytes
    """A JPEG. Where it can be, one crop of a spot is turned and scaled to match the other."""
    sighting: int = 0
    """The number of this flight's sighting on the spot, or 0 if it counts none there."""
    confirmed: bool = False
    """Whether the operator confirmed that sighting, and so its class."""


class Spot(msgspec.Struct, frozen=True):
    """A place where either flight has an object. A flight that never showed it has no view."""

    outcome: Outcome
    before: SpotView | None
    after: SpotView | None
    reason: str
    """A sentence that tells the operator what the outcome rests on."""
    doubtful: bool = False
    corrected: bool = False
    """Whether the outcome is the operator's."""
    zones: tuple[str, ...] = ()
    """The names of the zones that it lies in."""

    def counts_as(self, heading: Heading) -> bool:
        is_replaced = self.outcome == "replaced" and heading in ("left", "arrived")
        return is_replaced or self.outcome == heading

    def corrected_to(self, outcome: Outcome) -> "Spot":
        return replace(self, outcome=outcome, reason="You said so.", doubtful=False, corrected=True)

    def class_under(self, heading: Heading) -> str:
        """Returns the class that it counts as: the earlier object's if that left. One that stayed
        has the class that the operator last confirmed, whatever the model took it for since."""
        order = (self.before, self.after) if heading == "left" else (self.after, self.before)
        views = [view for view in order if view]
        confirmed = [view for view in views if view.confirmed and heading == "stayed"]
        return (confirmed or views)[0].anchor.class_name


class Comparison(msgspec.Struct, frozen=True):
    before: ComparedFlight
    after: ComparedFlight
    spots: tuple[Spot, ...]
    zones: tuple[str, ...] = ()
    """The names of both flights' zones."""
    warnings: tuple[str, ...] = ()
    """Sentences that belong with the counts wherever they are shown."""

    def listed(
        self, heading: Heading, zone: str = "", class_name: str = "", *, doubtful: bool = False
    ) -> list[int]:
        """Returns the indexes of the spots behind a count, or of only the doubtful among them. An
        empty zone or class means all."""
        return [
            index
            for index, spot in enumerate(self.spots)
            if spot.counts_as(heading)
            and (spot.doubtful or not doubtful)
            and (not zone or zone in spot.zones)
            and (not class_name or spot.class_under(heading) == class_name)
        ]

    def counts(self, heading: Heading, zone: str = "") -> dict[str, int]:
        """Returns the count of each class that has any, in one zone or on all of the ground."""
        spots = (self.spots[index] for index in self.listed(heading, zone))
        return dict(sorted(Counter(spot.class_under(heading) for spot in spots).items()))

    def doubtful_counts(self, zone: str = "") -> dict[Heading, int]:
        """Returns how much of each heading's total is doubtful."""
        return {each: len(self.listed(each, zone, doubtful=True)) for each in HEADINGS}

    def classes(self, zone: str = "") -> list[str]:
        """Returns the classes that have a count under any heading."""
        return sorted({name for heading in HEADINGS for name in self.counts(heading, zone)})
