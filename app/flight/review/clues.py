"""Lays the operator's verdicts over a flight's clues, apart from those on the model's sightings.

A clue often lies on one of the model's boxes, and dismissing it must not dismiss that. So an edit
of a clue has an anchor that says so, and never reaches the tracks. The exception is a verdict that
gives a clue another class: that makes an ordinary sighting, which takes the clue's place.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import msgspec
import numpy as np

from app.analysis.clues.clue import CLUE_CLASS, CLUE_VIEW, Clue
from app.flight.review.decisions import UNDECIDED, Decision
from app.flight.review.examined_flight import ExaminedFlight
from app.flight.store.edits import Anchor, Edit, Note, TimedBox, Verdict
from app.flight.store.examination import ExaminedFrame
from app.flight.store.labels import as_box
from app.registration.homography import centres, holds_centre, move_boxes, within
from app.tracking.tracks import TRACK
from app.video.files import SAME_TIME_S

FIRST_CLUE_TRACK = 2**29
"""A stored clue's track id is this plus its own id, which is above any that a tracker gives."""
FIRST_KEPT_CLUE_TRACK = FIRST_CLUE_TRACK + 2**28
"""A judged clue that the last search did not find has this plus the id of its first edit."""
_NUMBER_BLOCK = 1000  # clues are numbered from the next thousand, so #1001 is the best
_SHOWN_AROUND_S = 0.5  # video is searched only now and then


@dataclass(eq=False)
class JudgedClue:
    """A clue with the operator's decision, and the track id that stands for it."""

    track: int
    clue: Clue
    decision: Decision = UNDECIDED
    named_by: TimedBox | None = None
    """The view by which its edits name it, if it has any."""
    last_edit: int = 0
    promotion: Anchor | None = None
    """The anchor of the ordinary sighting that the operator made of it, if they did."""

    def anchor(self, class_name: str = "") -> Anchor:
        """Returns the anchor for an edit. With another class, it promotes the clue."""
        time_s, xyxy = self.clue.views[0]
        view = self.named_by or (float(time_s), as_box(xyxy))
        return Anchor(*view, class_name or CLUE_CLASS, clue=self.clue.kind)


def is_clue_edit(edit: Edit) -> bool:
    """Returns whether an edit judges a clue and leaves it a clue."""
    if not isinstance(edit, Verdict | Note):
        return False
    return bool(edit.anchor.clue) and edit.anchor.class_name == CLUE_CLASS


class Clues:
    """A flight's clues as the operator has judged them."""

    def __init__(self, found: Mapping[int, Clue], edits: Mapping[int, Edit]) -> None:
        self._by_track: dict[int, JudgedClue] = {}
        self._named: dict[TimedBox, JudgedClue] = {}
        self._views_at: dict[float, list[tuple[np.ndarray, JudgedClue]]] = defaultdict(list)
        for clue_id, clue in found.items():
            self._add(JudgedClue(FIRST_CLUE_TRACK + clue_id, clue))
        others: dict[int, Edit] = {}
        for edit_id, edit in edits.items():
            if not (isinstance(edit, Verdict | Note) and edit.anchor.clue):
                others[edit_id] = edit
            elif promotion := (judged := self.apply(edit_id, edit)).promotion:
                if note := judged.decision.note:
                    others[judged.last_edit] = Note(promotion, note)
                if not is_clue_edit(edit):
                    others[edit_id] = msgspec.structs.replace(edit, anchor=promotion)
        self.other_edits = dict(sorted(others.items()))
        """The edits of ordinary sightings, including those that were made of clues."""
        self.shown = [each for each in self._by_track.values() if not each.promotion]

    def at(self, view: TimedBox) -> JudgedClue | None:
        """Returns the clue that edits name by that view, or else the nearest one there that no
        edit names. So one verdict never overrules another, whatever a later search joins."""
        if view in self._named:
            return self._named[view]
        xyxy = np.array(view[1])
        apart_px = {
            judged: float(np.abs(own - xyxy).sum())
            for own, judged in self._views_at.get(view[0], ())
            if not judged.named_by and (holds_centre(own, xyxy) or holds_centre(xyxy, own))
        }
        return min(apart_px, key=apart_px.__getitem__, default=None)

    def of_track(self, track: int) -> JudgedClue | None:
        return self._by_track.get(track)

    def apply(self, edit_id: int, edit: Verdict | Note) -> JudgedClue:
        """Gives an edit to its clue, which it keeps if the last search did not find it."""
        anchor = edit.anchor
        if not (judged := self.at(anchor.view)):
            kept = Clue(anchor.clue, 0, np.array([anchor.view], CLUE_VIEW))
            judged = self._add(JudgedClue(FIRST_KEPT_CLUE_TRACK + edit_id, kept))
        judged.named_by, self._named[anchor.view] = anchor.view, judged
        if is_clue_edit(edit):
            judged.decision, judged.last_edit = judged.decision.after(edit), edit_id
        else:
            judged.promotion = msgspec.structs.replace(anchor, clue="")
        return judged

    def tracks(self, class_id: int, last_number: int) -> np.ndarray:
        """Returns a TRACK record for each shown clue, numbered by rank after the sightings."""
        first_number = (last_number // _NUMBER_BLOCK + 1) * _NUMBER_BLOCK + 1
        records = []
        for number, each in enumerate(self._by_track.values(), first_number):
            if not each.promotion:
                score, views = each.clue.score, each.clue.views
                span = views["time_s"].min(), views["time_s"].max()
                records.append((each.track, number, class_id, 1, score, *span, 1, *views[0]))
        return np.array(records, TRACK)

    def boxes_in(
        self, frame: ExaminedFrame, flight: ExaminedFlight
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Yields the track id and the box of each clue that a frame shows. In video, a box is
        carried over the ground from the nearest frame that was searched for clues."""
        is_still = flight.flight.segment_at(frame.time_s).still
        within_s = SAME_TIME_S if is_still else _SHOWN_AROUND_S
        near_s = [time_s for time_s in self._views_at if abs(time_s - frame.time_s) <= within_s]
        seen: set[JudgedClue] = set()
        for time_s in sorted(near_s, key=lambda time_s: abs(time_s - frame.time_s)):
            source = flight.frame_near(time_s) or frame
            to_frame = flight.keyframe_graph.between(source.frame_pose, frame.frame_pose)
            for xyxy, judged in self._views_at[time_s] if to_frame is not None else ():
                moved = move_boxes(np.asarray(to_frame), xyxy)
                if judged not in seen and within(centres(moved), frame.size):
                    seen.add(judged)
                    yield judged.track, moved

    def _add(self, judged: JudgedClue) -> JudgedClue:
        self._by_track[judged.track] = judged
        views = judged.clue.views
        for time_s, xyxy in zip(views["time_s"].tolist(), views["xyxy"], strict=True):
            self._views_at[time_s].append((xyxy, judged))
        return judged
