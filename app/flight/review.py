"""A flight as the operator has reviewed it. The window and every export read it through this."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from app.flight.between_frames import frame_between
from app.flight.edits import Anchor, Bookmark, Edit, EditLog, Merge, Note, Standing, Verdict
from app.flight.examination import ExaminedFrame
from app.flight.positions import Positions
from app.flight.sightings import Sightings
from app.flight.spans import Span, subtract
from app.flight.store import Flight
from app.geo.position import Position
from app.tracking.box_filter import BoxFilter
from app.tracking.ground import GroundMap
from app.tracking.markers import Marker
from app.tracking.planes import centres, move_boxes, sides
from app.tracking.sightings import TRACK
from app.video.files import SAME_TIME_S
from detector.boxes import Detections, ious
from detector.errors import UserError

_SAME_OBJECT_IOU, _CONCENTRIC_IOU = 0.4, 0.2
_NEIGHBOURS_S = 0.25


@dataclass(frozen=True)
class Overlay:
    """What is drawn on a frame."""

    boxes: Detections
    """With their sightings' classes and scores, best first."""
    rows: np.ndarray
    markers: list[Marker]


class Review:
    """For one thread."""

    def __init__(self, folder: Path, *, locating: bool = True) -> None:
        """Without `locating`, positions that are out of date are left for another thread."""
        self.flight = Flight(folder)
        self.positions, self._locating = Positions(self.flight), locating
        self._log = EditLog(self.flight.database)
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
        self._tracks = examination.tracks() if examination else np.zeros(0, TRACK)
        self._track_ids = self._tracks["id"].copy()
        self._seen_live = examination.seen_live() if examination else None
        self._anchored: dict[Anchor, int | None] = {}
        self.__dict__.pop("ground", None)
        own_threshold = examination.method.threshold if examination else 0
        self.box_filter = BoxFilter(facts.threshold or own_threshold, facts.hidden)
        self._apply_edits()

    @cached_property
    def ground(self) -> GroundMap:
        return self.examination.ground() if self.examination else GroundMap()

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
        new = np.append(self.sightings.records["id"] > 0, False)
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
        if frame and not self.ground.knows(frame.fix.place):  # examined since the last reload
            del self.ground
        if not frame and self.examination and self.examination.method.live:
            return frame_between(self.examination, self.ground, time_s)
        return frame

    def overlay(self, frame: ExaminedFrame, also: int = -1) -> Overlay:
        """`also` is a sighting to show even if it does not count."""
        rows = self.sightings.rows_of_tracks(frame.boxes["track"])
        shown = np.append(self.counted, False)[rows] | ((rows == also) & (rows >= 0))
        surest = np.flatnonzero(shown)[np.argsort(-frame.boxes["score"][shown], kind="stable")]
        rows, firsts = np.unique(rows[surest], return_index=True)  # one box for each sighting
        xyxy = frame.boxes["xyxy"][surest[firsts]]
        records = self.sightings.records[rows]
        order = np.argsort(-records["score"], kind="stable")
        boxes = Detections(xyxy, records["class_id"], records["score"].astype(np.float32))
        moved = (self._marker_on(marker, frame) for marker in self.markers.values())
        return Overlay(boxes[order], rows[order], [marker for marker in moved if marker])

    def crop(self, row: int) -> bytes:
        if (edit_id := self.sightings.edit_behind(row)) is not None:
            return self._log.crop(edit_id)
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
        if isinstance(edit, Marker) and any(m.name == edit.name for m in self.markers.values()):
            raise UserError(f"There is already a line or zone called {edit.name}.")
        self._log.add(edit, crop)
        self._apply_edits()

    def undo(self, *, redo: bool = False) -> Edit | None:
        edit = self._log.redo() if redo else self._log.undo()
        self._apply_edits()
        return edit

    def row_at(self, anchor: Anchor) -> int:
        track = self._track_at(anchor)
        return self.sightings.row_of_track(track) if track else self.sightings.row_at(anchor)

    def _apply_edits(self) -> None:
        edits = self._log.read()
        method = self.examination.method if self.examination else None
        joining = self.positions.joins, self.flight.facts.edits_before_positions
        self.sightings = Sightings(method, self._tracks, edits, self._track_at, *joining)
        self.markers = {i: edit for i, edit in edits.items() if isinstance(edit, Marker)}
        self.bookmarks = {i: edit for i, edit in edits.items() if isinstance(edit, Bookmark)}

    def _marker_on(self, marker: Marker, frame: ExaminedFrame) -> Marker | None:
        drawn_on = self.frame_near(marker.time_s)
        if not drawn_on:
            return None
        return self.ground.carry(marker, drawn_on.fix, frame.fix, frame.time_s)

    def _track_at(self, anchor: Anchor) -> int | None:
        if anchor not in self._anchored:
            self._anchored[anchor] = self._search_for(anchor)
        return self._anchored[anchor]

    def _search_for(self, anchor: Anchor) -> int | None:
        """Another model may have missed the object in that very frame."""
        own = self.examination.frame_near(anchor.time_s) if self.examination else None
        if not (self.examination and own):
            return None
        box = np.array([anchor.xyxy], np.float32)
        if track := self._track_under(box, own):
            return track
        nearby = self.examination.frames(own.time_s - _NEIGHBOURS_S, own.time_s + _NEIGHBOURS_S)
        for frame in sorted(nearby, key=lambda frame: abs(frame.time_s - own.time_s)):
            homography = self.ground.between(own.fix, frame.fix)
            if homography is not None and (
                track := self._track_under(move_boxes(homography, box), frame)
            ):
                return track
        return None

    def _track_under(self, box: np.ndarray, frame: ExaminedFrame) -> int | None:
        xyxy = frame.boxes["xyxy"]
        overlaps = ious(box, xyxy)[0]
        # Models differ most in how tightly they box what is tiny.
        concentric = (
            np.abs(centres(box) - centres(xyxy)) < np.minimum(sides(box), sides(xyxy)) / 2
        ).all(axis=1)
        alike = np.flatnonzero(
            (overlaps >= _SAME_OBJECT_IOU) | (concentric & (overlaps >= _CONCENTRIC_IOU))
        )
        for index in alike[np.argsort(-overlaps[alike])]:
            track = int(frame.boxes["track"][index])
            if track in self._track_ids:
                return track
        return None
