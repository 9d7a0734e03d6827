"""Defines the operator's edits, which are stored as a log that can be undone.

An edit names a sighting by a time and a box, never by a track, so it outlives any examination.
"""

from typing import Literal

import msgspec

from app.counting.lines_and_zones import LineOrZone, Point
from app.flight.store.database import Database
from app.flight.store.spans import Span
from app.flight.store.undo_log import UndoLog
from app.telemetry.wgs84 import LatLon
from app.video.files import SAME_TIME_S

Standing = Literal["unreviewed", "confirmed", "dismissed"]
Outcome = Literal["stayed", "left", "arrived", "replaced", "unseen", "not_stock"]
"""What became of a spot between two flights."""
Change = Literal["checked", "added", "reclassified", "removed"]
AuditAnswer = Literal["right", "wrong class", "wrong movement", "false"]
TimedBox = tuple[float, tuple[float, float, float, float]]
"""A time, and a box in the frame at that time."""
MAP_ERROR_M = 5.0
"""How far a point on the map is taken to be from the ground that it shows, 19 times in 20."""
_OUTSIDE_PX = 1000


class Anchor(msgspec.Struct, frozen=True, omit_defaults=True):
    """Names a sighting by its box in the frame at one time."""

    time_s: float
    xyxy: tuple[float, float, float, float]
    class_name: str
    provisional: bool = False
    """Whether it was taken from provisional results, which can show one object several times."""
    clue: str = ""
    """The kind of clue that it names, or an empty text if it names an ordinary sighting."""

    @property
    def view(self) -> TimedBox:
        """Its time and box. Anchors that differ only in class name the same object."""
        return self.time_s, self.xyxy


class Verdict(msgspec.Struct, frozen=True, tag="verdict", omit_defaults=True):
    """Confirms or dismisses a sighting. Confirming also gives it the anchor's class."""

    anchor: Anchor
    standing: Standing
    with_previous: bool = False
    """Whether it is undone and redone together with the edit before it."""


class Merge(msgspec.Struct, frozen=True, tag="merge", omit_defaults=True):
    """Says that two sightings are one object. If both anchors are one, it upholds a link."""

    anchor: Anchor
    other: Anchor
    compared: tuple[Anchor, ...] = ()
    """The two views that the operator was shown side by side, if they were asked."""
    with_previous: bool = False


class Split(msgspec.Struct, frozen=True, tag="split"):
    """Says that two views are of different objects. A sighting that holds both is divided, and a
    track that holds both is cut."""

    anchor: Anchor
    other: Anchor
    spans: tuple[Span, ...] = ()
    """The times at which such a sighting goes with `other`."""
    parts: tuple[Anchor, ...] = ()
    """If the sighting had been put together by edits or by position, an anchor on each part."""

    def covers(self, time_s: float) -> bool:
        return any(start - SAME_TIME_S <= time_s <= end + SAME_TIME_S for start, end in self.spans)

    def moves(self, view: TimedBox) -> bool:
        """Returns whether a view of the divided sighting goes with `other`."""
        return view == self.other.view or (view != self.anchor.view and self.covers(view[0]))


class AddedSighting(msgspec.Struct, frozen=True, tag="sighting"):
    """A find that the operator pointed at, either in the picture or on the map."""

    time_s: float
    class_name: str
    xyxy: tuple[float, float, float, float] | None = None
    """A box around the point in the picture. Its size is a guess, so it is not a label."""
    position: LatLon | None = None
    note: str = ""
    error_m: float = MAP_ERROR_M
    """The radius of `position`."""

    @property
    def anchor(self) -> Anchor:
        """The anchor by which later edits name it. A find on the map has no box, so it gets an
        empty one outside the picture, which its position makes unique."""
        lat, lon = self.position or (0, 0)
        x, y = lon - _OUTSIDE_PX, lat - _OUTSIDE_PX
        return Anchor(self.time_s, self.xyxy or (x, y, x, y), self.class_name)


class CrossingEdit(msgspec.Struct, frozen=True, tag="crossing", omit_defaults=True):
    """Says what the operator made of one crossing of a line or of a zone's edge."""

    line_id: int
    """The id of the edit that drew what was crossed."""
    time_s: float
    forward: bool
    """Whether it went in a line's forward direction, or into a zone."""
    change: Change
    class_name: str
    kind: str = ""
    anchor: Anchor | None = None
    """The sighting that crossed, or None if the model had none for it."""
    track: tuple[int, int] = (0, 0)
    """The examination and the track that the anchor was taken from, which saves a search."""
    points: tuple[Point, ...] = ()
    """The line's or zone's points at the time, which show whether it has been moved since."""
    beside_s: tuple[float, ...] = ()
    """The times of the model's other crossings just before and after, in the same direction."""
    journey: str = ""
    """A token that an entry to a junction and its exit share, if the operator paired them. A
    crossing that has one to itself was left with no other end."""
    is_time_guessed: bool = False
    """Whether it was added as the other end of a journey, at the time that the track ended."""


