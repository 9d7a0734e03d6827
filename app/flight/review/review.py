"""A flight as the operator has reviewed it. The window and every export read it through this."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from app.counting.lines_and_zones import LineOrZone
from app.flight.geolocation.positions import Positions
from app.flight.labelling.label_propagation import LabelPropagation
from app.flight.review.anchoring import TrackSearch
from app.flight.review.decisions import judged_objects
from app.flight.review.drawn import FIRST_DRAWN_TRACK, DrawnBox, boxes_at, drawn_boxes
from app.flight.review.identities import Identities
from app.flight.review.interpolation import frame_between
from app.flight.review.sightings import Sightings
from app.flight.store.edits import Anchor, Bookmark, Edit, EditLog, Merge, Note, Standing, Verdict
from app.flight.store.examination import Examination, ExaminedFrame
from app.flight.store.flight import Flight
from app.flight.store.labels import LabelLog
from app.flight.store.spans import Span, subtract
from app.geo.position import Position
from app.registration.keyframe_graph import KeyframeGraph
from app.tracking.box_filter import BoxFilter
from app.video.files import SAME_TIME_S
from detector.boxes import Detections
from detector.errors import UserError


@dataclass(frozen=True)
class Overlay:
    """What is drawn on a frame."""

    boxes: Detections
    """With their sightings' classes and scores, best first."""
    rows: np.ndarray
    lines_and_zones: list[LineOrZone]


