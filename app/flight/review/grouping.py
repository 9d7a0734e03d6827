"""Decides which sighting each track belongs to, once the operator's decisions are counted in.

The tracker has already grouped its tracks into sightings. `group_by_object` amends that so that
each object that the operator judged is exactly one sighting, whatever the tracker made of it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from app.flight.review.anchoring import TrackSearch
from app.flight.review.decisions import UNDECIDED, JudgedObject
from app.flight.review.split_examination import SplitSearch
from app.flight.store.edits import Anchor
from app.tracking.tracks import TRACK, group_tracks

_FAINTEST = 1e-9  # the votes and clarity of a track that no model found

Owners = dict[int, JudgedObject]
"""The judged object that each track belongs to, by track id."""
Numbers = dict[JudgedObject, int]
"""The number of each judged object's sighting."""


def group_by_object(
    search: SplitSearch | None, objects: Sequence[JudgedObject], classes: Sequence[str]
) -> tuple[np.ndarray, Numbers]:
    """Returns all TRACK records in order of id, each with its sighting's number in `sighting`."""
    found = search.tracks.copy() if search else np.zeros(0, TRACK)
    found["sighting"] = _numbered(search) if search else 0
    owners = _claim_tracks(objects, search) if search else {}
    numbers = _renumber(found, owners, objects)
    stand_ins = [
        (track, numbers[each], classes.index(anchor.class_name), _FAINTEST, 0, *rest, *anchor.view)
        for each in objects
        for track, anchor, *rest in _stand_in_tracks(each, search, owners)
    ]
    tracks = np.concatenate([found, np.array(stand_ins, TRACK)])
    return tracks[np.argsort(tracks["id"], kind="stable")], numbers


def join_by_position(
    tracks: np.ndarray,
    numbers: Numbers,
    joins: np.ndarray,
    kept_apart: np.ndarray,
    edits_before_joins: int,
) -> Numbers:
    """Joins the sightings of each pair of tracks in `joins`. It renumbers the tracks in place, and
    returns the objects' new numbers.

    It never lets one decision overrule another, or joins a pair of tracks in `kept_apart`. Nor
    does it join a sighting that was dismissed before the positions were known, which may have been
    for being the other's double.
    """
    decided = {number: each for each, number in numbers.items() if each.decision != UNDECIDED}
    unchanged = np.arange(tracks["sighting"].max(initial=0) + 1)
    joined_to = unchanged.copy()  # a union-find forest, in which each points to a lower number

    def root(number: int) -> int:
        while joined_to[number] != number:
            number = int(joined_to[number])
        return number

    def numbers_of(pairs: np.ndarray) -> list[list[int]]:
        pairs = pairs[np.isin(pairs, tracks["id"]).all(axis=1)]
        return tracks["sighting"][np.searchsorted(tracks["id"], pairs)].tolist()

    splits: dict[int, set[int]] = defaultdict(set)  # the splits that each sighting is a side of
    for index, pair in enumerate(numbers_of(kept_apart)):
        for number in pair:
            splits[number].add(index)
    for pair in numbers_of(joins):
        low, high = sorted(map(root, pair))
        held = [decided[number] for number in (low, high) if number in decided]
        dismissed_before = any(each.first_dismissal <= edits_before_joins for each in held)
        if low != high and len(held) < 2 and not (dismissed_before or splits[low] & splits[high]):
            joined_to[high] = low
            splits[low] |= splits[high]
            if held:
                decided[low] = held[0]
    for number in np.flatnonzero(joined_to != unchanged).tolist():
        joined_to[number] = root(number)
    tracks["sighting"] = joined_to[tracks["sighting"]]
    return {each: int(joined_to[number]) for each, number in numbers.items()}


def _numbered(search: SplitSearch) -> np.ndarray:
    """Returns each track's sighting number, counted from 1. Sightings that reach the model's own
    threshold come first, and those that were split off last. No verdict or slider changes them."""
    stored, _ = group_tracks(search.examination.stored.tracks)
    is_faint = stored["score"] < search.examination.method.threshold
    ranks = np.argsort(np.lexsort((stored["sighting"], stored["first_s"], is_faint)))
    ids = np.union1d(stored["sighting"], search.tracks["sighting"])
    numbers = np.r_[ranks, len(ranks) : len(ids)] + 1
    return numbers[np.searchsorted(ids, search.tracks["sighting"])]


def _claim_tracks(objects: Sequence[JudgedObject], search: TrackSearch) -> Owners:
    """Returns the object that owns each track, in order of claim. Confirmed objects choose first,
    so a track that one shares with a dismissed object counts."""
    owners: Owners = {}
    ranked = sorted(objects, key=lambda each: (each.decision == UNDECIDED, -each.decision.rank))
    for each in ranked:
        drawn = {box.anchor.view: search.track_under_drawn(box) for box in each.drawn}
        under = {view: search.track_under(view) for view in each.anchors} | drawn
        for track in filter(None, under.values()):
            owners.setdefault(track, each)
    for each in ranked:
        for box in each.drawn:
            for track in search.tracks_along(box):
                owners.setdefault(track, each)
    return owners


def _renumber(tracks: np.ndarray, owners: Owners, objects: Sequence[JudgedObject]) -> Numbers:
    """Gives each object one number, and its tracks that number in place. A sighting goes to the
    first object that claimed one of its tracks, less the tracks that others claimed."""
    claimed = np.searchsorted(tracks["id"], list(owners))
    holders: dict[int, JudgedObject] = {}
    for number, owner in zip(tracks["sighting"][claimed].tolist(), owners.values(), strict=True):
        holders.setdefault(number, owner)
    # An object that holds several sightings, as after a merge, takes the lowest of their numbers.
    numbers: Numbers = {}
    renumbered = np.arange(tracks["sighting"].max(initial=0) + 1)
    for number in sorted(holders):
        renumbered[number] = numbers.setdefault(holders[number], number)
    # One that holds none gets a new number, after all of the tracker's.
    unplaced = [each for each in objects if each not in numbers]
    unplaced.sort(key=lambda each: (each.first_added, bool(each.drawn), min(each.views)))
    numbers |= {each: number for number, each in enumerate(unplaced, len(renumbered))}
    tracks["sighting"] = renumbered[tracks["sighting"]]
    tracks["sighting"][claimed] = [numbers[owner] for owner in owners.values()]
    return numbers


def _stand_in_tracks(
    judged: JudgedObject, search: TrackSearch | None, owners: Owners
) -> Iterator[tuple[int, Anchor, float, float, float]]:
    """Yields a track's id, anchor, first time, last time and clarity for each of the object's drawn
    boxes, and for each of its anchors that lies on no track of its own."""
    for box in judged.drawn:
        yield box.track, box.anchor, *box.span, _FAINTEST
    added = {box.anchor.view for box in judged.drawn if box.added}
    for view, (anchor, serial) in judged.anchors.items():
        track = search.track_under(view) if search else None
        if not (view in added or (track and owners.get(track) is judged)):
            yield -serial, anchor, anchor.time_s, anchor.time_s, 0
