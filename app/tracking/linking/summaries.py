"""Reduces each track's boxes to what linking needs: how it began, how it ended, and its looks."""

from collections import Counter

import numpy as np

from app.registration.homography import move_boxes
from app.tracking.observations import Observation
from app.tracking.record_table import RecordTable
from app.tracking.tracks import LONG_BREAK_S
from detector.boxes import areas, intersections
from detector.verification.relevance_feedback import appearance_of

VIEW = np.dtype(
    [
        ("time_s", "f8"),
        ("keyframe", "i8"),
        ("xyxy", "f4", 4),
        ("keyframe_xyxy", "f4", 4),
    ]
)
SUMMARY = np.dtype(
    [
        ("id", "i8"),
        ("first_frame", "i8"),
        ("breaks", "i8"),  # the long breaks in the footage before it
        ("first_s", "f8"),  # of its firm boxes, as is all that follows
        ("last_s", "f8"),
        ("best_score", "f4"),
        ("first_score", "f4"),
        ("whole", "?"),  # whether it has had a box that the picture's edge does not cut
        ("picture_size", "f4", 2),
        ("head", VIEW, 2),  # its first view and one a little later, which give a velocity
        ("tail", VIEW, 2),  # a view a little before its last, and its last
        ("next_before_tail", VIEW),
        ("head_colour", "f4", 4),  # a weighted sum of RGB, and the sum of the weights
        ("tail_colour", "f4", 4),
    ]
)
DEGREES = (1, 2, 3)
"""How far two boxes overlap: they are nearly the same, one is inside the other, or they touch."""
_MUCH_FAINTER = 1.8
_VELOCITY_S = 0.6
_COLOUR_S = 4.0
_TOUCHING_SHARE, _NESTED_SHARE, _SAME_BOX_IOU = 0.2, 0.8, 0.65


