"""Applies the operator's edits to an examination. The window and every export read this."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from app.counting.lines_and_zones import LineOrZone
from app.flight.geolocation.positions import Positions
from app.flight.labelling.label_propagation import LabelPropagation, frames_of_finds
from app.flight.review.anchoring import TrackSearch
from app.flight.review.clues import (
    FIRST_CLUE_TRACK,
    FIRST_KEPT_CLUE_TRACK,
    Clues,
    is_clue_edit,
)
from app.flight.review.decisions import judged_objects, with_provisional_merges
from app.flight.review.doubles import Answer, Doubles, Doubts
from app.flight.review.drawn import FIRST_DRAWN_TRACK, DrawnBox, added_boxes, drawn_boxes
from app.flight.review.examined_flight import ExaminedFlight
from app.flight.review.identities import Identities
from app.flight.review.map_finds import joins_with_model
from app.flight.review.overlay import Overlay, shown_boxes, with_drawn_boxes
from app.flight.review.pointing import view_of_ground
from app.flight.review.sightings import Sightings
from app.flight.review.split_examination import FIRST_CUT_TRACK, SplitExamination, SplitSearch
from app.flight.store.clues import read_clue_crop, read_clues
from app.flight.store.edits import (
    AddedSighting,
    Anchor,
    Bookmark,
    CrossingEdit,
    Edit,
    EditLog,
    Merge,
    Note,
    Removal,
    Split,
    Standing,
    StudyEdit,
    TimedBox,
    Verdict,
    anchors_of,
    compared_in,
)
from app.flight.store.examination import BOX, Examination, ExaminedFrame
from app.flight.store.labels import LabelLog
from app.geo.position import Position
from app.registration.homography import holds_centre
from app.tracking.box_filter import BoxFilter
from app.tracking.tracks import LINK
from app.video.files import SAME_TIME_S
from detector.errors import UserError

MOST_VERDICTS_AT_ONCE = 1000
_MOST_APPLIED_IN_PLACE = 100  # more would stall the window, which can rebuild in another thread


class SightingRef(NamedTuple):
    """Names a sighting in a way that outlasts any edit, and any change of examination."""

    examination_id: int | None
    track: int
    anchor: Anchor


class Review(ExaminedFlight):
    """A flight's sightings as the operator has judged them. One thread may use it at a time.

    A sighting is addressed by its row in `sightings`, which can change with any edit.
    """

    def __init__(self, folder: Path, *, locating: bool = True) -> None:
        """Opens the flight. Without `locating`, outdated positions are left to another thread."""
        super().__init__(folder)
        self.positions, self._locating = Positions(self.flight), locating
        self._log, self.propagation = EditLog(self.flight.database), LabelPropagation(self.flight)
        self._stored_searches: dict[int, TrackSearch] = {}
        self._searches: dict[int, SplitSearch] = {}
        self._search: SplitSearch | None = None
        self._checksum = 0
        self.defers_rebuilding = False
        """If set, an edit that needs the sightings built again only sets `needs_rebuild`."""
        self.lines_and_zones: dict[int, LineOrZone] = {}
        try:
            self.reload()
        except UserError:
            self.close()
            raise

    def reload(self, located: Positions | None = None) -> None:
        """Reads what other threads have saved, and takes the positions that one has computed."""
        if self._search:
            self.examination = self._search.examination.stored.examination
        super().reload()
        facts, examination = self.flight.facts, self.examination
        self.positions.reload(examination)
        if located:
            self.positions.take_from(located)
        if self._locating:
            self.positions.compute()
        self.is_first_pass = bool(examination and examination.is_first_pass)
        self._refresh_searches()
        self._ground_views: dict[AddedSighting, TimedBox | None] = {}
        own_threshold = examination.method.threshold if examination else 0
        self.box_filter = BoxFilter(facts.threshold or own_threshold, facts.hidden)
        self._labelled, self._found_clues = self._read_labelled(), read_clues(self.flight)
        self.rebuild()

    def preload(self) -> None:
        """Computes now what would otherwise be computed, slowly, when it is first shown."""
        _ = self.estimates, self.keyframe_graph, self.positions.camera_poses
        _ = self.flight.geodata.fixes, self.flight.geodata.ground, self.doubles
        for piece in self.sightings.cut_tracks:
            self.crop_of_track(piece)
        for box in self.sightings.drawn:
            if box.added:
                self.crop(self.sightings.row_of_track(box.track))
        for each in self.lines_and_zones.values():
            if drawn_on := self.frame_near(each.time_s):
                self.keyframe_graph.around(drawn_on.frame_pose.keyframe_id)
        for edit in self.study_edits.values():
            if isinstance(edit, CrossingEdit):
                self.row_that_crossed(edit)

    def rebuild(self) -> None:
        """Reads the edits, and builds the sightings from them and the tracks."""
        self._read_edits()
        self.drawn = [*self._labelled, *self._added()]
        clues = Clues(self._found_clues, self._sighting_edits)
        edits = clues.other_edits
        splits = {edit_id: edit for edit_id, edit in edits.items() if isinstance(edit, Split)}
        self._apply_splits(splits)
        self._seen_live = self.examination.seen_live() if self.examination else None
        views = [anchor.view for each in splits.values() for anchor in (each.anchor, each.other)]
        kept_apart = [self._search.track_under(view) or 0 for view in views] if self._search else []
        self.identities = Identities(edits, self.drawn, list(self._searches.values()))
        drawn = [box for box in self.drawn if not self._is_only_a_label(box)]
        sighting_under = self._search.sighting_under if self._search else lambda view: None
        replayed = with_provisional_merges(edits, sighting_under)
        on_map = joins_with_model(drawn, self._search, self.positions.geolocation)
        self.sightings = Sightings(
            self._search,
            judged_objects(replayed, drawn, self.identities.first_view),
            np.concatenate([self.positions.joins, on_map]),
            np.array(kept_apart, int).reshape(-1, 2),
            self.flight.facts.edits_before_positions,
            clues,
        )
        self.__dict__.pop("doubles", None)
        self.needs_rebuild = False

    def reload_drawn(self) -> None:
        """Reads the boxes that have been drawn, changed or propagated since the last reload."""
        self._labelled = self._read_labelled()
        before, self.drawn = self.drawn, [*self._labelled, *self._added()]
        if [(e.anchor, e.span) for e in before] != [(e.anchor, e.span) for e in self.drawn]:
            self._rebuild_or_defer()

    def propagate_drawn(self, progress: Callable[[float], None]) -> None:
        """Propagates each drawn box to the frames around it, unless done. It needs the video."""
        self.propagation.make_all(self.propagation.pending(), progress)
        self.reload_drawn()

    @property
    def edits_checksum(self) -> int:
        """A number that changes with every edit that is saved."""
        return self._log.checksum()

    @property
    def counted(self) -> np.ndarray:
        """For each sighting, whether it counts under the verdicts and the filter."""
        return self.sightings.counted(self.box_filter)

    @property
    def shown(self) -> np.ndarray:
        """For each sighting, whether pictures, maps and lists show it: it counts, or is a clue."""
        return self.sightings.shown(self.box_filter)

    @property
    def is_provisional(self) -> bool:
        """Whether the counts are of a first pass, or of an examination that has not finished."""
        return self.sightings.is_provisional

    @property
    def counts_stamp(self) -> tuple[object, ...]:
        """A value that changes with the sightings, their classes, or which of them count."""
        return self.sightings, self.sightings.records["class_id"].tobytes(), self.counted.tobytes()

    def totals(self) -> dict[str, int]:
        """Returns the count of each class that has any."""
        return {name: count for name, count in self.sightings.count(self.counted).items() if count}

    @cached_property
    def doubles(self) -> Doubles:
        """The doubtful links that no edit has settled. A first pass has none, since its doubles
        are mostly not linked at all, and a range would promise too much."""
        joins = np.ones(len(self.positions.joins), LINK)
        joins["first"], joins["second"] = self.positions.joins.T
        links = np.concatenate([self._search.links, joins]) if self._search else joins
        links = links[:0] if self.is_first_pass else links
        compared = filter(None, map(compared_in, self._sighting_edits.values()))
        answers = [Answer(views, list(map(self.row_at, views))) for views in compared]
        return Doubles(self.sightings, links, answers, stills=self.flight.has_stills)

    def doubts(self) -> Doubts:
        """Returns the doubtful links among the sightings that count, and the totals' ranges."""
        return self.doubles.among(self.counted, self.box_filter)

    def in_view(self, overlay: Overlay) -> dict[str, int]:
        """Returns the count of each class in one frame."""
        return self.sightings.count(overlay.rows[self.counted[overlay.rows]])

    def so_far(self, time_s: float, overlay: Overlay | None = None) -> dict[str, int]:
        """Returns the count of each class that has been seen by that time. That includes those in
        its overlay, where a box can be extrapolated to just before its first detection."""
        seen = self.sightings.records["first_s"] <= time_s + SAME_TIME_S
        if overlay:
            seen[overlay.rows] = True
        return self.sightings.count(self.counted & seen)

    def position(self, row: int) -> Position | None:
        return Position.of(self.estimates[row])

    @property
    def estimates(self) -> np.ndarray:
        """The ground position of each sighting, as an ESTIMATE record."""
        return self.positions.estimates(self.sightings)

    def new_finds(self) -> np.ndarray | None:
        """Marks the sightings that were not shown live. Returns None unless the flight was
        recorded live and examined again afterwards."""
        if self._seen_live is None:
            return None
        new = np.append(self.sightings.found_by_model(), False)
        new[self.sightings.rows_of_tracks(np.array(self._seen_live, int))] = False
        return new[:-1]

    def pages(self, from_s: float = 0) -> Iterator[list[ExaminedFrame]]:
        """Yields the examined frames from that time on, a page at a time, with the drawn boxes."""
        for page in self.examination.pages(from_s) if self.examination else ():
            first_s, last_s = page[0].time_s - SAME_TIME_S, page[-1].time_s + SAME_TIME_S
            near = [e for e in self.sightings.drawn if e.span[0] <= last_s and e.span[1] >= first_s]
            yield (
                [with_drawn_boxes(frame, self.sightings, near) for frame in page] if near else page
            )

    def overlay(self, frame: ExaminedFrame, also: int = -1) -> Overlay:
        """Returns what to draw on a frame. Row `also` is shown even if it does not count."""
        shown = self.shown
        if also >= 0:
            shown[also] = True
        clues = [
            (xyxy, 0, 0, 0, track) for track, xyxy in self.sightings.clues.boxes_in(frame, self)
        ]
        with_clues = replace(frame, boxes=np.concatenate([frame.boxes, np.array(clues, BOX)]))
        boxes, rows = shown_boxes(with_clues, self.sightings, shown)
        carried = [self.carried_to(frame, each) for each in self.lines_and_zones.values()]
        return Overlay(boxes, rows, [each for each in carried if each])

    def earlier_tracks(self, wanted: Callable[[str], bool]) -> list[tuple[Examination, list[int]]]:
        """Returns the tracks that confirmed sightings of the wanted classes had in the other
        examinations in which they were judged. Those may have followed them for longer."""
        views = self.sightings.confirmed_views(wanted)
        found: list[tuple[Examination, list[int]]] = []
        for search in self._searches.values():
            judged = [search.sighting_under(view) for view in views if search.found_exactly(view)]
            if search is not self._search and (numbers := list(filter(None, judged))):
                tracks = search.tracks[np.isin(search.tracks["sighting"], numbers)]
                found.append((search.examination, tracks["id"].tolist()))
        return found

    def crop(self, row: int) -> bytes:
        """Returns a JPEG of the sighting's clearest view."""
        if judged := self.sightings.clue(row):
            if judged.track >= FIRST_KEPT_CLUE_TRACK:
                return self._log.crop(judged.track - FIRST_KEPT_CLUE_TRACK)
            return read_clue_crop(self.flight, judged.track - FIRST_CLUE_TRACK)
        if (edit_id := self.sightings.edit_behind(row)) is not None:
            return self._log.crop(edit_id)
        if drawn := self.sightings.drawn_box_behind(row):
            view = self.pictured_view(row)
            return self._log.crop(drawn.edit_id) or (self.propagation.crop(*view) if view else b"")
        return self.crop_of_track(self.sightings.records[row])

    def pictured_view(self, row: int) -> TimedBox | None:
        """Returns the view that a sighting's crop shows. For a find on the map, that is the ground
        within its radius, or None if no picture shows that."""
        drawn = self.sightings.drawn_box_behind(row)
        if not (drawn and (find := drawn.added) and find.position and not find.xyxy):
            return drawn.anchor.view if drawn else self.sightings.clearest_view(row).view
        if find not in self._ground_views:
            self._ground_views[find] = view_of_ground(
                self.flight, self.positions.camera_poses, find.position, find.error_m
            )
        return self._ground_views[find]

    def crop_of_track(self, track: np.ndarray) -> bytes:
        """Returns a JPEG of a TRACK record's clearest view. For a track that the operator made, it
        returns its sighting's."""
        track_id = int(track["id"])
        is_clue = self.sightings.clues.of_track(track_id)
        if is_clue or not (self.examination and 0 < track_id < FIRST_DRAWN_TRACK):
            return self.crop(self.sightings.row_of_track(track_id))
        if (crop := self.examination.crop(track_id)) or track_id < FIRST_CUT_TRACK:
            return crop
        return self.propagation.crop(*self.sightings.view_of(track).view)

    def kind(self, row: int) -> str:
        """Returns the verifier's finer name for a sighting, such as "van", or an empty text.
        For a clue, it says why that stands out."""
        if judged := self.sightings.clue(row):
            return judged.clue.kind
        track, class_name = int(self.sightings.records["id"][row]), self.sightings.class_name(row)
        return self.examination.kind(track, class_name) if self.examination else ""

    def row_at(self, anchor: Anchor) -> int:
        """Returns the row of the sighting at that time and box, or -1 if there is none."""
        if (row := self.sightings.row_at(anchor)) >= 0 or anchor.clue or not self._search:
            return row
        return self.sightings.row_of_track(self._search.track_under(anchor.view) or 0)

    def ref(self, row: int) -> SightingRef | None:
        """Returns a lasting name for the sighting in that row, or None for -1."""
        if row < 0:
            return None
        track = int(self.sightings.records["id"][row])
        return SightingRef(self.flight.facts.examination, track, self.sightings.anchor(row))

    def row_of(self, ref: SightingRef | None) -> int:
        """Returns the row that a sighting now has, or -1 if it is gone."""
        if not ref:
            return -1
        is_same_examination = ref.examination_id == self.flight.facts.examination
        row = self.sightings.row_of_track(ref.track) if is_same_examination else -1
        return row if row >= 0 else self.row_at(ref.anchor)

    def row_that_crossed(self, edit: CrossingEdit) -> int:
        """Returns the row of the sighting whose crossing an edit is about, or else -1."""
        return self.row_of(SightingRef(*edit.track, edit.anchor)) if edit.anchor else -1

    def save_filter(self) -> None:
        """Saves the threshold and the hidden classes with the flight."""
        self.flight.change(threshold=self.box_filter.threshold, hidden=self.box_filter.hidden)

    def decide(self, row: int, standing: Standing, class_name: str = "") -> None:
        self.decide_all([row], standing, class_name)

    def decide_all(self, rows: Sequence[int], standing: Standing, class_name: str = "") -> None:
        """Gives sightings the same verdict, as one step of undo."""
        if len(rows) > MOST_VERDICTS_AT_ONCE:
            raise UserError(f"Choose at most {MOST_VERDICTS_AT_ONCE:,} sightings at a time.")
        step: list[tuple[Edit, bytes]] = []
        for row in rows:
            anchor, crop = self.sightings.anchor(row, class_name), self.crop(row)
            step.append((Verdict(anchor, standing, with_previous=bool(step)), crop))
            if anchor.clue and (known := self._sighting_around(anchor)):
                promoted = msgspec.structs.replace(anchor, clue="")
                step.append((Merge(known, promoted, with_previous=True), crop))
        if step:
            self.save_step(step)

    def merge(self, row: int, other: int) -> None:
        self.edit(Merge(self.sightings.anchor(row), self.sightings.anchor(other)), self.crop(row))

    def write_note(self, anchor: Anchor, text: str) -> None:
        row = self.row_at(anchor)
        self.edit(Note(anchor, text), self.crop(row) if row >= 0 else b"")

    def edit(self, edit: Edit, crop: bytes = b"") -> None:
        """Saves an edit and applies it. The crop shows its sighting if a later model misses it."""
        taken_names = {each.name for each in self.lines_and_zones.values()}
        if isinstance(edit, LineOrZone) and edit.name in taken_names:
            raise UserError(f"There is already a line or zone called {edit.name}.")
        if isinstance(edit, Merge) and any(each.clue for each in anchors_of(edit)):
            raise UserError("A clue cannot be merged. Dismiss it, or give it a class first.")
        self.save_step([(edit, crop)])

    def undo(self, *, redo: bool = False) -> Edit | None:
        """Undoes the last step, or redoes the last undone one, and returns its first edit."""
        edit = self._log.redo() if redo else self._log.undo()
        if edit:
            self._rebuild_or_defer()
        return edit

    def save_step(self, step: Sequence[tuple[Edit, bytes]]) -> None:
        """Saves edits, each with its crop, and applies them. For one undo to take back all, those
        after the first must be marked `with_previous`."""
        ids, edits = self._log.add_all(step), [edit for edit, _ in step]
        checksum = self._log.checksum()
        # Other threads can edit too.
        is_only_change = checksum == self._checksum + sum(ids) and not self.needs_rebuild
        is_quick = is_only_change and len(edits) <= _MOST_APPLIED_IN_PLACE
        removes_find = any(isinstance(e, Removal) and e.edit in self._sighting_edits for e in edits)
        shaping = {i: edit for i, edit in zip(ids, edits, strict=True) if _shapes_sightings(edit)}
        if is_only_change and not (removes_find or shaping):
            self._read_edits()
        elif is_quick and shaping and all(map(self._apply_alone, shaping, shaping.values())):
            self._checksum = checksum
            if len(shaping) < len(edits):
                self._read_edits()
        else:
            self._rebuild_or_defer()

    def _sighting_around(self, anchor: Anchor) -> Anchor | None:
        """Returns the anchor of a counted sighting of the same class whose box holds this one. A
        jacket's box is too unlike its wearer's to be matched, and would count them twice."""
        if not (frame := self.frame_near(anchor.time_s)):
            return None
        boxes, rows = shown_boxes(frame, self.sightings, self.counted)
        for row in rows[holds_centre(boxes.xyxy, np.array(anchor.xyxy))].tolist():
            if self.sightings.class_name(row) == anchor.class_name:
                return self.sightings.anchor(row)
        return None

    def _added(self) -> list[DrawnBox]:
        finds = {i: e for i, e in self._sighting_edits.items() if isinstance(e, AddedSighting)}
        frames = frames_of_finds(finds.values())
        return added_boxes(finds, self.propagation.propagated_labels(frames))

    def _read_labelled(self) -> list[DrawnBox]:
        frames = list(LabelLog(self.flight.database).frames().values())
        return drawn_boxes(frames, self.propagation.propagated_labels(frames))

    def _read_edits(self) -> None:
        self._checksum = self._log.checksum()
        edits = self._log.read().items()
        self._sighting_edits = {i: edit for i, edit in edits if _shapes_sightings(edit)}
        self.lines_and_zones = {i: edit for i, edit in edits if isinstance(edit, LineOrZone)}
        self.bookmarks = {i: edit for i, edit in edits if isinstance(edit, Bookmark)}
        self.study_edits = {i: edit for i, edit in edits if isinstance(edit, StudyEdit)}

    def _rebuild_or_defer(self) -> None:
        self.needs_rebuild = True
        if not self.defers_rebuilding:
            self.rebuild()

    def _apply_alone(self, edit_id: int, edit: Edit) -> bool:
        """Applies a verdict or a note in place if it can change only its own sighting, which is
        far quicker than building them all again. Returns whether it could."""
        if isinstance(edit, Verdict | Note) and edit.anchor.clue:
            return is_clue_edit(edit) and self.sightings.apply_to_clue(edit_id, edit)
        if not (isinstance(edit, Verdict | Note) and (search := self._search)):
            return False
        if self.sightings.is_already_confirmed(edit):
            return True
        stands_alone = self.identities.stands_alone(edit.anchor.view, search)
        return stands_alone and self.sightings.apply_alone(edit_id, edit, search)

    def _refresh_searches(self) -> None:
        """Keeps each examination's search, with its cached answers, unless that can still grow."""
        kept, self._stored_searches = self._stored_searches, {}
        for each in self.flight.examinations():
            search = kept.get(each.id)
            if not (search and search.examination == each and each.is_final):
                search = TrackSearch(each, stills=self.flight.has_stills)
            if each.finished or each.id == self.flight.facts.examination:
                self._stored_searches[each.id] = search

    def _apply_splits(self, splits: dict[int, Split]) -> None:
        """Splits each examination's tracks. A search is kept, with its cached answers, if they are
        as they were."""
        kept, self._searches = self._searches, {}
        for examination_id, stored in self._stored_searches.items():
            search, examination = kept.get(examination_id), SplitExamination(stored, splits)
            if not (search and search.holds_for(examination)):
                search = SplitSearch(examination, stills=self.flight.has_stills)
            self._searches[examination_id] = search
        self._search = self._searches[self.examination.id] if self.examination else None
        self.examination = self._search.examination if self._search else None

    def _is_only_a_label(self, box: DrawnBox) -> bool:
        """Returns whether the box only corrects an object that the model counts anyway."""
        search = self._search
        if not (search and self.identities.is_correction(box)):
            return False
        if not (track := search.track_under(box.anchor.view)):
            return False
        scores = search.tracks["score"][search.tracks["sighting"] == search.sighting_of(track)]
        return bool(scores.max() >= search.examination.method.threshold)


def _shapes_sightings(edit: Edit) -> bool:
    return isinstance(edit, Verdict | Note | Merge | Split | AddedSighting)
