"""Keeps what the operator decides while a file plays in Live, in that file's flight."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

import msgspec

from app.counting.lines_and_zones import LineOrZone
from app.flight.ingest.library_import import import_footage
from app.flight.review.anchoring import are_alike
from app.flight.review.decisions import UNDECIDED
from app.flight.review.review import Review
from app.flight.store.edits import AddedSighting, Anchor, EditLog, Note, Removal, TimedBox, Verdict
from app.flight.store.segments import fingerprint_of
from app.system.threads.progress import Notify, Progress
from detector.errors import UserError

_SAME_ALERT_S = 1.0  # played again, a file raises its alerts at nearly the same times


class PlayedFile:
    """Belongs to one thread. The file joins the library when there is first something to keep."""

    def __init__(self, path: Path, notify: Notify) -> None:
        self.folder: Path | None = None
        self._path, self._notify = path, notify
        self._start_s = 0.0
        self._unsaved: list[tuple[Verdict, bytes, str]] = []
        self._anchors: dict[TimedBox, Anchor] = {}
        """Maps each alert's view to the anchor that the flight knows its object by."""

    def keep_verdict(self, verdict: Verdict, crop: bytes, remark: str = "") -> None:
        """Stores a verdict, and adds the remark to its sighting's note. One that cannot be stored
        now is tried again with the next."""
        self._unsaved.append((verdict, crop, remark))
        with self._open() as review:
            while self._unsaved:
                verdict, crop, remark = self._unsaved[0]
                if (view := verdict.anchor.view) not in self._anchors:
                    self._anchors[view] = self._anchor_in(review, verdict.anchor)
                row = review.row_at(anchor := self._anchors[view])
                decision = review.sightings.decision(row) if row >= 0 else UNDECIDED
                if (note := decision.note_with(remark)) != decision.note:
                    review.edit(Note(anchor, note), crop)
                review.edit(Verdict(anchor, verdict.standing), crop)
                del self._unsaved[0]

    def keep_find(self, find: AddedSighting, crop: bytes) -> int:
        """Stores a find that the operator added, and returns the id by which to remove it."""
        with self._open() as review:
            find = msgspec.structs.replace(find, time_s=round(find.time_s + self._start_s, 6))
            return EditLog(review.flight.database).add(find, crop)

    def keep_removal(self, removal: Removal) -> None:
        with self._open() as review:
            review.edit(removal)

    def keep_zones(self, zones: Sequence[LineOrZone]) -> None:
        with self._open() as review:
            for zone in zones:
                taken = {line_or_zone.name for line_or_zone in review.lines_and_zones.values()}
                name = next(name for n in count(1) if (name := f"Zone {n}") not in taken)
                time_s = round(zone.time_s + self._start_s, 6)
                review.edit(msgspec.structs.replace(zone, name=name, time_s=time_s))

    def _open(self) -> Review:
        if not self.folder:
            imported = import_footage([self._path], self._notify, Progress())
            if not (folders := imported.new + imported.known):
                raise UserError(f"{self._path.name} could not be added to Flights.")
            with Review(folders[0], locating=False) as review:
                starts_s = {each.fingerprint: each.start_s for each in review.flight.segments}
            self.folder, self._start_s = folders[0], starts_s.get(fingerprint_of(self._path), 0)
        return Review(self.folder, locating=False)

    def _anchor_in(self, review: Review, alerted: Anchor) -> Anchor:
        """Returns the anchor to store a verdict under. An object that was judged before this
        playing keeps its anchor, so it stays one object. Two alerts of one playing stay two."""
        anchor = Anchor(round(alerted.time_s + self._start_s, 6), alerted.xyxy, alerted.class_name)
        sightings, row = review.sightings, review.row_at(anchor)
        earlier = [sightings.anchor(row)] if row in sightings.decisions else []
        earlier += [
            each
            for each in map(sightings.anchor, sightings.decisions)
            if abs(each.time_s - anchor.time_s) <= _SAME_ALERT_S
            and are_alike(each.xyxy, anchor.xyxy)
        ]
        taken = {each.view for each in self._anchors.values()}
        return next((each for each in earlier if each.view not in taken), anchor)
