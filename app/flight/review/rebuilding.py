"""Builds a flight's sightings from its tracks and the operator's edits."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from app.counting.lines_and_zones import LineOrZone
from app.flight.geolocation.positions import Positions
from app.flight.labelling.label_propagation import LabelPropagation, frames_of_finds
from app.flight.review.anchoring import TrackSearch
from app.flight.review.clues import (
    Clues,
)
from app.flight.review.decisions import judged_objects, with_provisional_merges
from app.flight.review.drawn import DrawnBox, added_boxes, drawn_boxes
from app.flight.review.examined_flight import ExaminedFlight
from app.flight.review.identities import Identities
from app.flight.review.map_finds import joins_with_model
from app.flight.review.sightings import Sightings
from app.flight.review.split_examination import SplitExamination, SplitSearch
from app.flight.store.clues import read_clues
from app.flight.store.edits import (
    AddedSighting,
    Bookmark,
    Edit,
    EditLog,
    Merge,
    Note,
    Split,
    StudyEdit,
    Verdict,
)
from app.flight.store.labels import LabelLog
from app.tracking.box_filter import BoxFilter
from detector.errors import UserError


class RebuiltFlight(ExaminedFlight):
    """An examined flight with the saved edits laid over it."""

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
        own_threshold = examination.method.threshold if examination else 0
        self.box_filter = BoxFilter(facts.threshold or own_threshold, facts.hidden)
        self._labelled, self._found_clues = self._read_labelled(), read_clues(self.flight)
        self.rebuild()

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
        for cached in ("doubles", "appearances"):
            self.__dict__.pop(cached, None)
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
        self._sighting_edits = {i: edit for i, edit in edits if shapes_sightings(edit)}
        self.lines_and_zones = {i: edit for i, edit in edits if isinstance(edit, LineOrZone)}
        self.bookmarks = {i: edit for i, edit in edits if isinstance(edit, Bookmark)}
        self.study_edits = {i: edit for i, edit in edits if isinstance(edit, StudyEdit)}

    def _rebuild_or_defer(self) -> None:
        self.needs_rebuild = True
        if not self.defers_rebuilding:
            self.rebuild()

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


def shapes_sightings(edit: Edit) -> bool:
    """Returns whether an edit can change the sightings, as a line or a bookmark cannot."""
    return isinstance(edit, Verdict | Note | Merge | Split | AddedSighting)