class KnownDistance(msgspec.Struct, frozen=True, tag="distance"):
    """Says how far apart two points on the road are, in the frame at one time."""

    time_s: float
    points: tuple[Point, Point]
    metres: float


class CrossingCheck(msgspec.Struct, frozen=True, tag="crossing check"):
    """The audit's answer for one sampled crossing."""

    key: str
    answer: AuditAnswer
    basis: str
    """Names the examination, the threshold and the line's place, whose count the answer judges."""


class StretchCheck(msgspec.Struct, frozen=True, tag="stretch check"):
    """The audit's answer for one sampled stretch of time at a line."""

    key: str
    counted: int
    missed: int
    basis: str


class Revision(msgspec.Struct, frozen=True, tag="revision", omit_defaults=True):
    """Gives an earlier edit a new value, under the id that it had, or cancels it with None. If
    `edit` is 0, the value is a new edit, which can so be part of a larger step."""

    edit: int
    value: LineOrZone | CrossingEdit | KnownDistance | None
    with_previous: bool = False


class SpotCorrection(msgspec.Struct, frozen=True, tag="spot"):
    """Says what became of a spot between another flight and this one."""

    earlier_flight: str
    """The other flight's id."""
    before: Anchor | None
    after: Anchor | None
    """The sightings on the spot, in the other flight and in this one."""
    outcome: Outcome | None
    """None gives the spot back the outcome that is computed."""


class Note(msgspec.Struct, frozen=True, tag="note"):
    anchor: Anchor
    text: str


class Bookmark(msgspec.Struct, frozen=True, tag="bookmark"):
    time_s: float
    text: str


class Removal(msgspec.Struct, frozen=True, tag="removal"):
    """Cancels the edit with that id, such as a bookmark, a line, a zone or an added find."""

    edit: int


StudyEdit = CrossingEdit | KnownDistance | CrossingCheck | StretchCheck
Edit = (
    Verdict | Merge | Split | Note | Bookmark | LineOrZone | AddedSighting | Removal | Revision
    | StudyEdit | SpotCorrection
)  # fmt: skip


MOST_ANCHORS = 4
"""The most that `anchors_of` returns for one edit."""


def anchors_of(edit: Edit) -> tuple[Anchor, ...]:
    """Returns the anchors of a verdict, note or merge, and none for any other edit."""
    if isinstance(edit, Merge):
        return edit.anchor, edit.other, *edit.compared
    return (edit.anchor,) if isinstance(edit, Verdict | Note) else ()


def compared_in(edit: Edit) -> tuple[Anchor, ...]:
    """Returns the two views that a split or an answer is about, and none for any other edit."""
    if isinstance(edit, Split):
        return edit.anchor, edit.other
    return edit.compared if isinstance(edit, Merge) else ()


class EditLog(UndoLog[Edit]):
    def __init__(self, database: Database) -> None:
        super().__init__(database, "edits", Edit)

    def read(self) -> dict[int, Edit]:
        """Applies the revisions, and leaves out the edits that were removed and all that was said
        of a removed find."""
        edits, removed = _revised(super().read()), set()
        removals = {i: edit.edit for i, edit in edits.items() if isinstance(edit, Removal)}
        for removal_id, target_id in removals.items():
            removed.add(target_id)
            if isinstance(find := edits.get(target_id), AddedSighting):
                view = find.anchor.view
                removed.update(
                    edit_id
                    for edit_id, edit in edits.items()
                    if edit_id < removal_id and any(each.view == view for each in anchors_of(edit))
                )
        return {edit_id: edit for edit_id, edit in edits.items() if edit_id not in removed}


def _revised(stored: dict[int, Edit]) -> dict[int, Edit]:
    """A revised line or zone keeps its place in the order. Anything else moves to the end."""
    edits: dict[int, Edit] = {}
    for edit_id, edit in stored.items():
        if not isinstance(edit, Revision):
            edits[edit_id] = edit
            continue
        if not isinstance(edit.value, LineOrZone):
            edits.pop(edit.edit, None)
        if edit.value:
            edits[edit.edit or edit_id] = edit.value
    return edits
