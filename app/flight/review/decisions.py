"""Works out what the operator decided about each object, from edits and drawn boxes alone."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from app.flight.review.drawn import DrawnBox
from app.flight.store.edits import (
    MOST_ANCHORS,
    AddedSighting,
    Anchor,
    Edit,
    Merge,
    Note,
    Split,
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

    def note_with(self, *sentences: str) -> str:
        """Returns the note, followed by those of the sentences that it lacks."""
        return " ".join([self.note, *(each for each in sentences if each not in self.note)]).strip()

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
    """Each anchor with a unique number: its first edit's id times MOST_ANCHORS, plus its place."""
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

    @property
    def first_added(self) -> int:
        """The id of the first edit that added it as a find, or 0 if none did."""
        return min((box.edit_id for box in self.drawn if box.added), default=0)

    def add_anchor(self, anchor: Anchor, edit_id: int, place_in_edit: int = 0) -> None:
        self.anchors.setdefault(anchor.view, (anchor, MOST_ANCHORS * edit_id + place_in_edit))

    def apply(self, edit_id: int, edit: Verdict | Note) -> None:
        self.decision = self.decision.after(edit)
        if isinstance(edit, Verdict) and edit.standing == "dismissed":
            self.first_dismissal = min(self.first_dismissal, edit_id)

    def absorb(self, other: "JudgedObject") -> None:
        self.decision = self.decision.merged_with(other.decision)
        self.anchors |= other.anchors
        self.drawn += other.drawn
        self.first_dismissal = min(self.first_dismissal, other.first_dismissal)

    def divide(self, split: Split) -> "JudgedObject":
        """Gives up the views that a split moves, as an object with the same decision."""
        moved = JudgedObject(self.decision, first_dismissal=self.first_dismissal)
        for view in list(filter(split.moves, self.anchors)):
            moved.anchors[view] = self.anchors.pop(view)
        moved.drawn = [box for box in self.drawn if split.moves(box.anchor.view)]
        self.drawn = [box for box in self.drawn if not split.moves(box.anchor.view)]
        return moved


def with_provisional_merges(
    edits: Mapping[int, Edit], sighting_under: Callable[[TimedBox], int | None]
) -> list[tuple[int, Edit]]:
    """Returns the edits with their ids, and a merge for each sighting that was judged in
    provisional results and has since been linked to another. To confirm both was not to say that
    they are two. The merges follow the last provisional edit, so later verdicts overrule them."""
    provisional = [i for i, edit in edits.items() if any(a.provisional for a in anchors_of(edit))]
    last_id = max(provisional, default=0)
    earlier = [(edit_id, edit) for edit_id, edit in edits.items() if edit_id <= last_id]
    anchors = [anchor for _, edit in earlier for anchor in anchors_of(edit)]
    on_sighting: dict[int, dict[float, Anchor]] = defaultdict(dict)  # two in one frame stay two
    for anchor in sorted(anchors, key=lambda anchor: anchor.provisional):
        if sighting := sighting_under(anchor.view):
            on_sighting[sighting].setdefault(anchor.time_s, anchor)
    merges = [
        (last_id, Merge(first, other))
        for first, *others in (each.values() for each in on_sighting.values())
        for other in others
        if other.provisional
    ]
    return [*earlier, *merges, *list(edits.items())[len(earlier) :]]


def judged_objects(
    edits: Iterable[tuple[int, Edit]],
    drawn: Sequence[DrawnBox],
    first_view: Callable[[TimedBox], TimedBox],
) -> list[JudgedObject]:
    """Replays the edits in order. Drawing a box confirms its object, until an edit says not."""
    objects: dict[TimedBox, JudgedObject] = {}
    divided: set[TimedBox] = set()  # a split has overruled `first_view` for these

    def key(view: TimedBox) -> TimedBox:
        return view if view in divided else first_view(view)

    def object_at(anchor: Anchor) -> JudgedObject:
        return objects.setdefault(key(anchor.view), JudgedObject())

    for box in drawn:
        judged = object_at(box.anchor)
        judged.drawn.append(box)
        judged.decision = Decision("confirmed", judged.drawn[0].anchor.class_name)
    for edit_id, edit in edits:
        for place, anchor in enumerate(anchors_of(edit)):
            object_at(anchor).add_anchor(anchor, edit_id, place)
        if isinstance(edit, Verdict | Note):
            object_at(edit.anchor).apply(edit_id, edit)
        elif isinstance(edit, AddedSighting):
            judged = object_at(edit.anchor)
            note = edit.note or judged.decision.note
            judged.decision = Decision("confirmed", edit.class_name, note)
        elif isinstance(edit, Merge):
            judged = object_at(edit.anchor)
            for other in map(object_at, anchors_of(edit)):
                if other is not judged:
                    judged.absorb(other)
                    objects |= {key(view): judged for view in other.views}
        elif isinstance(edit, Split):
            for part in edit.parts:
                whole = objects.get(key(part.view))
                if whole and len(set(map(edit.moves, whole.views))) == 2:
                    divided.update(whole.views)
                    for each in (whole.divide(edit), whole):
                        objects |= dict.fromkeys(each.views, each)
    return list(dict.fromkeys(objects.values()))