class Review:
    """For one thread."""

    def __init__(self, folder: Path, *, locating: bool = True) -> None:
        """Without `locating`, positions that are out of date are left for another thread."""
        self.flight = Flight(folder)
        self.positions, self._locating = Positions(self.flight), locating
        self._log, self.trails = EditLog(self.flight.database), LabelPropagation(self.flight)
        self._searches: dict[int, TrackSearch] = {}
        try:
            self.reload()
        except UserError:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.flight.close()

    def reload(self, located: Positions | None = None) -> None:
        """Takes in what an examination has added, and positions from another thread."""
        self.flight.reload()
        facts, examination = self.flight.facts, self.flight.shown_examination()
        self.examination = examination
        self.positions.reload(examination)
        if located:
            self.positions.take_from(located)
        if self._locating:
            self.positions.work_out()
        self._seen_live = examination.seen_live() if examination else None
        self._keep_searches()
        self.__dict__.pop("ground", None)
        own_threshold = examination.method.threshold if examination else 0
        self.box_filter = BoxFilter(facts.threshold or own_threshold, facts.hidden)
        self.drawn = self._read_drawn()
        self._apply_edits()

    def reload_drawn(self) -> None:
        """Takes in boxes that have been drawn, changed or followed since."""
        before, self.drawn = self.drawn, self._read_drawn()
        if [(e.anchor, e.span) for e in before] != [(e.anchor, e.span) for e in self.drawn]:
            self._apply_edits()

    def follow_drawn(self, progress: Callable[[float], None]) -> None:
        """Gives a trail to each drawn box that still lacks one, for which it needs the video."""
        self.trails.make_all(list(LabelLog(self.flight.database).frames().values()), progress)
        self.reload_drawn()

    @cached_property
    def ground(self) -> KeyframeGraph:
        return self.examination.ground() if self.examination else KeyframeGraph()

    @property
    def counted(self) -> np.ndarray:
        return self.sightings.counted(self.box_filter)

    def totals(self) -> dict[str, int]:
        return {name: count for name, count in self.sightings.count(self.counted).items() if count}

    def in_view(self, overlay: Overlay) -> dict[str, int]:
        return self.sightings.count(overlay.rows[self.counted[overlay.rows]])

    def so_far(self, time_s: float) -> dict[str, int]:
        seen = self.sightings.records["first_s"] <= time_s + SAME_TIME_S
        return self.sightings.count(self.counted & seen)

    def position(self, row: int) -> Position | None:
        return Position.of(self.placings[row])

    @property
    def placings(self) -> np.ndarray:
        """A PLACING for each sighting."""
        return self.positions.placings(self.sightings)

    def new_finds(self) -> np.ndarray | None:
        """Which sightings were not shown live; None unless a recording has had its second pass."""
        if self._seen_live is None:
            return None
        new = np.append(self.sightings.found_by_model(), False)
        new[self.sightings.rows_of_tracks(np.array(self._seen_live, int))] = False
        return new[:-1]

    def unexamined(self) -> list[Span]:
        return subtract(self.flight.recorded, self.examination.spans() if self.examination else [])

    def gaps(self) -> list[Span]:
        """Where no video was recorded. The pauses between stills are not gaps."""
        segments = self.flight.segments
        if all(each.still for each in segments):
            return []
        return subtract([(segments[0].start_s, segments[-1].end_s)], self.flight.recorded)

    def frame_near(self, time_s: float, within_s: float = SAME_TIME_S) -> ExaminedFrame | None:
        frame = self.examination.frame_near(time_s, within_s) if self.examination else None
        if frame and not self.ground.knows(
            frame.frame_pose.place
        ):  # examined since the last reload
            del self.ground
        if not frame and self.examination and self.examination.method.live:
            return frame_between(self.examination, self.ground, time_s)
        return frame

    def with_drawn(self, frame: ExaminedFrame) -> ExaminedFrame:
        """Adds a box for each drawn object that is in view, and has none from the model."""
        sightings = self.sightings
        drawn = boxes_at(sightings.drawn, frame.time_s, sightings.classes)
        if not len(drawn):
            return frame
        rows, firsts = np.unique(sightings.rows_of_tracks(drawn["track"]), return_index=True)
        missed = firsts[~np.isin(rows, sightings.rows_of_tracks(frame.boxes["track"]))]
        return replace(frame, boxes=np.concatenate([frame.boxes, drawn[missed]]))

    def pages(self) -> Iterator[list[ExaminedFrame]]:
        """Every examined frame, with the drawn objects in it, a page at a time."""
        for page in self.examination.pages() if self.examination else ():
            yield list(map(self.with_drawn, page)) if self.sightings.drawn else page

    def overlay(self, frame: ExaminedFrame, also: int = -1) -> Overlay:
        """`also` is a sighting to show even if it does not count."""
        frame = self.with_drawn(frame)
        rows = self.sightings.rows_of_tracks(frame.boxes["track"])
        shown = np.append(self.counted, False)[rows] | ((rows == also) & (rows >= 0))
        surest = np.flatnonzero(shown)[np.argsort(-frame.boxes["score"][shown], kind="stable")]
        rows, firsts = np.unique(rows[surest], return_index=True)  # one box for each sighting
        xyxy = frame.boxes["xyxy"][surest[firsts]]
        records = self.sightings.records[rows]
        scores = np.where(records["id"] >= FIRST_DRAWN_TRACK, 1, records["score"])
        order = np.argsort(-scores, kind="stable")
        boxes = Detections(xyxy, records["class_id"], scores.astype(np.float32))
        moved = (
            self._marker_on(line_or_zone, frame) for line_or_zone in self.lines_and_zones.values()
        )
        return Overlay(
            boxes[order], rows[order], [line_or_zone for line_or_zone in moved if line_or_zone]
        )

    def earlier_tracks(self, wanted: Callable[[str], bool]) -> list[tuple[Examination, list[int]]]:
        """For the confirmed sightings whose class is wanted: their tracks in the other examinations
        in which they were judged, where they may have been followed for longer."""
        views = self.sightings.confirmed_views(wanted)
        found = []
        for search in self._searches.values():
            judged = [search.sighting_under(view) for view in views if search.found_exactly(view)]
            if search is not self._search and (numbers := list(filter(None, judged))):
                tracks = search.tracks[np.isin(search.tracks["sighting"], numbers)]
                found.append((search.examination, tracks["id"].tolist()))
        return found

    def crop(self, row: int) -> bytes:
        if (edit_id := self.sightings.edit_behind(row)) is not None:
            return self._log.crop(edit_id)
        if drawn := self.sightings.drawn_box_behind(row):
            return self.trails.crop(*drawn.anchor.view)
        assert self.examination
        return self.examination.crop(int(self.sightings.records["id"][row]))

    def keep_filter(self) -> None:
        self.flight.change(threshold=self.box_filter.threshold, hidden=self.box_filter.hidden)

    def decide(self, row: int, standing: Standing, class_name: str = "") -> None:
        self.edit(Verdict(self.sightings.anchor(row, class_name), standing), self.crop(row))

    def merge(self, row: int, other: int) -> None:
        self.edit(Merge(self.sightings.anchor(row), self.sightings.anchor(other)), self.crop(row))

    def write_note(self, anchor: Anchor, text: str) -> None:
        row = self.row_at(anchor)
        self.edit(Note(anchor, text), self.crop(row) if row >= 0 else b"")

    def edit(self, edit: Edit, crop: bytes = b"") -> None:
        if isinstance(edit, LineOrZone) and any(
            m.name == edit.name for m in self.lines_and_zones.values()
        ):
            raise UserError(f"There is already a line or zone called {edit.name}.")
        self._log.add(edit, crop)
        self._apply_edits()

    def undo(self, *, redo: bool = False) -> Edit | None:
        edit = self._log.redo() if redo else self._log.undo()
        self._apply_edits()
        return edit

    def row_at(self, anchor: Anchor) -> int:
        if (row := self.sightings.row_at(anchor)) >= 0 or not self._search:
            return row
        return self.sightings.row_of_track(self._search.track_under(anchor.view) or 0)

    def _read_drawn(self) -> list[DrawnBox]:
        frames = list(LabelLog(self.flight.database).frames().values())
        return drawn_boxes(frames, self.trails.standing(frames))

    def _apply_edits(self) -> None:
        edits = self._log.read()
        self.identities = Identities(edits, self.drawn, list(self._searches.values()))
        drawn = [box for box in self.drawn if not self._is_only_a_label(box)]
        self.sightings = Sightings(
            self._search,
            judged_objects(edits, drawn, self.identities.first_view),
            self.positions.joins,
            self.flight.facts.edits_before_positions,
        )
        self.lines_and_zones = {
            i: edit for i, edit in edits.items() if isinstance(edit, LineOrZone)
        }
        self.bookmarks = {i: edit for i, edit in edits.items() if isinstance(edit, Bookmark)}

    def _marker_on(self, line_or_zone: LineOrZone, frame: ExaminedFrame) -> LineOrZone | None:
        drawn_on = self.frame_near(line_or_zone.time_s)
        if not drawn_on:
            return None
        return line_or_zone.carried(
            self.ground, drawn_on.frame_pose, frame.frame_pose, frame.time_s
        )

    def _keep_searches(self) -> None:
        """What was looked up in an examination holds for as long as that cannot grow."""
        kept, self._searches = self._searches, {}
        for each in self.flight.examinations():
            search = kept.get(each.id)
            if not (search and search.examination == each and each.is_final):
                search = TrackSearch(each, stills=self.flight.has_stills)
            if each.finished or each.id == self.flight.facts.examination:
                self._searches[each.id] = search
        self._search = self._searches[self.examination.id] if self.examination else None

    def _is_only_a_label(self, box: DrawnBox) -> bool:
        """Correcting a box of an object that the model counts anyway says nothing of the count."""
        search = self._search
        if not (search and self.identities.is_correction(box)):
            return False
        if not (track := search.track_under(box.anchor.view)):
            return False
        its_tracks = search.tracks[search.tracks["sighting"] == search.sighting_of(track)]
        return bool(its_tracks["score"].max() >= search.examination.method.threshold)
