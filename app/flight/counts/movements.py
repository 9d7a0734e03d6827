"""Pairs each entry to a junction with its exit, and says why those that are left are doubtful."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np
import shapely
from msgspec.structs import replace

from app.counting.road_users import is_vehicle
from app.flight.counts.crossings import BY_TIME, Crossing, Doubt
from app.flight.counts.measurements import Measurements
from app.flight.counts.snapshot import ReviewSnapshot

_OTHER_END_WITHIN_S = 30.0
_SAME_LANE = 0.4  # in lengths
_EDGE_S = 1.0  # a track that ends this near the end of the footage was cut off by that


class Movement(msgspec.Struct, frozen=True, gc=False):
    """One vehicle's or person's way through a junction. It counts at the time of its entry."""

    entry: Crossing
    exit: Crossing

    @property
    def origin(self) -> str:
        return self.entry.line

    @property
    def destination(self) -> str:
        return self.exit.line

    @property
    def time_s(self) -> float:
        return self.entry.time_s

    @property
    def class_name(self) -> str:
        return self.entry.class_name

    @property
    def study_class(self) -> str:
        return self.entry.study_class


class MovementFinder:
    """Takes the crossings of a flight's approaches, in order of time."""

    def __init__(
        self, snapshot: ReviewSnapshot, measurements: Measurements, crossings: Sequence[Crossing]
    ) -> None:
        self._snapshot, self._measurements = snapshot, measurements
        self.movements: list[Movement] = []
        self._edges_s = self._edges_of_watch_s()
        crossings = [e for e in crossings if not (_is_hidden(e) and self._is_at_edge(e.time_s))]
        given = self._pair([each for each in crossings if each.journey], by_journey=True)
        unpaired = self._pair(
            sorted([*given, *(each for each in crossings if not each.journey)], key=BY_TIME)
        )
        unpaired = self._settle_hidden(unpaired)
        self.unpaired = self._with_doubts(self._join_broken_tracks(unpaired))
        """The entries that have no exit, and the exits that have no entry."""
        self.movements.sort(key=BY_TIME)

    def _is_entry(self, crossing: Crossing) -> bool:
        return self._snapshot.is_inward(crossing.line, crossing.forward)

    def _pair(self, crossings: Iterable[Crossing], *, by_journey: bool = False) -> list[Crossing]:
        """Pairs the crossings of each sighting or journey, and returns those that are left."""
        if by_journey:  # the operator's word holds whichever is timed first
            crossings = sorted(crossings, key=lambda each: not self._is_entry(each))
        inside: dict[object, Crossing] = {}
        unpaired = []
        for each in crossings:
            stretch = self._snapshot.stretch_at(each.time_s)
            owner = each.journey if by_journey else (each.row, stretch)
            entry = inside.pop(owner, None)
            if (by_journey or each.row != -1) and self._is_entry(each):
                inside[owner] = each
                unpaired += [entry] if entry else []
            elif entry:
                self.movements.append(_movement(entry, each))
            else:
                unpaired.append(each)
        return unpaired + list(inside.values())

    def _settle_hidden(self, unpaired: list[Crossing]) -> list[Crossing]:
        """A hidden crossing counts only to complete a movement. Where another track of that vehicle
        was seen to make it, that crossing takes its place. Returns the crossings that are left."""
        at_lines = defaultdict(list)
        for each in unpaired:
            if not _is_hidden(each):
                at_lines[each.line, each.forward].append(each)
        for index, movement in enumerate(self.movements):
            for end in ("entry", "exit"):
                hidden = getattr(movement, end)
                others = at_lines[hidden.line, hidden.forward] if _is_hidden(hidden) else []
                if seen := next((e for e in others if self._is_same_vehicle(e, hidden)), None):
                    others.remove(seen)
                    seen = replace(seen, class_name=hidden.class_name, kind=hidden.kind)
                    self.movements[index] = replace(self.movements[index], **{end: seen})
        return [each for others in at_lines.values() for each in others]

    def _is_same_vehicle(self, seen: Crossing, hidden: Crossing) -> bool:
        """Returns whether a track crossed in the hidden one's lane, and broke off before it."""
        is_entry = self._is_entry(hidden)
        if seen.edit_id or not (seen.point and hidden.point):
            return False
        end_s = self._snapshot.sightings.records["last_s" if is_entry else "first_s"][seen.row]
        gap_s = hidden.time_s - end_s if is_entry else end_s - hidden.time_s
        is_in_lane = math.dist(seen.point, hidden.point) < _SAME_LANE * hidden.length_px
        return bool(is_in_lane and -_EDGE_S < gap_s < _OTHER_END_WITHIN_S)

    def _join_broken_tracks(self, unpaired: list[Crossing]) -> list[Crossing]:
        """Where the operator gave a vehicle's other end, and a second track of it crossed there,
        takes that crossing in place of adding one. Returns the crossings that are still left."""
        at_lines = defaultdict(list)
        for each in unpaired:
            at_lines[each.line, each.forward].append(each)
        # Where two tracks have swapped vehicles, each one's other end is free for the other.
        swapped = {end.row for e in self.movements for end in (e.entry, e.exit) if end.journey}
        for index, movement in enumerate(self.movements):
            if not (movement.entry.is_time_guessed or movement.exit.is_time_guessed):
                continue
            is_exit = movement.exit.is_time_guessed
            known, guess = (movement.entry, movement.exit)[:: 1 if is_exit else -1]
            candidates = at_lines[guess.line, guess.forward]
            fitting = [
                each
                for each in candidates
                if abs(each.time_s - guess.time_s) < _OTHER_END_WITHIN_S
                and (each.time_s > known.time_s) == is_exit
                and is_vehicle(each.class_name) == is_vehicle(known.class_name)
                and (each.row in swapped or not self._were_in_view_together(each, known))
            ]
            if fitting:
                found = min(fitting, key=lambda each: abs(each.time_s - guess.time_s))
                candidates.remove(found)
                found = replace(
                    found,
                    class_name=known.class_name,
                    kind=known.kind,
                    change=found.change or "checked",
                    doubt=None,
                    edit_id=found.edit_id or guess.edit_id,
                    journey=guess.journey,
                )
                self.movements[index] = Movement(*(known, found)[:: 1 if is_exit else -1])
        return [each for candidates in at_lines.values() for each in candidates]

    def _were_in_view_together(self, one: Crossing, other: Crossing) -> bool:
        """Returns whether they are of two sightings that overlap, and so of two vehicles."""
        if min(one.row, other.row) < 0 or one.row == other.row:
            return False
        both = self._snapshot.sightings.records[[one.row, other.row]]
        return bool(both["last_s"].min() - both["first_s"].max() > _EDGE_S)

    def _with_doubts(self, unpaired: list[Crossing]) -> list[Crossing]:
        """A vehicle that was in the junction, or within its length of it, when the watch began or
        ended is not doubtful. One that was further out has passed beyond a line's end. An edit
        settles the doubt, except that adding a crossing says nothing of its other end."""
        snapshot, result = self._snapshot, []
        corners = [point for line in snapshot.arms for point in line.points]
        outline = shapely.MultiPoint(corners).convex_hull
        settled_ids = {
            edit_id
            for edit_id, edit, _ in snapshot.corrections
            if edit.change != "added" or edit.journey
        }
        for each in unpaired:
            if each.edit_id in settled_ids or not is_vehicle(each.class_name):
                result.append(each)
                continue
            is_entry = self._is_entry(each)
            no_other_end = Doubt.NEVER_LEFT if is_entry else Doubt.NEVER_ENTERED
            if each.row < 0:  # it was added with no box, so it has no track to judge by
                result.append(replace(each, doubt=no_other_end))
                continue
            end_s = snapshot.sightings.records["last_s" if is_entry else "first_s"][each.row]
            end = self._end_of_path(each.track, last=is_entry)
            is_clear = np.isfinite(end).all() and not shapely.dwithin(
                outline, shapely.Point(end), each.length_px
            )
            if self._is_at_edge(end_s) and not is_clear:
                result.append(each)
            elif shapely.contains_xy(outline, *end):
                doubt = Doubt.LOST_INSIDE if is_entry else Doubt.BEGAN_INSIDE
                result.append(replace(each, doubt=doubt))
            else:
                result.append(replace(each, doubt=no_other_end))
        return result

    def _is_at_edge(self, time_s: float) -> bool:
        return bool(np.abs(self._edges_s - time_s).min(initial=np.inf) < _EDGE_S)

    def _edges_of_watch_s(self) -> np.ndarray:
        """Returns the times at which the watch of an approach began or broke off."""
        edges_s = []
        for trace in self._measurements.traces:
            if trace.line_or_zone.name in self._snapshot.inward:
                edges_s += [time_s for span in trace.coverage.spans for time_s in span]
        return np.array(edges_s)

    def _end_of_path(self, track: int, *, last: bool) -> np.ndarray:
        """Returns where a track ends or begins in the reference frame, or NaN."""
        samples, view = self._measurements.paths.of_track(track), self._measurements.reference
        if not (view and len(samples)):
            return np.full(2, np.nan)
        return view.pixels(samples[-1 if last else 0])


def _is_hidden(crossing: Crossing) -> bool:
    """It no longer is once a person has looked at it."""
    return crossing.doubt is Doubt.HIDDEN


def _movement(entry: Crossing, way_out: Crossing) -> Movement:
    if entry.line == way_out.line and not (entry.edit_id or way_out.edit_id or _is_hidden(entry)):
        entry = replace(entry, doubt=Doubt.U_TURN)
    return Movement(entry, way_out)
