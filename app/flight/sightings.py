"""A flight's sightings: the tracker's, with the operator's verdicts laid over them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from app.flight.edits import Anchor, Edit, Merge, Note, Standing, Verdict
from app.flight.examination import Method
from app.tracking.box_filter import BoxFilter
from app.tracking.sightings import TRACK, group_tracks
from detector.boxes import Mask


@dataclass(frozen=True)
class Decision:
    standing: Standing = "unreviewed"
    class_name: str = ""
    note: str = ""

    def merged_with(self, other: "Decision") -> "Decision":
        ranks = ("dismissed", "unreviewed", "confirmed")
        surer = max(self, other, key=lambda each: ranks.index(each.standing))
        return replace(surer, note="; ".join(filter(None, (self.note, other.note))))


class Sightings:
    """Rows are in order of first appearance. One that the operator kept, but this examination did
    not find, has a row too, with a negative `id`."""

    def __init__(
        self,
        method: Method | None,
        tracks: np.ndarray,
        edits: Mapping[int, Edit],
        track_at: Callable[[Anchor], int | None],
        joins: np.ndarray,
        edits_before_joins: int,
    ) -> None:
        """`joins` are pairs of tracks that their positions show to be of one object."""
        anchors = _anchors(edits)
        names = [*(method.classes if method else ()), *(each.class_name for each in anchors)]
        self.classes = tuple(dict.fromkeys(names))
        found = {anchor: track_at(anchor) for anchor in anchors}
        lost = [self._as_track(a, anchors[a]) for a, track in found.items() if track is None]
        tracks = np.concatenate([np.array(lost[::-1], TRACK), tracks])
        self.tracks, self._track_ids = tracks, tracks["id"].copy()
        tracks["sighting"] = _numbered(tracks, method.threshold if method else 0)
        self._anchor_tracks = {anchor: track or -anchors[anchor] for anchor, track in found.items()}
        places = np.searchsorted(self._track_ids, list(self._anchor_tracks.values()))
        numbers = dict(zip(found, tracks["sighting"][places].tolist(), strict=True))
        joins = joins[np.isin(joins, self._track_ids).all(axis=1)]
        pairs = tracks["sighting"][np.searchsorted(self._track_ids, joins)].tolist()
        earlier = {i: edit for i, edit in edits.items() if i <= edits_before_joins}
        merged_into, decisions = _fold(edits, numbers, _joined(pairs, earlier, numbers))
        renumbered = np.arange(len(tracks) + 1)
        for number in sorted(merged_into):  # each goes into a lower one
            renumbered[number] = renumbered[merged_into[number]]
        tracks["sighting"] = renumbered[tracks["sighting"]]

        records, rows = group_tracks(tracks)
        order = np.lexsort((records["sighting"], records["first_s"]))
        self.records = records[order]
        """TRACK records, whose `sighting` is the number that the operator sees."""
        self.track_rows = np.argsort(order)[rows]
        self.track_spans = np.column_stack([tracks["first_s"], tracks["last_s"]])
        decided = np.flatnonzero(np.isin(self.records["sighting"], list(decisions))).tolist()
        self.decisions = {row: decisions[self.number(row)] for row in decided}
        self._merit = np.where(self.records["id"] < 0, -np.inf, self.records["score"])
        for row, decision in self.decisions.items():
            if decision.standing != "unreviewed":
                self._merit[row] = np.inf if decision.standing == "confirmed" else -np.inf
            if decision.class_name:
                self.records["class_id"][row] = self.classes.index(decision.class_name)

    def counted(self, box_filter: BoxFilter) -> Mask:
        """A confirmed sighting counts whatever the threshold, and a dismissed one never."""
        return box_filter.passes(self._merit, self.records["class_id"], self.classes)

    def listed(self, box_filter: BoxFilter, only: Standing | None = None) -> np.ndarray:
        """The rows that count, and those that the operator has dismissed or written about."""
        scores = (
            self._merit.copy() if only in (None, "unreviewed") else np.zeros_like(self._merit) - 1
        )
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
        """-1 for a flicker that never became a sighting."""
        if not len(self._track_ids):
            return np.full(len(track_ids), -1)
        places = np.searchsorted(self._track_ids, track_ids).clip(max=len(self._track_ids) - 1)
        return np.where(self._track_ids[places] == track_ids, self.track_rows[places], -1)

    def row_of_track(self, track_id: int) -> int:
        return int(self.rows_of_tracks(np.array([track_id]))[0])

    def row_at(self, anchor: Anchor) -> int:
        """For one that an edit holds."""
        return self.row_of_track(self._anchor_tracks.get(anchor, 0))

    def row_of(self, number: int) -> int:
        rows = np.flatnonzero(self.records["sighting"] == number)
        return int(rows[0]) if len(rows) else -1

    def edit_behind(self, row: int) -> int | None:
        """For a sighting that only the operator's edit keeps."""
        track = int(self.records["id"][row])
        return -track // 2 if track < 0 else None

    def number(self, row: int) -> int:
        return int(self.records["sighting"][row])

    def class_name(self, row: int) -> str:
        return self.classes[self.records["class_id"][row]]

    def decision(self, row: int) -> Decision:
        return self.decisions.get(row, Decision())

    def anchor(self, row: int, class_name: str = "") -> Anchor:
        record = self.records[row]
        box = tuple(record["best_xyxy"].tolist())
        return Anchor(float(record["best_s"]), box, class_name or self.class_name(row))

    def _as_track(self, anchor: Anchor, serial: int) -> tuple[object, ...]:
        class_id, time_s = self.classes.index(anchor.class_name), anchor.time_s
        # Anchors that differ only in class are of one object.
        sighting = -abs(hash((time_s, anchor.xyxy))) - 1
        return -serial, sighting, class_id, 1e-9, 0, time_s, time_s, 0, time_s, anchor.xyxy


