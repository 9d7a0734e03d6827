"""Builds a flight's sightings from the tracker's tracks and the operator's decisions."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from app.flight.review.anchoring import TrackSearch
from app.flight.review.decisions import UNDECIDED, Decision, JudgedObject
from app.flight.review.drawn import FIRST_DRAWN_TRACK, DrawnBox
from app.flight.store.edits import Anchor, Note, Standing, TimedBox, Verdict
from app.tracking.box_filter import BoxFilter
from app.tracking.tracks import TRACK, group_tracks
from detector.boxes import Mask

_FAINTEST = 1e-9  # the score of a track that no model found
_VERDICT_SCORES = {"confirmed": np.inf, "dismissed": -np.inf}


class Sightings:
    """A table with a row for each sighting, in order of first appearance.

    Each object that the operator judged has a row of its own, whatever the examination made of
    it. Where no track is left for it, its `id` is negative, or is that of a drawn box.
    """

    def __init__(
        self,
        search: TrackSearch | None,
        objects: Sequence[JudgedObject],
        joins: np.ndarray,
        edits_before_joins: int,
    ) -> None:
        """`joins` are pairs of tracks that their positions show to be of one object."""
        method = search.examination.method if search else None
        self.drawn = [box for each in objects for box in each.drawn]
        names = [*(method.classes if method else ()), *_classes_of(objects)]
        self.classes = tuple(dict.fromkeys(names))
        found = search.tracks.copy() if search else np.zeros(0, TRACK)
        found["sighting"] = _numbered(found, method.threshold if method else 0)
        owners = _claim_tracks(objects, search) if search else {}
        numbers = _renumber(found, owners, objects)
        own = [
            record
            for each in objects
            for record in self._own_tracks(each, numbers[each], search, owners)
        ]
        tracks = np.concatenate([found, np.array(own, TRACK)])
        tracks = tracks[np.argsort(tracks["id"], kind="stable")]
        self.tracks, self._track_ids = tracks, tracks["id"].copy()

        joins = joins[np.isin(joins, self._track_ids).all(axis=1)]
        pairs = tracks["sighting"][np.searchsorted(self._track_ids, joins)].tolist()
        by_number = {number: each for each, number in numbers.items()}
        renumbered = _join(pairs, by_number, edits_before_joins, tracks["sighting"].max(initial=0))
        tracks["sighting"] = renumbered[tracks["sighting"]]

        records, rows = group_tracks(tracks)
        order = np.lexsort((records["sighting"], records["first_s"]))
        self.records = records[order]
        """A TRACK record for each row, whose `sighting` is the number that the operator sees."""
        self.track_rows = np.argsort(order)[rows]
        self.track_spans = np.column_stack([tracks["first_s"], tracks["last_s"]])
        row_of_number = np.zeros(len(renumbered), int)
        row_of_number[self.records["sighting"]] = np.arange(len(records))
        rows_of = {each: int(row_of_number[renumbered[numbers[each]]]) for each in objects}
        self._view_rows = {view: row for each, row in rows_of.items() for view in each.views}
        self._views_on: dict[int | None, set[TimedBox]] = defaultdict(
            set
        )  # by the tracker's sighting
        for view in self._view_rows:
            self._views_on[search.sighting_under(view) if search else None].add(view)
        # Of objects that were joined, only one has a decision, and it comes last.
        decided_last = sorted(objects, key=lambda each: each.decision != UNDECIDED)
        self._objects = dict(sorted({rows_of[each]: each for each in decided_last}.items()))
        self.decisions: dict[int, Decision] = {}
        self._model_scores = np.where(self.records["id"] < 0, -np.inf, self.records["score"])
        self._scores = self._model_scores.copy()
        """Infinite for a confirmed sighting, and minus infinity for a dismissed one."""
        for row, each in self._objects.items():
            self._set_decision(row, each.decision)

    def is_already_confirmed(self, edit: Verdict | Note) -> bool:
        """Returns whether an edit only repeats a confirmation, as on a box that was drawn."""
        decision = self.decision(self.row_at(edit.anchor))
        return decision.standing == "confirmed" and decision.after(edit) == decision

    def apply_alone(self, edit_id: int, edit: Verdict | Note, search: TrackSearch) -> bool:
        """Applies an edit in place, and returns True, if that cannot move a track to another row.

        Tracks move when two objects claim one sighting, or when a decision that prevented a join
        by position comes or goes.
        """
        view = edit.anchor.view
        if not (track := search.track_under(view)) or edit.anchor.class_name not in self.classes:
            return False
        sighting, row = search.sighting_of(track), self.row_of_track(track)
        if self._views_on[sighting] - {view}:
            return False
        if judged := self._objects.get(row):
            before, after = judged.decision, judged.decision.after(edit)
            if judged.views != [view] or UNDECIDED in (before, after):
                return False
        else:
            judged = self._objects[row] = JudgedObject()
            judged.add_anchor(edit.anchor, edit_id)
            self._view_rows[view] = row
            self._views_on[sighting].add(view)
        judged.apply(edit_id, edit)
        self._set_decision(row, judged.decision)
        return True

    def counted(self, box_filter: BoxFilter) -> Mask:
        """Marks those that count. A confirmed one always does, and a dismissed one never."""
        return box_filter.passes(self._scores, self.records["class_id"], self.classes)

    def listed(self, box_filter: BoxFilter, only: Standing | None = None) -> np.ndarray:
        """Returns the gallery's rows: those that count, were dismissed or have a note."""
        lists_unreviewed = only in (None, "unreviewed")
        scores = self._scores.copy() if lists_unreviewed else np.full_like(self._scores, -1)
        for row, decision in self.decisions.items():
            kept = decision.note or decision.standing == "confirmed"
            if only not in (None, decision.standing):
                scores[row] = -1
            elif kept or (decision.standing == "dismissed" and self.records["id"][row] > 0):
                scores[row] = np.inf
        return np.flatnonzero(box_filter.passes(scores, self.records["class_id"], self.classes))

    def count(self, rows: Mask | np.ndarray) -> dict[str, int]:
        counts = np.bincount(self.records["class_id"][rows], minlength=len(self.classes))
        return dict(zip(self.classes, counts.tolist(), strict=True))

    def rows_of_tracks(self, track_ids: np.ndarray) -> np.ndarray:
        """Returns each track's row, or -1 for one that was too brief to become a sighting."""
        if not len(self._track_ids):
            return np.full(len(track_ids), -1)
        indexes = np.searchsorted(self._track_ids, track_ids).clip(max=len(self._track_ids) - 1)
        return np.where(self._track_ids[indexes] == track_ids, self.track_rows[indexes], -1)

    def row_of_track(self, track_id: int) -> int:
        return int(self.rows_of_tracks(np.array([track_id]))[0])

    def row_at(self, anchor: Anchor) -> int:
        """Returns the row that an edit or a drawn box names by this anchor, or else -1."""
        return self._view_rows.get(anchor.view, -1)

    def row_of(self, number: int) -> int:
        rows = np.flatnonzero(self.records["sighting"] == number)
        return int(rows[0]) if len(rows) else -1

    def edit_behind(self, row: int) -> int | None:
        """Returns the id of the edit that keeps a sighting with no track, or else None."""
        track = int(self.records["id"][row])
        return -track // 2 if track < 0 else None  # `add_anchor` numbers two anchors an edit

    def drawn_box_behind(self, row: int) -> DrawnBox | None:
        """Returns the drawn box that is a sighting's clearest view, or else None."""
        track = int(self.records["id"][row])
        drawn = self._objects[row].drawn if track >= FIRST_DRAWN_TRACK else []
        return next((box for box in drawn if box.track == track), None)

    def confirmed_views(self, wanted: Callable[[str], bool]) -> list[TimedBox]:
        """Returns the views of the confirmed sightings whose class is wanted."""
        confirmed = [e for e in self._objects.values() if e.decision.standing == "confirmed"]
        return [view for e in confirmed if wanted(e.decision.class_name) for view in e.views]

    def found_by_model(self) -> Mask:
        """Marks the sightings whose clearest view is the model's."""
        return (self.records["id"] > 0) & (self.records["id"] < FIRST_DRAWN_TRACK)

    def number(self, row: int) -> int:
        return int(self.records["sighting"][row])

    def class_name(self, row: int) -> str:
        return self.classes[self.records["class_id"][row]]

    def decision(self, row: int) -> Decision:
        return self.decisions.get(row, UNDECIDED)

    def anchor(self, row: int, class_name: str = "") -> Anchor:
        """Returns the anchor for an edit: the one that it has already, or its clearest view."""
        named = self._objects[row].anchor if row in self._objects else self.clearest_view(row)
        return Anchor(*named.view, class_name or self.class_name(row))

    def clearest_view(self, row: int) -> Anchor:
        record = self.records[row]
        box = tuple(record["best_xyxy"].tolist())
        return Anchor(float(record["best_s"]), box, self.class_name(row))

    def _set_decision(self, row: int, decision: Decision) -> None:
        self.decisions[row] = decision
        self._scores[row] = _VERDICT_SCORES.get(decision.standing, self._model_scores[row])
        if decision.class_name:
            self.records["class_id"][row] = self.classes.index(decision.class_name)

    def _own_tracks(
        self,
        judged: JudgedObject,
        number: int,
        search: TrackSearch | None,
        owners: dict[int, JudgedObject],
    ) -> Iterable[tuple[object, ...]]:
        """Yields a TRACK record for each drawn box, and each anchor with no track of its own."""

        def record(
            track: int, anchor: Anchor, span: tuple[float, float], clarity: float
        ) -> tuple[object, ...]:
            class_id = self.classes.index(anchor.class_name)
            return track, number, class_id, _FAINTEST, 0, *span, clarity, *anchor.view

        for box in judged.drawn:
            yield record(box.track, box.anchor, box.span, _FAINTEST)
        for view, (anchor, serial) in judged.anchors.items():
            track = search.track_under(view) if search else None
            if not (track and owners.get(track) is judged):
                yield record(-serial, anchor, (anchor.time_s, anchor.time_s), 0)


