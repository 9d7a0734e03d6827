"""Finds the doubtful links that the operator has yet to settle, and how far they move the totals.

A doubtful link is between two sightings that may be one object, or inside one that may be two.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from app.flight.review.sightings import Sightings
from app.flight.store.edits import Anchor
from app.tracking.box_filter import BoxFilter
from app.tracking.tracks import DOUBTFUL, JOINED_FROM, LINK, group_tracks
from detector.boxes import Mask

_UNLINKED_COST = 3.0  # more than that of any link, which is 2 less its probability


class Pair(NamedTuple):
    """Two tracks to compare, as indexes into the sightings' tracks, with the earlier one first."""

    first: int
    second: int
    is_joined: bool
    """Whether they are now counted as one object."""


class Answer(NamedTuple):
    """Two views that the operator has compared, and the rows that they now lie in."""

    views: Sequence[Anchor]
    rows: Sequence[int]


class CountRange(NamedTuple):
    """A count, and the least and the most that settling its doubtful links could make of it."""

    counted: int
    low: int
    high: int

    @property
    def bounds(self) -> str:
        """A text such as "(6 to 8)", which is empty if there is no doubt."""
        return f"({self.low} to {self.high})" if self.low < self.high else ""

    def __str__(self) -> str:
        return f"{self.counted} {self.bounds}".strip()


@dataclass(frozen=True)
class Doubts:
    """What is in doubt among the sightings that count."""

    pairs: np.ndarray
    """Pairs x 3, with the fields of a `Pair`. The one most likely to be counted wrong is first."""
    by_class: dict[str, CountRange]
    """The range of each class that has, or may have, any sightings."""
    overall: CountRange

    def pair(self, index: int) -> Pair:
        first, second, is_joined = self.pairs[index].tolist()
        return Pair(first, second, bool(is_joined))


