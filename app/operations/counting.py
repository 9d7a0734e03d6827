"""Edits a flight's lines, zones, crossings, scale and audit. Each function is one step of undo."""

import math
import uuid
from collections.abc import Sequence

import numpy as np
import shapely
from msgspec.structs import replace

from app.counting.junctions import SIDES
from app.counting.lines_and_zones import LineOrZone, Point
from app.counting.road_users import class_and_kind
from app.flight.counts.crossings import BESIDE_S, Crossing
from app.flight.counts.flight_counts import FlightCounts, during
from app.flight.counts.snapshot import arms_of
from app.flight.review.review import Review
from app.flight.store.edits import (
    Anchor,
    AuditAnswer,
    Change,
    CrossingCheck,
    CrossingEdit,
    Edit,
    KnownDistance,
    Revision,
    StretchCheck,
    Verdict,
)
from app.flight.traffic.audit import Stretch, audit_basis
from detector.errors import UserError

_LEAST_SIZE_PX = 2.0
_LEAST_DISTANCE_PX = 20.0  # under which a pixel's error is over 5% of every speed
_BOX_WITHIN_S = 1.0


def save_lines_and_zones(review: Review, shapes: Sequence[tuple[int, LineOrZone]]) -> None:
    """Saves each shape in place of the line or zone with that id, or as a new one for an id of 0.
    One that is moved or renamed keeps its id, and so its corrections."""
    save_revisions(review, shape_revisions(review, shapes))


def shape_revisions(
    review: Review, shapes: Sequence[tuple[int, LineOrZone]], removed_ids: Sequence[int] = ()
) -> list[Revision]:
    """Checks the changes that `save_lines_and_zones` takes, and returns them as edits."""
    changed = [(i, shape) for i, shape in shapes if review.lines_and_zones.get(i) != shape]
    replaced_ids = {*removed_ids, *(line_id for line_id, _ in changed)}
    result = [shape for i, shape in review.lines_and_zones.items() if i not in replaced_ids]
    for _, shape in changed:
        check_shape(shape)
        if any(each.name == shape.name for each in result):
            raise UserError(f"There is already a line or zone called {shape.name}.")
        if shape.side and any(each.side == shape.side for each in result):
            raise UserError(f"Another approach is already on the {shape.side} side.")
        result.append(shape)
    removals = [Revision(line_id, None) for line_id in removed_ids]
    return removals + [Revision(line_id, shape) for line_id, shape in changed]


def move_points(review: Review, line_id: int, time_s: float, points: Sequence[Point]) -> None:
    """Gives a line new ends, or a zone new corners, in the frame at that time. Its directions keep
    their names."""
    shape = review.lines_and_zones[line_id].with_fixed_directions()
    moved = replace(shape, time_s=time_s, points=tuple(points), by_gps=False)
    save_lines_and_zones(review, [(line_id, moved)])


def save_names(review: Review, line_id: int, shape: LineOrZone) -> None:
    """Saves a line or zone with new names, or with one of SIDES. The other approaches follow from a
    side, so any that they were given are cleared if one of them was this."""
    others = {i: each for i, each in review.lines_and_zones.items() if i != line_id}
    is_taken = shape.side and any(each.side == shape.side for each in others.values())
    cleared = [(i, replace(each, side="")) for i, each in others.items() if is_taken]
    save_lines_and_zones(review, [*cleared, (line_id, shape)])


def set_known_distance(review: Review, known: KnownDistance | None) -> None:
    """Gives the flight its scale, in place of any earlier one. None takes that away."""
    save_revisions(review, distance_revisions(review, known))


def distance_revisions(review: Review, known: KnownDistance | None) -> list[Revision]:
    """Checks the change that `set_known_distance` takes, and returns it as edits."""
    if known and not 0 < known.metres < math.inf:
        raise UserError("The known distance must be more than 0 metres.")
    if known and math.dist(*known.points) < _LEAST_DISTANCE_PX:
        raise UserError("Those points are too close to give a scale. Choose a longer distance.")
    earlier = {i: e for i, e in review.study_edits.items() if isinstance(e, KnownDistance)}
    if known in earlier.values():
        return []
    cancelled = [Revision(edit_id, None) for edit_id in earlier]
    return [*cancelled, Revision(0, known)] if known else cancelled


