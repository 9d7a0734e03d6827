"""Lists a flight's crossings one by one, and lays the operator's corrections over the model's."""

import bisect
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from operator import attrgetter
from typing import Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from app.counting.lines_and_zones import LineOrZone
from app.flight.counts.measurements import Events, Measurements
from app.flight.counts.snapshot import ReviewSnapshot
from app.flight.store.edits import Change, CrossingEdit

BY_TIME = attrgetter("time_s")
BESIDE_S = 3.0
"""An edit remembers the model's other crossings within this time of its own."""
_SAME_TIME_S = 1.5  # how exactly a person, or another model, times a crossing
_LONGEST_WAIT_S = 120.0  # by which moving a line can change the time at which a queue crosses it


class Doubt(StrEnum):
    """Why a crossing is worth a look, in the operator's words, with the most serious first."""

    LOST_INSIDE = "entered, and its track ends inside the junction"
    NEVER_LEFT = "entered, and never left by a line"
    BEGAN_INSIDE = "left, but its track begins inside the junction"
    NEVER_ENTERED = "left, but never entered by a line"
    HIDDEN = "it was not seen to cross, but was heading over the line"
    U_TURN = "a U-turn, which may be two vehicles"
    UNSURE_CLASS = "its class is unsure"


class Crossing(msgspec.Struct, frozen=True, gc=False):
    """One object's crossing of a line, or of a zone's edge."""

    flight: ReviewSnapshot
    """Its flight, which has a `folder` and `facts`."""
    line_id: int
    line: str
    """The name of the line or zone."""
    direction: str
    forward: bool
    time_s: float
    row: int
    """Its sighting's row in the snapshot, or -1 if no sighting stands behind it."""
    track: int
    """The track that crossed, or 0. It finds the sighting's row after later edits."""
    class_name: str
    kind: str = ""
    speed_km_h: float | None = None
    point: tuple[float, float] | None = None
    """Where it crossed, in the pixels of the frame that the line was drawn on."""
    length_px: float = 0
    """The longer side of its box there."""
    change: Change | Literal[""] = ""
    """What a person made of it, or an empty text if nobody has looked."""
    doubt: Doubt | None = None
    edit_id: int = 0
    journey: str = ""
    is_time_guessed: bool = False

    @property
    def key(self) -> str:
        """A name that is unique among flights, and that no correction or verdict changes."""
        own = f"{self.time_s:.3f} {self.point[0]:.0f}" if self.point else f"edit {self.edit_id}"
        return f"{self.flight.facts.id} {self.line_id} {self.forward:d} {own}"

    @property
    def clock(self) -> datetime:
        return self.flight.facts.clock(self.time_s)

    @property
    def sighting(self) -> int | None:
        """The number of its sighting."""
        return self.flight.sightings.number(self.row) if self.row >= 0 else None

    @property
    def study_class(self) -> str:
        """Its kind if that is known, and otherwise its class."""
        return self.kind or self.class_name