class TrackSummaries:
    """Takes the frames of a flight in order, and keeps a SUMMARY for each track.

    A track often begins or ends by hopping along faint false boxes, so only firm boxes count: those
    that reach `threshold`, or are not much fainter than the track's best.
    """

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._table = RecordTable(SUMMARY)
        self._frames_added = self._breaks = 0
        self._last_s = np.inf
        self._frame_bits: dict[int, int] = {}  # bit n is for n frames after its first
        self.embeddings: dict[int, np.ndarray] = {}
        """For each track that has had a look, the sum of its embeddings."""
        self.overlaps: Counter[tuple[int, int, int]] = Counter()
        """For two tracks' ids, the lower first, and a degree of overlap: the frames that had it."""

    def of(self, track_ids: np.ndarray) -> np.ndarray:
        """Returns the summaries of those of the tracks that have one, in the same order."""
        row_of = self._table.row_of
        return self._table.rows[[row_of[each] for each in track_ids.tolist() if each in row_of]]

    def frames_together(self, one: int, other: int) -> int:
        """Returns the number of frames in which both tracks had a firm box."""
        starts = [int(self._table.rows["first_frame"][self._table.row_of[i]]) for i in (one, other)]
        ones_bits = self._frame_bits[one] >> (max(starts) - starts[0])
        return (ones_bits & self._frame_bits[other] >> (max(starts) - starts[1])).bit_count()

    def were_apart(self, one: int, other: int) -> bool:
        """Returns whether some frame had a firm box of each track, and those did not overlap."""
        pair = sorted((one, other))
        overlapping = sum(self.overlaps[pair[0], pair[1], degree] for degree in DEGREES)
        return self.frames_together(one, other) > overlapping

    def forget_before(self, time_s: float) -> None:
        """Forgets the tracks that had ended by then."""
        summaries = self._table.rows[self._table.rows["last_s"] >= time_s]
        kept = set(summaries["id"].tolist())
        self._table = RecordTable(SUMMARY)
        self._table.put(summaries["id"], summaries)
        self._frame_bits = {each: self._frame_bits[each] for each in kept}
        self.embeddings = {each: self.embeddings[each] for each in kept & self.embeddings.keys()}
        self.overlaps = Counter(
            {key: frames for key, frames in self.overlaps.items() if kept.issuperset(key[:2])}
        )

    def add_look(self, track_id: int, embedding: np.ndarray) -> None:
        appearance = appearance_of(embedding).astype(np.float32)
        self.embeddings[track_id] = self.embeddings.get(track_id, 0) + appearance

    def add(self, seen: Observation, track_ids: np.ndarray) -> None:
        """Adds a frame's boxes. Those with a track id of 0 are left out."""
        self._breaks += seen.time_s - self._last_s > LONG_BREAK_S
        self._last_s = seen.time_s
        columns = np.flatnonzero((track_ids > 0) & ~seen.carried)
        if not len(columns):
            return
        self._frames_added += 1
        rows, scores = self._rows_for(track_ids[columns]), seen.found.scores[columns]
        table = self._table.rows
        best_scores = table["best_score"][rows] = np.maximum(table["best_score"][rows], scores)
        firm_from = np.minimum(self._threshold, best_scores / _MUCH_FAINTER)
        restarted = rows[table["first_score"][rows] < firm_from]
        is_firm = scores >= firm_from
        rows, columns, scores = rows[is_firm], columns[is_firm], scores[is_firm]
        is_first = np.isin(rows, restarted)
        table["first_s"][restarted] = seen.time_s
        table["first_score"][rows[is_first]] = scores[is_first]
        table["last_s"][rows] = seen.time_s
        self._note_presence(track_ids[columns], self._frames_added - table["first_frame"][rows])
        self._note_overlaps(track_ids[columns], seen.found.xyxy[columns])

        # A box that the edge cuts has the wrong size and speed, so it serves only if none is whole.
        is_whole, was_whole = ~seen.cut[columns].any(axis=1), table["whole"][rows] & ~is_first
        table["whole"][rows] = is_whole | was_whole
        is_first |= is_whole & ~was_whole
        usable = is_whole | ~was_whole
        self._extend_ends(rows[usable], seen, columns[usable], is_first[usable])

    def _rows_for(self, track_ids: np.ndarray) -> np.ndarray:
        row_of = self._table.row_of
        if new_ids := [each for each in track_ids.tolist() if each not in row_of]:
            new = np.zeros(len(new_ids), SUMMARY)
            new["id"], new["first_frame"], new["breaks"] = new_ids, self._frames_added, self._breaks
            self._table.put(new["id"], new)
        return np.array([row_of[each] for each in track_ids.tolist()])

    def _extend_ends(
        self, rows: np.ndarray, seen: Observation, columns: np.ndarray, is_first: np.ndarray
    ) -> None:
        table, views = self._table.rows, np.zeros(len(rows), VIEW)
        views["time_s"], views["keyframe"] = seen.time_s, seen.frame_pose.keyframe_id
        views["xyxy"] = seen.found.xyxy[columns]
        views["keyframe_xyxy"] = move_boxes(seen.frame_pose.pose, views["xyxy"])
        head, tail, next_before_tail = table["head"], table["tail"], table["next_before_tail"]
        if is_first.any():
            begun = rows[is_first]
            head[begun] = tail[begun] = views[is_first, None]
            next_before_tail[begun], table["picture_size"][begun] = views[is_first], seen.size
            table["head_colour"][begun] = table["tail_colour"][begun] = 0

        weights = seen.found.scores[columns, None] ** 2
        colours = np.column_stack([seen.colours[columns], np.ones(len(rows))]) * weights
        is_early = seen.time_s - head["time_s"][rows, :1] < _COLOUR_S
        table["head_colour"][rows] += colours * is_early
        kept = np.exp((tail["time_s"][rows, 1:] - seen.time_s) / _COLOUR_S)
        table["tail_colour"][rows] = table["tail_colour"][rows] * kept + colours

        is_short = head["time_s"][rows, 1] - head["time_s"][rows, 0] < _VELOCITY_S
        head[rows[is_short], 1] = views[is_short]
        is_due = seen.time_s - next_before_tail["time_s"][rows] >= _VELOCITY_S
        tail[rows[is_due], 0] = next_before_tail[rows[is_due]]
        next_before_tail[rows[is_due]] = views[is_due]
        tail[rows, 1] = views

    def _note_presence(self, track_ids: np.ndarray, frames_since_first: np.ndarray) -> None:
        for track_id, bit in zip(track_ids.tolist(), frames_since_first.tolist(), strict=True):
            self._frame_bits[track_id] = self._frame_bits.get(track_id, 0) | 1 << bit

    def _note_overlaps(self, track_ids: np.ndarray, xyxy: np.ndarray) -> None:
        shared = intersections(xyxy, xyxy) * (track_ids[:, None] < track_ids)
        ones, others = np.nonzero(shared)
        shared, both = shared[ones, others], areas(xyxy)[[ones, others]]
        of_smaller, iou = shared / both.min(axis=0), shared / (both.sum(axis=0) - shared)
        degrees = np.select(
            [iou > _SAME_BOX_IOU, of_smaller > _NESTED_SHARE, of_smaller > _TOUCHING_SHARE],
            DEGREES,
        )
        found = np.column_stack([track_ids[ones], track_ids[others], degrees])
        self.overlaps.update(map(tuple, found[degrees > 0].tolist()))