class Doubles:
    """A flight's unsettled links. They hold whatever the threshold and the verdicts.

    The LINK records in here hold indexes into the sightings' tracks, in place of track ids.
    """

    def __init__(
        self, sightings: Sightings, links: np.ndarray, answers: Sequence[Answer], *, stills: bool
    ) -> None:
        self._sightings, self._tracks, self._stills = sightings, sightings.tracks, stills
        self._rows = rows = sightings.track_rows
        links = self._indexed(links)
        is_inside = rows[links["first"]] == rows[links["second"]]
        self._tree = self._spanning_tree(links[is_inside & (links["probability"] >= JOINED_FROM)])
        is_open = self._tree["probability"] < DOUBTFUL[1]
        is_open[is_open] = ~self._are_answered(self._tree[is_open], answers)
        self._joins = self._tree[is_open]

        # A fragment is what would be a sighting if every doubtful join were undone.
        self._fragment_of = _components(self._tree[~is_open], len(rows))
        by_fragment = self._tracks.copy()
        by_fragment["sighting"] = self._fragment_of
        self._fragments, _ = group_tracks(by_fragment)
        self._fragment_rows = sightings.rows_of_tracks(self._fragments["id"])

        apart = links[~is_inside & (links["probability"] >= DOUBTFUL[0])]
        rivals = self._indexed(np.array([(*each, 1) for each in sightings.rivals()], LINK))
        apart = np.concatenate([apart[~self._were_seen_together(apart)], rivals])
        apart = apart[np.argsort(-apart["probability"], kind="stable")]
        apart = apart[_first_of_each_pair(rows[apart["first"]], rows[apart["second"]])]
        self._apart = apart[~self._are_answered(apart, answers)]

    def among(self, counted: Mask, box_filter: BoxFilter) -> Doubts:
        """Returns the doubts that bear on the count of the sightings that `counted` marks."""
        sightings, rows, fragments = self._sightings, self._rows, self._fragments
        apart = self._apart[
            counted[rows[self._apart["first"]]] & counted[rows[self._apart["second"]]]
        ]
        would_count = box_filter.passes(
            fragments["score"], fragments["class_id"], sightings.classes
        )
        would_count &= counted[self._fragment_rows] & (fragments["id"] > 0)
        may_be_several = np.bincount(self._fragment_rows[would_count], minlength=len(counted)) > 1
        would_count &= may_be_several[self._fragment_rows]
        first, second = (self._fragment_of[self._joins[end]] for end in ("first", "second"))
        joins = self._joins[would_count[first] | would_count[second]]

        links = np.concatenate([apart, joins])
        is_joined = np.arange(len(links)) >= len(apart)
        wrong = np.where(is_joined, 1 - links["probability"], links["probability"])
        pairs = np.column_stack([links["first"], links["second"], is_joined])

        counts = sightings.count(counted)
        fewer, fewer_in_all = self._fewer(apart)
        more, more_in_all = self._more(would_count)
        by_class = {
            name: CountRange(count, count - int(fewer[class_id]), count + int(more[class_id]))
            for class_id, (name, count) in enumerate(counts.items())
            if count + more[class_id]
        }
        total = sum(counts.values())
        overall = CountRange(total, total - fewer_in_all, total + more_in_all)
        return Doubts(pairs[np.argsort(-wrong, kind="stable")], by_class, overall)

    def side_of_second(self, pair: Pair) -> Mask:
        """Marks the tracks that go with a pair's second one, if the two are different objects."""
        tree = self._tree
        is_pair = (tree["first"] == pair.first) & (tree["second"] == pair.second)
        sides = _components(tree[~is_pair], len(self._tracks))
        return sides == sides[pair.second]

    def _indexed(self, links: np.ndarray) -> np.ndarray:
        """Returns links with indexes in place of track ids, and the earlier track first."""
        ids, starts_s = self._tracks["id"], self._tracks["first_s"]
        links = links[np.isin(links["first"], ids) & np.isin(links["second"], ids)]
        first, second = np.searchsorted(ids, links["first"]), np.searchsorted(ids, links["second"])
        in_order = starts_s[first] <= starts_s[second]
        links["first"] = np.where(in_order, first, second)
        links["second"] = np.where(in_order, second, first)
        return links

    def _spanning_tree(self, joined: np.ndarray) -> np.ndarray:
        """Returns the surest links that hold each sighting together. Tracks that were joined in
        another way, as by the operator, are held by a certain link to the next in time."""
        by_time = np.lexsort((self._tracks["first_s"], self._rows))
        follows = np.flatnonzero(np.diff(self._rows[by_time]) == 0)
        unlinked = np.ones(len(follows), LINK)
        unlinked["first"], unlinked["second"] = by_time[follows], by_time[follows + 1]
        links = np.concatenate([joined, unlinked])
        costs = np.r_[2 - joined["probability"], np.full(len(unlinked), _UNLINKED_COST)]
        order = np.argsort(costs, kind="stable")
        order = order[_first_of_each_pair(links["first"][order], links["second"][order])]
        links = links[order]
        # Each link weighs its rank, so the weights of the tree say which links it is made of.
        tree = minimum_spanning_tree(_graph(links, len(self._tracks)))
        return links[np.sort(tree.data).astype(int) - 1]

    def _are_answered(self, links: np.ndarray, answers: Sequence[Answer]) -> Mask:
        """Marks the links whose question the operator has answered, in any examination."""
        first, second = self._tracks[links["first"]], self._tracks[links["second"]]
        first_rows, second_rows = self._rows[links["first"]], self._rows[links["second"]]
        low_rows, high_rows = np.sort([first_rows, second_rows], axis=0)
        is_gap = ~_overlap(first, second) & (not self._stills)
        answered = np.zeros(len(links), bool)
        for views, rows in answers:
            about = (low_rows == min(rows)) & (high_rows == max(rows))
            if min(rows) == max(rows) and about.any():
                one_s, other_s = (view.time_s for view in views)
                on_both = _holds(first, one_s) & _holds(second, other_s)
                on_both |= _holds(first, other_s) & _holds(second, one_s)
                # Another examination may have broken the same gap's tracks at other places.
                across = min(one_s, other_s) <= first["last_s"]
                across &= second["first_s"] <= max(one_s, other_s)
                about &= on_both | (is_gap & across)
            answered |= about
        return answered

    def _were_seen_together(self, links: np.ndarray) -> Mask:
        """Marks the links between sightings whose other tracks show them to be two objects."""
        rows, records = self._rows, self._sightings.records
        first, second = records[rows[links["first"]]], records[rows[links["second"]]]
        together = _overlap(first, second)
        by_row = np.argsort(rows, kind="stable")
        starts = np.searchsorted(rows[by_row], np.arange(len(records) + 1))
        for index in np.flatnonzero(together).tolist():
            ends = links["first"][index], links["second"][index]
            own, others = (by_row[starts[rows[end]] : starts[rows[end] + 1]] for end in ends)
            overlaps = _overlap(self._tracks[own][:, None], self._tracks[others])
            overlaps[own == ends[0], others == ends[1]] = False  # two boxes on one object
            together[index] = overlaps.any()
        return together

    def _fewer(self, apart: np.ndarray) -> tuple[np.ndarray, int]:
        """Returns how much merging could take from each class's count, and from the total."""
        sightings, by_row = self._sightings, apart.copy()
        by_row["first"], by_row["second"] = self._rows[apart["first"]], self._rows[apart["second"]]
        group_of = _components(by_row, len(sightings.records))
        sizes = np.bincount(group_of)
        # A group cannot be fewer objects than were in view in it at once.
        in_turn = apart[~_overlap(self._tracks[apart["first"]], self._tracks[apart["second"]])]
        ends = np.union1d(in_turn["first"], in_turn["second"])
        at_once = _most_at_once(self._tracks[ends], group_of[self._rows[ends]], len(sizes))
        losses = sizes - np.maximum(np.minimum(at_once, sizes - 1), 1)
        # Where a group has several classes, any of them may give way to another.
        members = np.zeros((len(sizes), len(sightings.classes)), int)
        np.add.at(members, (group_of, sightings.records["class_id"]), 1)
        by_class = np.where(members == sizes[:, None], losses[:, None], members)
        return by_class.sum(axis=0), int(losses.sum())

    def _more(self, fragments: Mask) -> tuple[np.ndarray, int]:
        """Returns how much those fragments would add to each class's count, and to the total."""
        rows, class_ids = self._fragment_rows[fragments], self._fragments["class_id"][fragments]
        counted_already = np.unique(rows[class_ids == self._sightings.records["class_id"][rows]])
        more = np.bincount(class_ids, minlength=len(self._sightings.classes))
        np.subtract.at(more, self._sightings.records["class_id"][counted_already], 1)
        return more, len(rows) - len(np.unique(rows))


