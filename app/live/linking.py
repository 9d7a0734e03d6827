"""Links a feed's tracks as they come, so that an object that returns keeps its sighting."""

from collections.abc import Iterable

import numpy as np

from app.analysis.engine import TrackedFrame
from app.registration.keyframe_graph import KeyframeGraph
from app.tracking.linking.candidates import LONGEST_GAP_S
from app.tracking.linking.linker import NO_LINKS, Linker, joined_sightings
from app.tracking.observations import Observation
from app.tracking.record_table import RecordTable
from app.tracking.tracks import JOINED_FROM, TRACK
from detector.verification.relevance_feedback import APPEARANCE_LENGTH, unit_length

_OPEN_S = 5.0
_IN_VIEW_S = 2.0
_SOLVE_EVERY_S = 0.5
_FORGET_EVERY_S = 30.0
_MOST_TRACKS = 500


class LiveLinker:
    """A new track's link is decided at once, so that its alert need not wait. It is decided again
    for a few seconds, as more is seen of the track, and is then settled."""

    def __init__(self, threshold: float, graph: KeyframeGraph) -> None:
        self._threshold, self._linker = threshold, Linker(threshold, graph)
        self._tracks = RecordTable(TRACK)  # as the tracker grouped them
        self._joined_to: dict[int, int] = {}  # the tracker's sightings that links have changed
        self._states: dict[int, tuple[int, bool]] = {}
        self._open_until_s: dict[int, float] = {}
        self._settled = self._provisional = NO_LINKS
        self._first_s = self._solved_s = self._forgot_s = -np.inf

    @property
    def links(self) -> np.ndarray:
        return np.concatenate([self._settled, self._provisional])

    def tracks(self, rows: np.ndarray | None = None) -> np.ndarray:
        """Returns all the TRACK records so far, or those rows, with their linked sightings."""
        tracks = self._tracks.rows.copy() if rows is None else self._tracks.rows[rows]
        unlinked = tracks["sighting"].tolist()
        tracks["sighting"] = [self._joined_to.get(each, each) for each in unlinked]
        return tracks

    def rows_of(self, track_ids: Iterable[int]) -> np.ndarray:
        """Returns each track's row, which never changes, or -1 if it has not been reported."""
        return np.array([self._tracks.row_of.get(each, -1) for each in track_ids], int)

    @property
    def track_count(self) -> int:
        return len(self._tracks.rows)

    def appearance(self, track: int) -> np.ndarray:
        """Returns a unit vector for how a track looks, or zeros if the verifier has not seen it."""
        unseen = np.zeros(APPEARANCE_LENGTH, np.float32)
        return unit_length(self._linker.summaries.embeddings.get(track, unseen))

    def add(self, tracked: TrackedFrame, classes: tuple[str, ...]) -> np.ndarray:
        """Returns the frame's changed TRACK records with their linked sightings, and any others
        whose sightings have changed."""
        frame, track_ids, changed = tracked
        pose, summaries = frame.registration.frame_pose, self._linker.summaries
        seen = Observation(frame.time_s, frame.size, pose, frame.found, frame.colours)
        summaries.add(seen, track_ids)
        for row, judgement in frame.judgements.items():
            summaries.add_look(int(track_ids[row]), judgement.embedding)
        if np.isinf(self._first_s):
            self._first_s = frame.time_s
        if frame.time_s - self._forgot_s >= _FORGET_EVERY_S:
            self._forgot_s = frame.time_s
            self._forget_before(frame.time_s - LONGEST_GAP_S - _OPEN_S)
        rows = np.array(self._tracks.put(changed["id"], changed), int)

        is_due = self._open_until_s and frame.time_s - self._solved_s >= _SOLVE_EVERY_S
        if self._open_new(changed, frame.time_s) or is_due:
            rows = np.union1d(rows, self._solve(frame.time_s, classes))
        return self.tracks(rows)

    def _forget_before(self, time_s: float) -> None:
        """Keeps only the TRACK records and the links of the tracks that had ended by then."""
        self._linker.summaries.forget_before(time_s)
        recent = self._tracks.rows["id"][self._tracks.rows["last_s"] >= time_s].tolist()
        self._states = {each: self._states[each] for each in recent if each in self._states}

    def _open_new(self, changed: np.ndarray, time_s: float) -> bool:
        """Opens the tracks that are new, have reached the threshold, or have got a landmark's
        sighting. Returns whether there were any."""
        any_opened = False
        linkable = changed[self._linker.can_link(changed)]
        for track_id, sighting, score in linkable[["id", "sighting", "score"]].tolist():
            state = sighting, score >= self._threshold
            if self._states.get(track_id) != state:
                self._states[track_id], any_opened = state, True
                self._open_until_s[track_id] = time_s + _OPEN_S
        return any_opened

    def _solve(self, time_s: float, classes: tuple[str, ...]) -> np.ndarray:
        """Decides the open tracks' links. Returns the rows of tracks whose sightings changed."""
        tracks, before = self._tracks.rows, _joined_pairs(self.links)
        recent = tracks[(tracks["last_s"] > time_s - LONGEST_GAP_S) & self._linker.can_link(tracks)]
        from_s = self._first_s
        if len(recent) > _MOST_TRACKS:
            recent = recent[np.argsort(recent["last_s"], kind="stable")[-_MOST_TRACKS:]]
            from_s = recent["last_s"][0]
        settled = self._settled[np.isin(self._settled["first"], recent["id"])]
        open_ids = np.array(list(self._open_until_s))
        links = self._linker.links(recent, classes, (from_s, time_s), open_ids, settled)

        self._solved_s = time_s
        # Two that are linked while both are in view may yet walk apart.
        in_view = recent["id"][recent["last_s"] > time_s - _IN_VIEW_S]
        may_part = np.isin(links["first"], in_view) & np.isin(links["second"], in_view)
        extended = dict.fromkeys(links["first"][may_part].tolist(), time_s + _OPEN_S)
        until_s = self._open_until_s | extended
        self._open_until_s = {each: until_s[each] for each in until_s if until_s[each] > time_s}
        is_open = np.isin(links["first"], list(self._open_until_s))
        self._settled = np.concatenate([self._settled, links[~is_open]])
        self._provisional = links[is_open]
        if np.array_equal(before, _joined_pairs(self.links)):
            return np.zeros(0, int)
        pairs = np.column_stack([tracks["sighting"], joined_sightings(tracks, self.links)])
        joined_to = dict(pairs[pairs[:, 0] != pairs[:, 1]].tolist())
        changed = [sighting for sighting, _ in joined_to.items() ^ self._joined_to.items()]
        self._joined_to = joined_to
        return np.flatnonzero(np.isin(tracks["sighting"], changed))


def _joined_pairs(links: np.ndarray) -> np.ndarray:
    joined = links[links["probability"] >= JOINED_FROM]
    return np.sort(joined["first"] << 32 | joined["second"])
