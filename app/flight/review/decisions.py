"""Works out what the operator decided about each object, from edits and drawn boxes alone."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from app.flight.review.drawn import DrawnBox
from app.flight.store.edits import (
    Anchor,
    Edit,
    Merge,
    Note,
    Standing,
    TimedBox,
    Verdict,
    anchors_of,
)

_RANKS = ("dismissed", "unreviewed", "confirmed")


@dataclass(frozen=True)
class Decision:
    """The operator's verdict, class and note for one object."""

    standing: Standing = "unreviewed"
    class_name: str = ""
    note: str = ""

    @property
    def rank(self) -> int:
        return _RANKS.index(self.standing)

    def after(self, edit: Verdict | Note) -> "Decision":
        """Returns the decision as an edit leaves it. Confirming also sets the class."""
        if isinstance(edit, Note):
            return Decision(self.standing, self.class_name, edit.text)
        class_name = edit.anchor.class_name if edit.standing == "confirmed" else self.class_name
        return Decision(edit.standing, class_name, self.note)

    def merged_with(self, other: "Decision") -> "Decision":
        surer, lesser = (other, self) if other.rank > self.rank else (self, other)
        note = "; ".join(filter(None, (self.note, other.note)))
        return Decision(surer.standing, surer.class_name or lesser.class_name, note)


UNDECIDED = Decision()


@dataclass(eq=False)
class JudgedObject:
    """An object that the operator gave a verdict, a note or a box, or merged from several."""

    decision: Decision = UNDECIDED
    anchors: dict[TimedBox, tuple[Anchor, int]] = field(default_factory=dict)
    """Each anchor with a unique number: twice its first edit's id, plus 1 for a merge's second."""
    drawn: list[DrawnBox] = field(default_factory=list)
    first_dismissal: float = math.inf
    """The id of the first edit that dismissed it."""

    @property
    def anchor(self) -> Anchor:
        """The anchor by which further edits name it."""
        return next(iter(self.anchors.values()))[0] if self.anchors else self.drawn[0].anchor

    @property
    def views(self) -> list[TimedBox]:
        return [*self.anchors, *(box.anchor.view for box in self.drawn)]

    def add_anchor(self, anchor: Anchor, edit_id: int, place_in_edit: int = 0) -> None:
        self.anchors.setdefault(anchor.view, (anchor, 2 * edit_id + place_in_edit))

    def apply(self, edit_id: int, edit: Verdict | Note) -> None:
        self.decision = self.decision.after(edit)
        if isinstance(edit, Verdict) and edit.standing == "dismissed":
            self.first_dismissal = min(self.first_dismissal, edit_id)

    def absorb(self, other: "JudgedObject") -> None:
        self.decision = self.decision.merged_with(other.decision)
        self.anchors |= other.anchors
        self.drawn += other.drawn
        self.first_dismissal = min(self.first_dismissal, other.first_dismissal)


def judged_objects(
    edits: Mapping[int, Edit], drawn: Sequence[DrawnBox], first_view: Callable[[TimedBox], TimedBox]
) -> list[JudgedObject]:
    """Replays the edits in order. Drawing a box confirms its object, until an edit says not."""
    objects: dict[TimedBox, JudgedObject] = {}

    def object_at(anchor: Anchor) -> JudgedObject:
        return objects.setdefault(first_view(anchor.view), JudgedObject())

    for box in drawn:
        judged = object_at(box.anchor)
        judged.drawn.append(box)
        judged.decision = Decision("confirmed", judged.drawn[0].anchor.class_name)
    for edit_id, edit in edits.items():
        for place, anchor in enumerate(anchors_of(edit)):
            object_at(anchor).add_anchor(anchor, edit_id, place)
        if isinstance(edit, Verdict | Note):
            object_at(edit.anchor).apply(edit_id, edit)
        elif isinstance(edit, Merge):
            judged, other = object_at(edit.anchor), object_at(edit.other)
            if other is not judged:
                judged.absorb(other)
                objects |= {first_view(view): judged for view in other.views}
    return list(dict.fromkeys(objects.values()))
