"""Chooses the links between tracks that together are the most likely.

A new track is either a lost object come back, or one that was never seen. The odds are the ratio of
their densities at its place. How dense the unseen are follows from how many distinct objects turned
up around that time, so the links and that number are estimated in turn.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching

from app.registration.keyframe_graph import KeyframeGraph
from app.tracking.linking.appearance import Appearance
from app.tracking.linking.candidates import HANDOVER_S, LINKABLE, find_candidates
from app.tracking.linking.duplicates import find_duplicates
from app.tracking.linking.motion import Locate
from app.tracking.linking.summaries import TrackSummaries
from app.tracking.tracks import DOUBTFUL, JOINED_FROM, LINK
from detector.verification.kinds import families_of

NO_LINKS = np.zeros(0, LINK)
_FAINTEST = 0.5  # of the threshold: a fainter track is most likely false, and is left alone
_ROUNDS = 5
_ARRIVALS_WITHIN_S = 60.0
_BY_LANDMARK = 0.95


class Linker:
    """Links the tracks whose frames and looks have been added to `summaries`."""

    def __init__(
        self, threshold: float, graph: KeyframeGraph, locate: Locate | None = None
    ) -> None:
        self.summaries = TrackSummaries(threshold)
        self._threshold, self._graph, self._locate = threshold, graph, locate

    def can_link(self, tracks: np.ndarray) -> np.ndarray:
        return tracks["score"] >= _FAINTEST * self._threshold

    def links(
        self,
        tracks: np.ndarray,
        classes: Sequence[str],
        watched: tuple[float, float],
        open_ids: np.ndarray | None = None,
        settled: np.ndarray = NO_LINKS,
    ) -> np.ndarray:
        """Returns the joined and the doubtful LINK records, each with the later track first.

        `tracks` are TRACK records as the tracker grouped them, and `watched` is the span of time
        that they come from. Live asks only about `open_ids`, and gives the links that it has
        `settled` on already.
        """
        tracks = tracks[self.can_link(tracks)]
        summaries = np.sort(self.summaries.of(tracks["id"]), order=("first_s", "id"))
        by_id = np.argsort(tracks["id"])
        tracks = tracks[by_id[np.searchsorted(tracks["id"], summaries["id"], sorter=by_id)]]
        linkable = self._linkable(tracks, classes)
        linkable["is_open"] = open_ids is None or np.isin(tracks["id"], open_ids)
        solution = _Solution(summaries, linkable, self.summaries.were_apart)
        solution.join_duplicates(find_duplicates(summaries, linkable, self.summaries))
        solution.keep(settled)
        appearance = Appearance(summaries, self.summaries.embeddings, linkable["family"])
        candidates = find_candidates(summaries, linkable, appearance, self._graph, self._locate)
        is_real = linkable["realness"] == 1
        both_real = is_real[candidates["earlier"]] & is_real[candidates["later"]]
        solution.join_successors(candidates[both_real], watched)
        solution.join_successors(candidates, watched)
        solution.note_doubtful(candidates, watched)
        by_landmark = tracks[linkable["is_open"] & (tracks["sighting"] != tracks["id"])]
        links = dict.fromkeys(by_landmark[["id", "sighting"]].tolist(), _BY_LANDMARK)
        links = solution.links() | links
        return np.array([(*pair, probability) for pair, probability in links.items()], LINK)

    def _linkable(self, tracks: np.ndarray, classes: Sequence[str]) -> np.ndarray:
        families = families_of(classes)
        linkable = np.zeros(len(tracks), LINKABLE)
        linkable["sighting"], linkable["class_id"] = tracks["sighting"], tracks["class_id"]
        linkable["family"] = np.array([families.index(each) for each in families])[
            tracks["class_id"]
        ]
        linkable["is_person"] = np.equal(families, "person")[tracks["class_id"]]
        linkable["score"] = tracks["score"]
        linkable["realness"] = np.minimum(tracks["score"] / self._threshold, 1)
        return linkable


def joined_sightings(tracks: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Returns the sighting of each TRACK record once the links are counted in."""
    joined = links[links["probability"] >= JOINED_FROM]
    ends = np.r_[tracks["id"], joined["first"]], np.r_[tracks["sighting"], joined["second"]]
    ids, nodes = np.unique(np.concatenate(ends), return_inverse=True)
    edges = coo_array((np.ones(len(ends[0])), nodes.reshape(2, -1)), (len(ids), len(ids)))
    _, groups = connected_components(edges, directed=False)
    lowest_ids = ids[np.unique(groups, return_index=True)[1]]
    return lowest_ids[groups[nodes[: len(tracks)]]]


