"""Holds the table of a flight's sightings, which the gallery, the counts and the exports read.

A sighting is one object, and is made of one or more tracks (`grouping.py` decides which). Three
kinds of integer name things here:

- A **row** is a sighting's index in the table. Any edit can change it.
- A **number** is what the operator sees, as in "#12". Verdicts and the threshold do not change it.
- A **track id** names a track. The tracker's count from 1, the pieces of cut tracks from
  FIRST_CUT_TRACK, and drawn boxes from FIRST_DRAWN_TRACK. A negative one stands for an edit whose
  object this model did not find.

A clue has a row too, with a track id from FIRST_CLUE_TRACK. It is shown, and never counted.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations

import numpy as np

from app.analysis.clues.clue import CLUE_CLASS
from app.flight.review.anchoring import TrackSearch
from app.flight.review.clues import Clues, JudgedClue
from app.flight.review.decisions import UNDECIDED, Decision, JudgedObject
from app.flight.review.drawn import FIRST_DRAWN_TRACK, DrawnBox
from app.flight.review.grouping import group_by_object, join_by_position
from app.flight.review.split_examination import FIRST_CUT_TRACK, SplitSearch
from app.flight.store.edits import MOST_ANCHORS, Anchor, Note, Standing, TimedBox, Verdict
from app.tracking.box_filter import BoxFilter
from app.tracking.tracks import group_tracks
from detector.boxes import Mask

_VERDICT_SCORES = {"confirmed": np.inf, "dismissed": -np.inf}


class Sightings:
    """A table with a row for each sighting, in order of first appearance."""

    tracks: np.ndarray
    """A TRACK record for each track, in order of id. Its `sighting` is the number."""
    track_rows: np.ndarray
    """The row of each of those tracks."""
    records: np.ndarray
    """A TRACK record for each row, which sums up its tracks. Its `id` is the clearest one's."""
    decisions: dict[int, Decision]
    """The operator's decision for each row that has been judged, merged or drawn on, apart from
    clues."""
    is_clue: Mask

    def __init__(
        self,
        search: SplitSearch | None,
        objects: Sequence[JudgedObject],
        joins: np.ndarray,
        kept_apart: np.ndarray,
        edits_before_joins: int,
        clues: Clues,
    ) -> None:
        """`joins` are pairs of tracks that their positions show to be of one object, and
        `kept_apart` are pairs that the operator said are of two."""
        self.is_provisional = bool(search and search.examination.is_provisional)
        self.drawn = [box for each in objects for box in each.drawn]
        model_classes = search.examination.method.classes if search else ()
        self.object_classes = tuple(dict.fromkeys([*model_classes, *_classes_of(objects)]))
        """The classes that can be counted and labelled. `classes` adds that of any clues."""
        self.classes, self.clues = self.object_classes, clues
        self.tracks, numbers = group_by_object(search, objects, self.classes)
        numbers = join_by_position(self.tracks, numbers, joins, kept_apart, edits_before_joins)
        if clues.shown:
            self._add_clue_tracks()
        self.track_spans = np.column_stack([self.tracks["first_s"], self.tracks["last_s"]])
        self._track_ids = self.tracks["id"].copy()  # contiguous, which is far quicker to search

        records, record_of_track = group_tracks(self.tracks)
        by_time = np.lexsort((records["sighting"], records["first_s"]))
        self.records, self.track_rows = records[by_time], np.argsort(by_time)[record_of_track]

        # A verdict overrides the score, so that one comparison with the threshold decides all.
        self._model_scores = np.where(self.records["id"] < 0, -np.inf, self.records["score"])
        self._scores = self._model_scores.copy()
        self._model_class_ids = self.records["class_id"].copy()
        self._ranks = np.full(len(records), UNDECIDED.rank)
        self._has_note = np.zeros(len(records), bool)
        self.decisions = {}
        self._place_objects(numbers, objects, search)
        self._place_clues()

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
        track = search.track_under(view)
        if not track or edit.anchor.class_name not in self.object_classes:
            return False
        sighting, row = search.sighting_of(track), self.row_of_track(track)
        if self._views_on[sighting] - {view}:  # another object claims the same sighting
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

    def apply_to_clue(self, edit_id: int, edit: Verdict | Note) -> bool:
        """Applies a clue's edit in place, and returns True, if that clue has a row."""
        judged = self.clues.at(edit.anchor.view)
        if not judged or judged.promotion:
            return False
        self._rank_clue(self.row_of_track(judged.track), self.clues.apply(edit_id, edit).decision)
        return True

    def counted(self, box_filter: BoxFilter) -> Mask:
        """Marks those that count. A confirmed one always does, and a dismissed one never."""
        return self.shown(box_filter) & ~self.is_clue

    def shown(self, box_filter: BoxFilter) -> Mask:
        """Marks those that count, and the clues that are neither dismissed nor hidden."""
        return box_filter.passes(self._scores, self.records["class_id"], self.classes)

    def listed(self, box_filter: BoxFilter, only: Standing | None = None) -> np.ndarray:
        """Returns the gallery's rows: those that count, would if not dismissed, have a note, or
        were drawn or added. The list of only the dismissed ones ignores the threshold."""
        is_dismissed_track = self.having("dismissed") & (self.records["id"] > 0)
        scores = np.where(is_dismissed_track, self._model_scores, self._scores)
        scores[self._has_note | (is_dismissed_track & (self.is_clue | bool(only)))] = np.inf
        scores[self.records["id"] >= FIRST_DRAWN_TRACK] = np.inf
        if only:
            scores[~self.having(only)] = -np.inf
        return np.flatnonzero(box_filter.passes(scores, self.records["class_id"], self.classes))

    def having(self, standing: Standing) -> Mask:
        """Marks those that have that verdict."""
        return np.asarray(self._ranks == Decision(standing).rank)

    def is_below(self, row: int, threshold: float) -> bool:
        """Returns whether a sighting is dismissed, or has no verdict and scores under that."""
        return bool(self._scores[row] < threshold)

    def surest_first(self, rows: np.ndarray) -> np.ndarray:
        """Sorts rows: the operator's own, then the model's by score, and then clues by rank."""
        scores = np.where(self.found_by_model(), self.records["score"], np.inf)[rows]
        numbers, is_clue = self.records["sighting"][rows], self.is_clue[rows]
        return rows[np.lexsort((numbers, np.where(is_clue, 0, -scores), is_clue))]

    def in_order_of_judging(self) -> np.ndarray:
        """Returns the rows that have a verdict, apart from clues, by when each was first edited."""
        first_edits = {
            row: min((number for _, number in each.anchors.values()), default=0)
            for row, each in self._objects.items()
            if each.decision.standing != "unreviewed"
        }
        return np.array(sorted(first_edits, key=first_edits.__getitem__), int)

    def count(self, rows: Mask | np.ndarray) -> dict[str, int]:
        """Returns how many of those rows there are of each class, leaving out clues."""
        class_ids = self.records["class_id"][rows][~self.is_clue[rows]]
        counts = np.bincount(class_ids, minlength=len(self.object_classes))
        return dict(zip(self.object_classes, counts.tolist(), strict=True))

    def clue(self, row: int) -> JudgedClue | None:
        """Returns the clue in that row, or None if the row is not a clue's."""
        return self.clues.of_track(int(self.records["id"][row])) if row >= 0 else None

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
        if anchor.clue and (judged := self.clues.at(anchor.view)) and not judged.promotion:
            return self.row_of_track(judged.track)
        return self._view_rows.get(anchor.view, -1)

    def row_of(self, number: int) -> int:
        """Returns the row of the sighting with that number, or else -1."""
        rows = np.flatnonzero(self.records["sighting"] == number)
        return int(rows[0]) if len(rows) else -1

    def edit_behind(self, row: int) -> int | None:
        """Returns the id of the edit that keeps a sighting with no track, or else None."""
        track = int(self.records["id"][row])
        return -track // MOST_ANCHORS if track < 0 else None

    def drawn_box_behind(self, row: int) -> DrawnBox | None:
        """Returns the drawn box that is a sighting's clearest view, or else None."""
        track = int(self.records["id"][row])
        drawn = self._objects[row].drawn if track >= FIRST_DRAWN_TRACK else []
        return next((box for box in drawn if box.track == track), None)

    def added_finds(self, row: int) -> list[DrawnBox]:
        """Returns the finds that the operator added which are part of a sighting."""
        return (
            [box for box in self._objects[row].drawn if box.added] if row in self._objects else []
        )

    def has_box(self, row: int) -> bool:
        """Returns whether a picture shows where it is, which is so unless it was put on the map."""
        drawn = self.drawn_box_behind(row)
        return not (drawn and drawn.is_only_on_map)

    def confirmed_views(self, wanted: Callable[[str], bool]) -> list[TimedBox]:
        """Returns the views of the confirmed sightings whose class is wanted."""
        confirmed = [e for e in self._objects.values() if e.decision.standing == "confirmed"]
        return [view for e in confirmed if wanted(e.decision.class_name) for view in e.views]

    def rivals(self) -> Iterator[tuple[int, int]]:
        """Yields the clearest tracks of each two sightings that this model takes for one, and that
        are two only because the operator judged each in an earlier examination."""
        drawn = {box.anchor.view for box in self.drawn}
        for sighting, views in self._views_on.items():
            for view, other in combinations(sorted(views - drawn) if sighting else (), 2):
                rows = [self._view_rows[view], self._view_rows[other]]
                if rows[0] != rows[1] and view[0] != other[0]:
                    yield tuple(self.records["id"][rows].tolist())

    @property
    def cut_tracks(self) -> np.ndarray:
        """The TRACK record of each piece of a track that the operator cut."""
        first, end = np.searchsorted(self._track_ids, [FIRST_CUT_TRACK, FIRST_DRAWN_TRACK])
        return self.tracks[first:end]

    def found_by_model(self) -> Mask:
        """Marks the sightings whose clearest view is the model's."""
        return (self.records["id"] > 0) & (self.records["id"] < FIRST_DRAWN_TRACK) & ~self.is_clue

    def number(self, row: int) -> int:
        return int(self.records["sighting"][row])

    def class_name(self, row: int) -> str:
        return self.classes[self.records["class_id"][row]]

    def models_class_name(self, row: int) -> str:
        """Returns the class that a sighting had before any verdict."""
        return self.classes[self._model_class_ids[row]]

    def name(self, row: int) -> str:
        """Returns the name by which the operator knows a sighting, such as "#7 car"."""
        return f"#{self.number(row)} {self.class_name(row)}"

    def decision(self, row: int) -> Decision:
        judged = self.clue(row)
        return judged.decision if judged else self.decisions.get(row, UNDECIDED)

    def anchor(self, row: int, class_name: str = "") -> Anchor:
        """Returns the anchor for an edit: the one that it has already, or its clearest view."""
        if judged := self.clue(row):
            return judged.anchor(class_name)
        named = self._objects[row].anchor if row in self._objects else self.clearest_view(row)
        return Anchor(*named.view, class_name or self.class_name(row), self.is_provisional)

    def anchors(self, row: int) -> list[Anchor]:
        """Returns an anchor for each view by which edits and drawn boxes name a sighting."""
        views = self._objects[row].views if row in self._objects else []
        return [Anchor(*view, self.class_name(row)) for view in views]

    def clearest_view(self, row: int) -> Anchor:
        return self.view_of(self.records[row])

    def view_of(self, track: np.ndarray) -> Anchor:
        """Returns the clearest view of a TRACK record."""
        box = tuple(track["best_xyxy"].tolist())
        return Anchor(float(track["best_s"]), box, self.classes[track["class_id"]])

    def _add_clue_tracks(self) -> None:
        self.classes = tuple(dict.fromkeys([*self.object_classes, CLUE_CLASS]))
        last_number = int(self.tracks["sighting"].max(initial=0))
        added = self.clues.tracks(self.classes.index(CLUE_CLASS), last_number)
        tracks = np.concatenate([self.tracks, added])
        self.tracks = tracks[np.argsort(tracks["id"], kind="stable")]

    def _place_clues(self) -> None:
        rows = self.rows_of_tracks(np.array([each.track for each in self.clues.shown], int))
        self.is_clue = np.zeros(len(self.records), bool)
        self.is_clue[rows] = True
        for row, each in zip(rows.tolist(), self.clues.shown, strict=True):
            self._rank_clue(row, each.decision)

    def _rank_clue(self, row: int, decision: Decision) -> None:
        """A clue's score is not the model's, so the threshold has no say in whether it shows."""
        self._ranks[row], self._has_note[row] = decision.rank, bool(decision.note)
        self._scores[row] = _VERDICT_SCORES.get(decision.standing, np.inf)

    def _place_objects(
        self,
        numbers: dict[JudgedObject, int],
        objects: Sequence[JudgedObject],
        search: TrackSearch | None,
    ) -> None:
        """Finds each judged object's row, and gives the row its decision."""
        row_of_number = np.zeros(self.records["sighting"].max(initial=0) + 1, int)
        row_of_number[self.records["sighting"]] = np.arange(len(self.records))
        rows = {each: int(row_of_number[numbers[each]]) for each in objects}
        self._view_rows = {view: row for each, row in rows.items() for view in each.views}
        self._views_on: dict[int | None, set[TimedBox]] = defaultdict(set)
        """The judged views that lie on each of the tracker's own sightings."""
        for view in self._view_rows:
            self._views_on[search.sighting_under(view) if search else None].add(view)
        # Of objects that were joined by position, only one has a decision, and it takes the row.
        decided_last = sorted(objects, key=lambda each: each.decision != UNDECIDED)
        self._objects = dict(sorted({rows[each]: each for each in decided_last}.items()))
        for row, each in self._objects.items():
            self._set_decision(row, each.decision)

    def _set_decision(self, row: int, decision: Decision) -> None:
        self.decisions[row] = decision
        self._ranks[row], self._has_note[row] = decision.rank, bool(decision.note)
        self._scores[row] = _VERDICT_SCORES.get(decision.standing, self._model_scores[row])
        if decision.class_name:
            self.records["class_id"][row] = self.classes.index(decision.class_name)


def _classes_of(objects: Sequence[JudgedObject]) -> Iterable[str]:
    for each in objects:
        yield from (anchor.class_name for anchor, _ in each.anchors.values())
        yield from (box.anchor.class_name for box in each.drawn)
        yield from filter(None, [each.decision.class_name])