def _classes_of(objects: Sequence[JudgedObject]) -> Iterable[str]:
    for each in objects:
        yield from (anchor.class_name for anchor, _ in each.anchors.values())
        yield from (box.anchor.class_name for box in each.drawn)
        yield from filter(None, [each.decision.class_name])


def _numbered(tracks: np.ndarray, threshold: float) -> np.ndarray:
    """Returns each track's sighting number, counted from 1. Sightings that reach the model's own
    threshold come first, and no verdict or slider changes the numbers."""
    records, rows = group_tracks(tracks)
    keys = records["sighting"], records["first_s"], records["score"] < threshold
    return np.argsort(np.lexsort(keys))[rows] + 1


def _claim_tracks(objects: Sequence[JudgedObject], search: TrackSearch) -> dict[int, JudgedObject]:
    """Returns the object that owns each track, in order of claim. Confirmed objects choose first,
    so a track that one shares with a dismissed object counts."""
    owners: dict[int, JudgedObject] = {}
    ranked = sorted(objects, key=lambda each: (each.decision == UNDECIDED, -each.decision.rank))
    for each in ranked:
        drawn = {box.anchor.view: search.track_under_drawn(box) for box in each.drawn}
        under = {view: search.track_under(view) for view in each.anchors} | drawn
        for track in filter(None, under.values()):
            owners.setdefault(track, each)
    for each in ranked:
        for box in each.drawn:
            for track in search.tracks_along(box):
                owners.setdefault(track, each)
    return owners


