"""A find in a live feed: something that raised an alert, or that the operator pointed at."""

import uuid
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import numpy as np

from app.export.spots import Spot, find_uid
from app.flight.store.edits import AddedSighting, Anchor
from app.geo.position import Position
from app.registration.keyframe_graph import FramePose


class FindView(NamedTuple):
    """An object's box in one frame."""

    time_s: float
    """This is on the feed's clock."""
    size: tuple[int, int]
    xyxy: np.ndarray
    frame_pose: FramePose | None = None


@dataclass(eq=False, kw_only=True)
class Find:
    """The counting thread improves its position as more becomes known, and any may read it."""

    feed_id: int
    class_name: str
    crop: bytes = b""
    number: int = 0
    """What the operator calls it by, in the lists, on the picture and on the map."""
    uid: str = field(default_factory=lambda: str(uuid.uuid4()))
    stored_as: tuple[str, Anchor] | None = None
    position: Position | None = None
    why_unplaced: str = ""
    at: datetime = field(default_factory=lambda: datetime.now().astimezone())
    """When it was seen at that position."""

    @property
    def name(self) -> str:
        return f"#{self.number} {self.class_name}"

    @property
    def number_note(self) -> str:
        """A flight numbers its sightings afresh, and a team may have been told this number."""
        return f"Called #{self.number} in Live."

    def note_stored(self, flight_id: str, anchor: Anchor) -> None:
        """Makes it the same to a TAK map as its sighting in the recording."""
        self.stored_as, self.uid = (flight_id, anchor), find_uid(flight_id, anchor)

    def spot(self, *, simulated: bool) -> Spot:
        """Returns it as it is handed to a ground team."""
        name = f"SIMULATED {self.name}" if simulated else self.name
        return Spot(
            self.position,
            name,
            self.uid,
            seen=self.at,
            why_unplaced=self.why_unplaced,
            stored_as=self.stored_as,
        )


@dataclass(eq=False, kw_only=True)
class AddedFind(Find):
    edit: AddedSighting
    """What a flight stores of it, but on the feed's clock."""
    view: FindView | None = None
    """This is None for one that was added on the map."""