class CrossingFinder:
    """Finds the crossings of each of a flight's lines and zones."""

    def __init__(self, snapshot: ReviewSnapshot, measurements: Measurements) -> None:
        self._snapshot, self._is_counted = snapshot, snapshot.counted.tolist()
        self._unsure_rows = set(np.flatnonzero(measurements.is_class_unsure(snapshot)).tolist())
        self.kinds = measurements.kinds(snapshot)
        """Each sighting's kind, by row. A kind that the operator gave overrules the verifier's."""
        for _, edit, row in snapshot.corrections:
            if row >= 0 and edit.change != "removed":
                self._unsure_rows.discard(row)
                if edit.class_name == snapshot.class_names[row]:
                    self.kinds[row] = edit.kind

    def find(self, line_id: int, events: Events) -> list[Crossing]:
        """Returns a line's or zone's crossings as corrected, with the removed ones too."""
        snapshot, shape = self._snapshot, self._snapshot.lines_and_zones[line_id]
        forward = shape.direction(forward=True)
        crossings = [
            Crossing(
                snapshot,
                line_id,
                shape.name,
                each.direction,
                each.direction == forward,
                each.time_s,
                row,
                each.track,
                snapshot.class_names[row],
                self.kinds[row],
                speed_km_h,
                each.point,
                each.length,
                doubt=Doubt.HIDDEN if each.is_hidden else None,
            )
            for each, speed_km_h in zip(events.crossings, events.speeds_km_h, strict=True)
            if self._is_counted[row := each.owner]
        ]
        edits = [each for each in snapshot.corrections if each[1].line_id == line_id]
        return self._corrected(crossings, shape, edits) if edits else crossings

    def with_class_doubts(self, crossings: list[Crossing]) -> list[Crossing]:
        """Takes crossings in order of time, and marks the first of each sighting whose class is
        unsure. One look settles that for all of them."""
        marked, waiting = list(crossings), set(self._unsure_rows)
        for index, each in enumerate(crossings):
            if each.row in waiting and not each.doubt:
                waiting.remove(each.row)
                marked[index] = replace(each, doubt=Doubt.UNSURE_CLASS)
        return marked

    def _corrected(
        self,
        crossings: list[Crossing],
        shape: LineOrZone,
        edits: Sequence[tuple[int, CrossingEdit, int]],
    ) -> list[Crossing]:
        """An edit goes to its sighting's crossing. Failing that, it goes to one that the model has
        newly found at its time, or else stands as a crossing of its own."""
        edited_rows, indexes_of_row = {row for _, _, row in edits}, defaultdict(list)
        for position, each in enumerate(crossings):
            if each.row in edited_rows:
                indexes_of_row[each.row, each.forward].append(position)
        unmatched: list[tuple[int, CrossingEdit, int]] = []
        for edit_id, edit, row in edits:
            near_s = _SAME_TIME_S * 2 if _is_timed_on(edit, shape) else _LONGEST_WAIT_S
            index = _nearest(crossings, indexes_of_row[row, edit.forward], edit.time_s, near_s)
            if index is None:
                unmatched.append((edit_id, edit, row))
            else:
                crossings[index] = _with_edit(crossings[index], edit_id, edit)
        added = []
        for edit_id, edit, row in unmatched:
            if not self._still_stands(edit, row, shape):
                continue
            if (index := _newly_found(crossings, edit)) is None:
                added.append(self._crossing_of(edit_id, edit, row, shape))
            else:
                found = replace(crossings[index], class_name=edit.class_name, kind=edit.kind)
                crossings[index] = _with_edit(found, edit_id, edit)
        return crossings + added

    def _still_stands(self, edit: CrossingEdit, row: int, shape: LineOrZone) -> bool:
        """Returns whether a crossing that a person vouched for counts, though the model has none.
        It does not if its sighting was dismissed, or if the line was moved off its path."""
        snapshot = self._snapshot
        class_name = snapshot.class_names[row] if row >= 0 else edit.class_name
        if edit.change == "removed" or class_name in snapshot.facts.hidden:
            return False
        if row >= 0 and snapshot.is_dismissed[row]:
            return False
        return edit.change == "added" or edit.points == shape.points

    def _crossing_of(
        self, edit_id: int, edit: CrossingEdit, row: int, shape: LineOrZone
    ) -> Crossing:
        snapshot, direction = self._snapshot, shape.direction(forward=edit.forward)
        track, class_name, kind = 0, edit.class_name, edit.kind
        if row >= 0:
            track = int(snapshot.sightings.records["id"][row])
            class_name, kind = snapshot.class_names[row], self.kinds[row]
        where = snapshot, edit.line_id, shape.name, direction, edit.forward, edit.time_s
        crossing = Crossing(*where, row, track, class_name, kind)
        guessed = edit.is_time_guessed
        return replace(_with_edit(crossing, edit_id, edit), change="added", is_time_guessed=guessed)


def _is_timed_on(edit: CrossingEdit, shape: LineOrZone) -> bool:
    """Returns whether the edit's time is that at which the line, as it now lies, was crossed."""
    return edit.points == shape.points and not edit.is_time_guessed and edit.change != "added"


def _with_edit(crossing: Crossing, edit_id: int, edit: CrossingEdit) -> Crossing:
    change = edit.change
    if change == "added" and (edit.is_time_guessed or crossing.doubt is not Doubt.HIDDEN):
        change = "checked"  # the model has it after all
    return replace(crossing, change=change, doubt=None, edit_id=edit_id, journey=edit.journey)


def _nearest(
    crossings: Sequence[Crossing], indexes: Sequence[int], time_s: float, within_s: float
) -> int | None:
    gaps_s = [(abs(crossings[index].time_s - time_s), index) for index in indexes]
    return min(gaps_s)[1] if gaps_s and min(gaps_s)[0] <= within_s else None


def _newly_found(crossings: Sequence[Crossing], edit: CrossingEdit) -> int | None:
    """Returns the index of a crossing at the edit's time that the model did not have when the edit
    was made. A later examination may find what a person had to add, and it must count once."""
    if edit.is_time_guessed:
        return None
    reach_s = BESIDE_S + _SAME_TIME_S
    start, stop = (
        bisect.bisect(crossings, time_s, key=BY_TIME)
        for time_s in (edit.time_s - reach_s, edit.time_s + reach_s)
    )
    indexes = [index for index in range(start, stop) if crossings[index].forward == edit.forward]
    for time_s in edit.beside_s:
        if (known := _nearest(crossings, indexes, time_s, _SAME_TIME_S)) is not None:
            indexes.remove(known)
    free = [index for index in indexes if not crossings[index].edit_id]
    return _nearest(crossings, free, edit.time_s, _SAME_TIME_S)
