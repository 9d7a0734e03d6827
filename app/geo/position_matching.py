"""Knows a standing object again by its position, where the pictures could not be matched.

GPS can be off by more than the width of a parking bay, but by the same for all that comes into
view together. So the newcomers of a still, or of a few seconds, vote on one shift between them
and what was seen before.
"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from app.telemetry.wgs84 import apart_m

STAND = np.dtype(
    [
        ("track", "<i8"),
        ("sighting", "<i8"),
        ("class_id", "<i8"),
        ("first_s", "<f8"),
        ("last_s", "<f8"),
        ("batch", "<i8"),  # shared by those that came into view together
        ("view", "<i8"),  # shared by those whose pictures were matched, unless negative
        ("lat", "<f8"),
        ("lon", "<f8"),
        ("error_m", "<f4"),
        ("size_m", "<f4"),
        ("colour", "<f4", 3),
    ]
)
Unlikeness = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Of two arrays of colours; 1 is too unlike for one object."""

_MOST_SHIFT_M, _MOST_ERROR_M = 8.0, 25.0
_SEARCH_M = 1.1 * _MOST_SHIFT_M  # the plane's scale is a little off far from its origin
_SHIFT_OF_RADII = 0.6
_MOST_SIZE_CHANGE = np.log(1.6)
_SAME_SPOT, _SAME_SPOT_M, _LONE_SPOT = 0.35, 0.2, 1.2  # the first and last in sizes
_KNOWN_VOTE = 3.0
_MOST_SHIFTS, _ROUNDS = 300, 4


def find_joins(stands: np.ndarray, tracks: np.ndarray, unlikeness: Unlikeness) -> np.ndarray:
    """Pairs of tracks that are of one object. `tracks` gives `sighting`, `first_s` and `last_s`
    for all, as two that were ever in view together are never one."""
    stands = np.sort(stands[stands["error_m"] <= _MOST_ERROR_M], order="lat")
    sightings, points_m = stands["sighting"].copy(), apart_m(stands[:1], stands)
    tree = KDTree(np.column_stack([points_m.real, points_m.imag]))
    spans = defaultdict(list)
    for sighting, *span in tracks[["sighting", "first_s", "last_s"]].tolist():
        spans[sighting].append(span)
    joins = []
    order = np.argsort(stands["batch"], kind="stable")
    for new in np.split(order, np.flatnonzero(np.diff(stands["batch"][order])) + 1):
        nearby = tree.query_ball_point(tree.data[new], _SEARCH_M, return_sorted=True)
        first = np.repeat(new, list(map(len, nearby)))
        second = np.concatenate([new[:0], *nearby])
        earlier = stands["last_s"][second] < stands["first_s"][first]
        first, second = first[earlier], second[earlier]
        known = sightings[first] == sightings[second]
        for pair in _agreeing(stands[first], stands[second], known, unlikeness):
            one, other = sightings[[first[pair], second[pair]]].tolist()
            together = (a <= d and c <= b for a, b in spans[one] for c, d in spans[other])
            if one != other and not any(together):
                sightings[sightings == one] = other
                spans[other] += spans.pop(one)
                joins.append(stands["track"][[first[pair], second[pair]]])
    return np.array(joins, np.int64).reshape(-1, 2)


def _agreeing(
    new: np.ndarray, old: np.ndarray, known: np.ndarray, unlikeness: Unlikeness
) -> list[int]:
    """Which of the pairs are one object, likeliest first."""
    shifts_m = apart_m(old, new)
    reach_m = np.minimum(_SHIFT_OF_RADII * np.hypot(new["error_m"], old["error_m"]), _MOST_SHIFT_M)
    unlike = np.maximum(
        unlikeness(new["colour"], old["colour"]),
        np.abs(np.log(new["size_m"] / old["size_m"])) / _MOST_SIZE_CHANGE,
    )
    same_class = new["class_id"] == old["class_id"]
    votes = np.where(known, _KNOWN_VOTE, 1 - unlike / 2 - 0.2 * ~same_class)
    spot_m = _SAME_SPOT * new["size_m"] + _SAME_SPOT_M
    possible = np.flatnonzero((np.abs(shifts_m) <= reach_m) & (known | (unlike < 1)))
    left, chosen = possible, list[int]()
    for _ in range(_ROUNDS):  # what was seen before may be of several passes, each with its shift
        if not len(left):
            break
        tried = left[np.argsort(np.abs(shifts_m[left]) - 100 * known[left])[:_MOST_SHIFTS]]
        misses = np.abs(shifts_m[left] - shifts_m[tried, None]) / spot_m[left]
        starts = np.flatnonzero(np.diff(new["track"][left], prepend=-1))
        ballots = np.maximum.reduceat((misses < 1) * votes[left], starts, axis=1)
        best = np.argmax(ballots.sum(axis=1) - 2 * (np.abs(shifts_m[tried]) / reach_m[tried]) ** 2)
        near = np.argsort(misses[best])[: np.count_nonzero(misses[best] < 1)]
        voters = np.count_nonzero(ballots[best])
        if not known[left[near]].any() and (voters < 2 or 2 * voters < len(starts)):
            break
        chosen += left[near].tolist()
        left = left[~np.isin(new["track"][left], new["track"][chosen])]
    if chosen:
        return chosen
    # With nothing to vote, it must be the only one of its kind there, and overlap the other.
    matched = (new["view"] == old["view"]) & (new["view"] >= 0)
    close = np.abs(shifts_m) <= np.where(matched, spot_m, _LONE_SPOT * new["size_m"])
    pairs = np.column_stack([new["track"], old["sighting"]])
    rivals = np.unique(pairs[possible], axis=0)
    return [
        pair
        for pair in possible[(close & same_class)[possible]].tolist()
        if (rivals == pairs[pair]).any(axis=1).sum() == 1
    ]
