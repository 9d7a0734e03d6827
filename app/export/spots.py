"""Describes a spot or a find as it is handed to a ground team, and makes its QR code."""

import uuid
from dataclasses import dataclass, field
from datetime import datetime

import cv2
import numpy as np

from app.flight.review.review import Review
from app.flight.store.edits import Anchor
from app.geo.position import Position
from app.geo.projection import NoPositionReason

_QUIET_MODULES = 4  # the white border that the QR standard asks for


@dataclass(frozen=True)
class Spot:
    """A point that the operator chose in a picture or on the map, or a sighting."""

    position: Position | None
    name: str = "Spot"
    uid: str = field(default_factory=lambda: str(uuid.uuid4()))
    """A TAK map moves the marker that has this id, where another id would add a marker."""
    note: str = ""
    seen: datetime | None = None
    why_unplaced: str = NoPositionReason.FIX.text
    """The reason that is shown if there is no position."""
    stored_as: tuple[str, Anchor] | None = None
    """The id of the flight that holds it as a sighting, and its anchor there."""

    @property
    def title(self) -> str:
        """Its name, which says if the position is only the aircraft's, since a receiver may show
        nothing else."""
        is_aircraft = self.position and self.position.no_position_reason
        return f"AIRCRAFT at {self.name}" if is_aircraft else self.name

    @property
    def when(self) -> str:
        """Says when it was there, since someone who walks has moved on. It is empty if unknown."""
        return f"Seen there at {self.seen:%H:%M:%S on %Y-%m-%d}" if self.seen else ""


def find_uid(flight_id: str, anchor: Anchor) -> str:
    """Returns an id for a sighting that stays the same for as long as its anchor does."""
    numbers = " ".join(f"{each:.6f}" for each in (anchor.time_s, *anchor.xyxy))
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{flight_id} {numbers}"))


def spot_of(review: Review, row: int) -> Spot:
    sightings, facts, position = review.sightings, review.flight.facts, review.position(row)
    time_s = position.time_s if position else float(sightings.records["best_s"][row])
    stored_as = facts.id, sightings.anchor(row)
    return Spot(
        position,
        sightings.name(row),
        find_uid(*stored_as),
        sightings.decision(row).note,
        None if facts.clock_guessed else facts.clock(time_s),
        stored_as=stored_as,
    )


def geo_link(position: Position) -> str:
    """Returns a `geo:` link. Without the query, some Android maps go there but drop no pin."""
    point = f"{position.lat:.6f},{position.lon:.6f}"
    return f"geo:{point}?q={point}"


def qr_code(text: str) -> np.ndarray:
    """Returns a QR code with its white border, as a grey picture with one pixel for each module."""
    settings = cv2.QRCodeEncoder.Params()
    settings.correction_level = cv2.QRCodeEncoder_CORRECT_LEVEL_Q  # glare can hide a part of it
    code = cv2.QRCodeEncoder.create(settings).encode(text)
    left, top, width, height = cv2.boundingRect(255 - code)
    modules = code[top : top + height, left : left + width]
    return np.pad(modules, _QUIET_MODULES, constant_values=255)