def _anchors(edits: Mapping[int, Edit]) -> dict[Anchor, int]:
    """Each with twice the id of its first edit, plus one if it is the other of a merge."""
    anchors: dict[Anchor, int] = {}
    for edit_id, edit in edits.items():
        if isinstance(edit, Verdict | Note | Merge):
            anchors.setdefault(edit.anchor, 2 * edit_id)
        if isinstance(edit, Merge):
            anchors.setdefault(edit.other, 2 * edit_id + 1)
    return anchors


def _numbered(tracks: np.ndarray, threshold: float) -> np.ndarray:
    """From 1, first those at the model's own threshold. No verdict or slider changes them."""
    records, rows = group_tracks(tracks)
    keys = (
        records["sighting"],
        records["first_s"],
        records["score"] < threshold,
        records["id"] < 0,
    )
    return np.argsort(np.lexsort(keys))[rows] + 1


def _joined(
    pairs: list[list[int]], earlier: Mapping[int, Edit], numbers: Mapping[Anchor, int]
) -> dict[int, int]:
    """Never so that one earlier verdict overrules another. Nor with one that was dismissed, which
    may have been for being the other's double."""
    by_hand, decisions = _fold(earlier, numbers, {})
    held = {n: decisions.get(_current(n, by_hand), Decision()) for pair in pairs for n in pair}
    merged_into: dict[int, int] = {}
    for pair in pairs:
        low, high = sorted(_current(number, merged_into) for number in pair)
        decided = [held[number] for number in (low, high) if held[number] != Decision()]
        if low != high and len(decided) < 2 and all(d.standing != "dismissed" for d in decided):
            merged_into[high], held[low] = low, next(iter(decided), Decision())
    return merged_into


def _current(number: int, merged_into: Mapping[int, int]) -> int:
    while number in merged_into:
        number = merged_into[number]
    return number


def _fold(
    edits: Mapping[int, Edit], numbers: Mapping[Anchor, int], merged_into: dict[int, int]
) -> tuple[dict[int, int], dict[int, Decision]]:
    decisions: dict[int, Decision] = {}

    def current(anchor: Anchor) -> int:
        return _current(numbers[anchor], merged_into)

    for edit in edits.values():
        if not isinstance(edit, Verdict | Note | Merge):
            continue
        number = current(edit.anchor)
        before = decisions.get(number, Decision())
        if isinstance(edit, Verdict):
            fixed = edit.anchor.class_name if edit.standing == "confirmed" else before.class_name
            decisions[number] = Decision(edit.standing, fixed, before.note)
        elif isinstance(edit, Note):
            decisions[number] = replace(before, note=edit.text)
        elif (other := current(edit.other)) != number:
            merged_into[max(number, other)] = min(number, other)
            decisions[min(number, other)] = before.merged_with(decisions.get(other, Decision()))
    return merged_into, decisions