class _Solution:
    """Tracks, by their rows, as they are gathered into objects. One that is under the threshold
    may be false, so it never stands in the way of a link between two that are above it."""

    def __init__(
        self, summaries: np.ndarray, tracks: np.ndarray, were_apart: Callable[[int, int], bool]
    ) -> None:
        self._summaries, self._tracks, self._were_apart = summaries, tracks, were_apart
        self._row_of = {track_id: row for row, track_id in enumerate(summaries["id"].tolist())}
        self._objects = DisjointSet(range(len(tracks)))
        self._duplicates: set[frozenset[int]] = set()
        self._has_earlier, self._has_later, self._is_part = np.zeros((3, len(tracks)), bool)
        self._is_real = tracks["realness"] == 1
        self._probabilities: dict[tuple[int, int], float] = {}
        first_rows: dict[int, int] = {}
        for row, sighting in enumerate(tracks["sighting"].tolist()):
            self._objects.merge(first_rows.setdefault(sighting, row), row)

    def links(self) -> dict[tuple[int, int], float]:
        """Returns the probability of each link by its tracks' ids. A doubtful one is left out if
        other links have since decided it."""
        ids = self._summaries["id"].tolist()
        return {
            (ids[later], ids[earlier]): probability
            for (earlier, later), probability in self._probabilities.items()
            if probability >= JOINED_FROM
            or (not self._objects.connected(earlier, later) and self._may_join(earlier, later))
        }

    def keep(self, links: np.ndarray) -> None:
        for later_id, earlier_id, probability in links.tolist():
            earlier, later = self._row_of.get(earlier_id), self._row_of.get(later_id)
            if probability >= JOINED_FROM and earlier is not None and later is not None:
                self._join(earlier, later)

    def join_duplicates(self, duplicates: np.ndarray) -> None:
        """A box around legs or a shadow can hop from one person to another. So such a part joins
        only one object, and has no say in that object's other links."""
        self._duplicates = set(map(frozenset, duplicates[["weaker", "stronger"]].tolist()))
        self._is_part[duplicates["weaker"]] = duplicates["is_part"]
        placed = set()
        for weaker, stronger, probability, is_part in duplicates.tolist():
            earlier, later = sorted((weaker, stronger))
            if self._tracks["is_open"][later] and weaker not in placed:
                self._offer(earlier, later, probability)
            if is_part:
                placed.add(weaker)

    def join_successors(self, candidates: np.ndarray, watched: tuple[float, float]) -> None:
        """Gives each track at most one successor."""
        for _ in range(_ROUNDS):
            candidates = self._still_open(candidates)
            probabilities = self._probabilities_of(candidates, watched)
            chosen = _best_matching(candidates, probabilities, JOINED_FROM)
            if not len(chosen):
                break
            for row in chosen.tolist():
                earlier, later = candidates[["earlier", "later"]][row].item()
                self._offer(earlier, later, probabilities[row])
            candidates = np.delete(candidates, chosen)

    def note_doubtful(self, candidates: np.ndarray, watched: tuple[float, float]) -> None:
        candidates = self._still_open(candidates)
        probabilities = self._probabilities_of(candidates, watched).clip(max=JOINED_FROM - 0.01)
        for row in _best_matching(candidates, probabilities, DOUBTFUL[0]).tolist():
            earlier, later = candidates[["earlier", "later"]][row].item()
            self._offer(earlier, later, probabilities[row])

    def _offer(self, earlier: int, later: int, probability: float) -> None:
        if self._objects.connected(earlier, later) or self._may_join(earlier, later):
            self._probabilities[earlier, later] = float(probability)
            if probability >= JOINED_FROM:
                self._join(earlier, later)

    def _join(self, earlier: int, later: int) -> None:
        self._objects.merge(earlier, later)
        if not self._is_part[[earlier, later]].any():
            outlasted, last = sorted((earlier, later), key=self._summaries["last_s"].item)
            self._has_earlier[later] |= self._is_real[earlier] >= self._is_real[later]
            self._has_later[outlasted] |= self._is_real[last] >= self._is_real[outlasted]

    def _may_join(self, one: int, other: int) -> bool:
        """Two that were in view together are two, unless they were two boxes on one object."""
        ones, others = (np.array(list(self._objects.subset(row))) for row in (one, other))
        both_real = self._is_real[one] and self._is_real[other]
        ones, others = (
            rows[~self._is_part[rows] & (self._is_real[rows] | ~both_real)]
            for rows in (ones, others)
        )
        first_s, last_s = self._summaries["first_s"], self._summaries["last_s"]
        overlaps_s = np.minimum.outer(last_s[ones], last_s[others])
        overlaps_s -= np.maximum.outer(first_s[ones], first_s[others])
        for row, column in np.argwhere(overlaps_s >= 0):
            pair = [ones[row], others[column]]
            is_brief = overlaps_s[row, column] <= HANDOVER_S
            is_handover = is_brief and not self._were_apart(*self._summaries["id"][pair].tolist())
            if not is_handover and frozenset(pair) not in self._duplicates:
                return False
        return True

    def _still_open(self, candidates: np.ndarray) -> np.ndarray:
        can_go_on, can_follow = ~(self._is_part | [self._has_later, self._has_earlier])
        return candidates[can_go_on[candidates["earlier"]] & can_follow[candidates["later"]]]

    def _probabilities_of(self, candidates: np.ndarray, watched: tuple[float, float]) -> np.ndarray:
        """Returns the probability of each candidate, against its later track being a new object."""
        starts_s, families = self._summaries["first_s"], self._tracks["family"]
        real = np.flatnonzero(self._is_real)
        objects = [self._objects[row] for row in real.tolist()]
        arrivals = real[np.sort(np.unique(objects, return_index=True)[1])]
        around = np.array([[-_ARRIVALS_WITHIN_S], [_ARRIVALS_WITHIN_S]])
        windows_s = (starts_s[candidates["later"]] + around).clip(*watched)
        counts = np.zeros(len(candidates))
        for family in np.unique(families):
            own = families[candidates["later"]] == family
            times_s = starts_s[arrivals[families[arrivals] == family]]
            counts[own] = np.searchsorted(times_s, windows_s[1, own], "right")
            counts[own] -= np.searchsorted(times_s, windows_s[0, own])
        area = candidates["view_area"] + candidates["flow"] * (windows_s[1] - windows_s[0])
        of_unseen = counts.clip(min=1) / area + candidates["companions"]
        return candidates["density"] / (candidates["density"] + of_unseen)


def _best_matching(candidates: np.ndarray, probabilities: np.ndarray, least: float) -> np.ndarray:
    """Returns the rows of the candidates that together are the most likely, surest first. No two
    have the same earlier track or the same later one, and each is more probable than `least`."""
    rows = np.flatnonzero(probabilities > least)
    if not len(rows):
        return rows
    kept = probabilities[rows].clip(max=1 - 1e-9)
    gains = np.log(kept / (1 - kept) * (1 - least) / least)
    earlier, later = (
        np.unique(candidates[end][rows], return_inverse=True)[1] for end in ("earlier", "later")
    )
    # Each later track may also match a column of its own, which stands for a new object.
    alone = np.arange(later.max() + 1)
    places = np.r_[later, alone], np.r_[earlier, earlier.max() + 1 + alone]
    weights = coo_array((np.r_[1 + gains, np.ones(len(alone))], places)).tocsr()
    _, partners = min_weight_full_bipartite_matching(weights, maximize=True)
    rows = rows[partners[later] == earlier]
    return rows[np.argsort(-probabilities[rows], kind="stable")]