def add_crossing(
    review: Review,
    counts: FlightCounts,
    line_id: int,
    time_s: float,
    study_class: str,
    *,
    forward: bool,
    row: int = -1,
) -> None:
    """Adds a crossing that the model missed. With the `row` of the sighting that crossed, it takes
    that one's class and can complete its movement. `counts` are the flight's as they are shown."""
    shape = review.lines_and_zones[line_id]
    class_name, kind = class_and_kind(study_class, review.sightings.object_classes)
    track = 0
    if row >= 0:
        track = int(review.sightings.records["id"][row])
        class_name = review.sightings.class_name(row)
        kind = [*counts.kinds, ""][counts.flight.sightings.row_of_track(track)]
    where = line_id, shape.name, shape.direction(forward=forward), forward, time_s
    crossing = Crossing(counts.flight, *where, row, track, class_name, kind)
    save_revisions(review, [_revision(review, counts, crossing, "added")])


def remove_crossings(review: Review, counts: FlightCounts, crossings: Sequence[Crossing]) -> None:
    """Takes crossings out of every count, with any other end that the operator gave them. The
    model's own stay listed as removed."""
    edits = [
        Revision(each.edit_id, None)
        if each.change == "added"
        else _revision(review, counts, replace(each, journey=""), "removed")
        for each in crossings
    ]
    save_revisions(review, [*edits, *_without_other_ends(review, crossings)])


def confirm_crossings(review: Review, counts: FlightCounts, crossings: Sequence[Crossing]) -> None:
    """Says that crossings are right, which settles their doubts and puts back removed ones."""
    # An added crossing stays "added", so a journey of its own says that it has no other end.
    settled = [
        replace(each, journey=uuid.uuid4().hex) if each.change == "added" and each.doubt else each
        for each in crossings
    ]
    save_revisions(review, [_revision(review, counts, each, "checked") for each in settled])


def reclassify_crossing(
    review: Review, counts: FlightCounts, crossing: Crossing, study_class: str
) -> None:
    """Gives a crossing another class or kind, and so its sighting and its other crossings."""
    class_name, kind = class_and_kind(study_class, review.sightings.object_classes)
    changed = replace(crossing, class_name=class_name, kind=kind)
    edits: list[Revision | Verdict] = [_revision(review, counts, changed, "reclassified")]
    row, crop = review.sightings.row_of_track(crossing.track), b""
    if row >= 0 and review.sightings.class_name(row) != class_name:
        edits.append(Verdict(review.sightings.anchor(row, class_name), "confirmed"))
        crop = review.crop(row)
    save_revisions(review, edits, crop)


def give_other_end(review: Review, counts: FlightCounts, crossing: Crossing, approach: str) -> None:
    """Says by which approach a vehicle left, given its entry, or by which it came, given its exit.
    If a second track of it crossed there, that crossing is used. Otherwise one is added."""
    inward = {line.name: forward for line, forward in arms_of(review).items()}
    if not {crossing.line, approach} <= inward.keys():
        raise UserError("Only a crossing of a junction's approach has another end.")
    is_entry = crossing.forward == inward[crossing.line]
    time_s, row = crossing.time_s, review.sightings.row_of_track(crossing.track)
    if move := counts.movement_of(crossing):
        time_s = (move.exit if is_entry else move.entry).time_s
    elif row >= 0:
        time_s = float(review.sightings.records["last_s" if is_entry else "first_s"][row])
    known = replace(crossing, journey=uuid.uuid4().hex)
    other = replace(
        known,
        line_id=next(i for i, each in review.lines_and_zones.items() if each.name == approach),
        forward=inward[approach] != is_entry,
        time_s=time_s,
        change="",
        edit_id=0,
        is_time_guessed=True,
    )
    ends = _revision(review, counts, known, "checked"), _revision(review, counts, other, "added")
    save_revisions(review, [*_without_other_ends(review, [crossing]), *ends])


def answer_crossing(review: Review, crossing: Crossing, answer: AuditAnswer) -> None:
    """Saves the audit's answer for a sampled crossing. It corrects nothing."""
    basis = audit_basis(crossing.flight, crossing.flight.lines_and_zones[crossing.line_id])
    review.edit(CrossingCheck(crossing.key, answer, basis))


