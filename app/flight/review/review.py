"""Applies the operator's edits to an examination. The window and every export read this."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from app.flight.review.appearances import Appearances
from app.flight.review.crops import PicturedFlight
from app.flight.review.doubles import Answer, Doubles, Doubts
from app.flight.review.overlay import Overlay, shown_boxes, with_drawn_boxes
from app.flight.review.ranking import Ranking
from app.flight.store.edits import (
    Anchor,
    CrossingEdit,
    Edit,
    Merge,
    Note,
    Standing,
    Verdict,
    compared_in,
)
from app.flight.store.embeddings import StoredAppearances
from app.flight.store.examination import BOX, Examination, ExaminedFrame
from app.geo.position import Position
from app.registration.homography import holds_centre
from app.tracking.tracks import LINK
from app.video.files import SAME_TIME_S
from detector.errors import UserError

MOST_VERDICTS_AT_ONCE = 1000


class SightingRef(NamedTuple):
    """Names a sighting in a way that outlasts any edit, and any change of examination."""

    examination_id: int | None
    track: int
    anchor: Anchor


class Review(PicturedFlight):
    """A flight's sightings as the operator has judged them. One thread may use it at a time.

    A sighting is addressed by its row in `sightings`, which can change with any edit.
    """

    _ranking: tuple[object, Ranking] | None = None

    def preload(self) -> None:
        """Computes now what would otherwise be computed, slowly, when it is first shown."""
        _ = self.estimates, self.keyframe_graph, self.positions.camera_poses
        _ = self.flight.geodata.fixes, self.flight.geodata.ground, self.doubles, self.appearances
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

    @cached_property
    def appearances(self) -> Appearances:
        stored = self._search.examination.stored.appearances if self._search else None
        return Appearances.of(self.sightings, stored or StoredAppearances())

    @property
    def ranking(self) -> Ranking:
        """What the verdicts so far say of the other sightings."""
        stamp = self.counts_stamp, self.sightings.having("unreviewed").tobytes()
        if not (self._ranking and self._ranking[0] == stamp):
            self._ranking = stamp, Ranking(self.sightings, self.appearances)
        return self._ranking[1]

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