def _renumber(
    tracks: np.ndarray, owners: dict[int, JudgedObject], objects: Sequence[JudgedObject]
) -> dict[JudgedObject, int]:
    """Gives each object one number, and its tracks that number in place. A sighting goes to the
    first object that claimed one of its tracks, less the tracks that others claimed."""
    indexes = np.searchsorted(tracks["id"], list(owners))
    holders: dict[int, JudgedObject] = {}
    for number, owner in zip(tracks["sighting"][indexes].tolist(), owners.values(), strict=True):
        holders.setdefault(number, owner)
    numbers: dict[JudgedObject, int] = {}
    renumbered = np.arange(tracks["sighting"].max(initial=0) + 1)
    for number in sorted(holders):
        renumbered[number] = numbers.setdefault(holders[number], number)
    unplaced = [each for each in objects if each not in numbers]
    unplaced.sort(key=lambda each: (bool(each.drawn), min(each.views)))
    numbers |= {each: number for number, each in enumerate(unplaced, len(renumbered))}
    tracks["sighting"] = renumbered[tracks["sighting"]]
    tracks["sighting"][indexes] = [numbers[owner] for owner in owners.values()]
    return numbers


def _join(
    pairs: list[list[int]], objects: dict[int, JudgedObject], edits_before: int, highest: int
) -> np.ndarray:
    """Joins pairs of sightings, and returns the new number for each old one. It never lets one
    decision overrule another, nor joins one that was dismissed before the positions were known,
    which may have been for being the other's double."""
    decided = {number: each for number, each in objects.items() if each.decision != UNDECIDED}
    renumbered = np.arange(highest + 1)

    def current(number: int) -> int:
        while renumbered[number] != number:
            number = int(renumbered[number])
        return number

    for pair in pairs:
        low, high = sorted(map(current, pair))
        held = [decided[number] for number in (low, high) if number in decided]
        if low != high and len(held) < 2 and all(h.first_dismissal > edits_before for h in held):
            renumbered[high] = low
            if held:
                decided[low] = held[0]
    for number in np.flatnonzero(renumbered != np.arange(highest + 1)):
        renumbered[number] = renumbered[renumbered[number]]  # each goes into a lower one
    return renumbered