def answer_stretch(review: Review, stretch: Stretch, missed: int) -> None:
    """Saves how many crossings, in either direction, a sampled stretch lacked. It adds none."""
    if missed < 0:
        raise UserError("The number of missed crossings cannot be under 0.")
    basis = audit_basis(stretch.flight, stretch.flight.lines_and_zones[stretch.line_id])
    review.edit(StretchCheck(stretch.key, len(stretch.counted), missed, basis))


def box_at_crossing(review: Review, crossing: Crossing) -> Anchor | None:
    """Returns the box of a crossing's sighting in the frame nearest to that moment, if it has one
    there."""
    row = review.sightings.row_of_track(crossing.track)
    if row < 0 or not (frame := review.frame_near(crossing.time_s, _BOX_WITHIN_S)):
        return None
    overlay = review.overlay(frame, also=row)
    for xyxy in overlay.boxes.xyxy[np.flatnonzero(overlay.rows == row)].tolist():
        return Anchor(frame.time_s, tuple(xyxy), crossing.class_name)
    return None


def save_revisions(review: Review, edits: Sequence[Revision | Verdict], crop: bytes = b"") -> None:
    """Saves the edits as one step of undo. The crop goes with any verdict."""
    step: list[tuple[Edit, bytes]] = [
        (replace(edit, with_previous=index > 0), crop if isinstance(edit, Verdict) else b"")
        for index, edit in enumerate(edits)
    ]
    if step:
        review.save_step(step)


def check_shape(shape: LineOrZone) -> None:
    """Raises a UserError if a line or zone could count nothing, or its names would be ambiguous."""
    if not shape.name.strip():
        raise UserError("A line or zone needs a name.")
    if shape.is_line and math.dist(*shape.points) < _LEAST_SIZE_PX:
        raise UserError(f"The two ends of {shape.name} are in one place. Move them apart.")
    if not shape.is_line and shapely.MultiPoint(shape.points).convex_hull.area < _LEAST_SIZE_PX:
        raise UserError(f"The corners of {shape.name} enclose nothing. Move them apart.")
    if shape.directions and len({each.strip() for each in shape.directions} - {""}) < 2:
        raise UserError(f"The two directions of {shape.name} need two different names.")
    if shape.side and not shape.is_line:
        raise UserError(f"{shape.name} is a zone. Only a line can be a side of a junction.")
    if shape.side not in ("", *SIDES):
        raise UserError(f"The side of {shape.name} must be one of {', '.join(SIDES)}.")


def _without_other_ends(review: Review, crossings: Sequence[Crossing]) -> list[Revision]:
    """Returns the edits that take back what `give_other_end` added for those crossings."""
    journeys, own_ids = {each.journey for each in crossings}, {each.edit_id for each in crossings}
    return [
        Revision(edit_id, None)
        for edit_id, edit in review.study_edits.items()
        if isinstance(edit, CrossingEdit) and edit.is_time_guessed
        if edit.journey in journeys and edit_id not in own_ids
    ]


def _revision(review: Review, counts: FlightCounts, crossing: Crossing, change: Change) -> Revision:
    """Returns the edit that says so of a crossing, in place of any that it has."""
    if crossing.change == "added" or (crossing.change == "reclassified" and change == "checked"):
        change = crossing.change
    row, anchor = review.sightings.row_of_track(crossing.track), box_at_crossing(review, crossing)
    window = crossing.time_s - BESIDE_S, crossing.time_s + BESIDE_S
    known = counts.crossings, counts.removed, counts.hidden
    near = {each.key: each for listed in known for each in during(listed, window)}
    beside_s = [
        each.time_s
        for each in near.values()
        if (each.line_id, each.forward) == (crossing.line_id, crossing.forward)
        if each.point and each.key != crossing.key
    ]
    edit = CrossingEdit(
        *(crossing.line_id, crossing.time_s, crossing.forward, change),
        *(crossing.class_name, crossing.kind),
        anchor=anchor or (review.sightings.clearest_view(row) if row >= 0 else None),
        track=(review.flight.facts.examination or 0, crossing.track),
        points=review.lines_and_zones[crossing.line_id].points,
        beside_s=tuple(beside_s),
        journey=crossing.journey,
        is_time_guessed=crossing.is_time_guessed,
    )
    return Revision(crossing.edit_id, edit)