def _graph(links: np.ndarray, size: int) -> coo_array:
    """Returns a sparse graph in which each link weighs its place in the list, counted from 1."""
    ends = links["first"].astype(np.int32), links["second"].astype(np.int32)
    return coo_array((np.arange(1.0, len(links) + 1), ends), shape=(size, size))


def _components(links: np.ndarray, size: int) -> np.ndarray:
    return connected_components(_graph(links, size), directed=False)[1]


def _first_of_each_pair(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Returns, in order, the index at which each pair first occurs either way round."""
    keys = np.minimum(first, second) << 32 | np.maximum(first, second)
    return np.sort(np.unique(keys, return_index=True)[1])


def _overlap(tracks: np.ndarray, others: np.ndarray) -> Mask:
    return (tracks["first_s"] <= others["last_s"]) & (others["first_s"] <= tracks["last_s"])


def _holds(tracks: np.ndarray, time_s: float) -> Mask:
    return (tracks["first_s"] <= time_s) & (time_s <= tracks["last_s"])


def _most_at_once(tracks: np.ndarray, groups: np.ndarray, size: int) -> np.ndarray:
    """Returns, for each group, the most of its tracks that overlap in time."""
    steps, groups = np.repeat([1, -1], len(tracks)), np.tile(groups, 2)
    order = np.lexsort((-steps, np.r_[tracks["first_s"], tracks["last_s"]], groups))
    most = np.zeros(size, int)
    np.maximum.at(most, groups[order], np.cumsum(steps[order]))
    return most
