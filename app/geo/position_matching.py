"""Re-identifies stationary objects by position, where the pictures could not be registered.

GPS can be off by more than the width of a parking bay, but by the same for all that comes into view
together. So the new tracks of a still, or of a few seconds, vote on one shift between them and what
was seen before.
"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from app.telemetry.wgs84 import apart_m

STATIONARY_TRACK = np.dtype(
    [
        ("track", "<i8"),
        ("sighting", "<i8"),
        ("class_id", "<i8"),
        ("first_s", "<f8"),
        ("last_s", "<f8"),
        ("batch", "<i8"),  # shared by those that came into view together
        ("view", "<i8"),  # shared by those registered to one keyframe, unless negative
        ("lat", "<f8"),
        ("lon", "<f8"),
        ("error_m", "<f4"),
        ("size_m", "<f4"),
        ("colour", "<f4", 3),
    ]
)
ColourDistance = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Compares two arrays of colours. From 1 up, they differ too much to be of one object."""

_MOST_SHIFT_M, _MOST_ERROR_M = 8.0, 25.0
_SEARCH_M = 1.1 * _MOST_SHIFT_M  # the plane's scale is a little off far from its origin
_SHIFT_OF_RADII = 0.6
_MOST_SIZE_CHANGE = np.log(1.6)
_MATCH_SIZES, _MATCH_M, _LONE_MATCH_SIZES = 0.35, 0.2, 1.2  # first and last in sizes
_KNOWN_VOTE = 3.0
_MOST_SHIFTS, _ROUNDS = 300, 4


def find_joins(
    stationary: np.ndarray, tracks: np.ndarray, colour_distance: ColourDistance
) -> np.ndarray:
    """Returns the pairs of STATIONARY_TRACK records' ids that are of one object. `tracks` holds all
    of the flight's tracks, since two sightings that were ever in view together are never one."""
    stationary = np.sort(stationary[stationary["error_m"] <= _MOST_ERROR_M], order="lat")
    sightings, points_m = stationary["sighting"].copy(), apart_m(stationary[:1], stationary)
    tree = KDTree(np.column_stack([points_m.real, points_m.imag]))
    spans = defaultdict(list)
    for sighting, *span in tracks[["sighting", "first_s", "last_s"]].tolist():
        spans[sighting].append(span)
    joins = []
    order = np.argsort(stationary["batch"], kind="stable")
    for new in np.split(order, np.flatnonzero(np.diff(stationary["batch"][order])) + 1):
        nearby = tree.query_ball_point(tree.data[new], _SEARCH_M, return_sorted=True)
        first = np.repeat(new, list(map(len, nearby)))
        second = np.concatenate([new[:0], *nearby])
        earlier = stationary["last_s"][second] < stationary["first_s"][first]
        first, second = first[earlier], second[earlier]
        known = sightings[first] == sightings[second]
        for pair in _agreeing(stationary[first], stationary[second], known, colour_distance):
            one, other = sightings[[first[pair], second[pair]]].tolist()
            together = (a <= d and c <= b for a, b in spans[one] for c, d in spans[other])
            if one != other and not any(together):
                sightings[sightings == one] = other
                spans[other] += spans.pop(one)
                joins.append(stationary["track"][[first[pair], second[pair]]])
    return np.array(joins, np.int64).reshape(-1, 2)


def _agreeing(
    new: np.ndarray, old: np.ndarray, known: np.ndarray, colour_distance: ColourDistance
) -> list[int]:
    """Returns the indices of the pairs (new, old) that are one object, likeliest first."""
    shifts_m = apart_m(old, new)
    reach_m = np.minimum(_SHIFT_OF_RADII * np.hypot(new["error_m"], old["error_m"]), _MOST_SHIFT_M)
    difference = np.maximum(
        colour_distance(new["colour"], old["colour"]),
        np.abs(np.log(new["size_m"] / old["size_m"])) / _MOST_SIZE_CHANGE,
    )
    same_class = new["class_id"] == old["class_id"]
    votes = np.where(known, _KNOWN_VOTE, 1 - difference / 2 - 0.2 * ~same_class)
    tolerance_m = _MATCH_SIZES * new["size_m"] + _MATCH_M
    possible = np.flatnonzero((np.abs(shifts_m) <= reach_m) & (known | (difference < 1)))
    left, chosen = possible, list[int]()
    for _ in range(_ROUNDS):  # what was seen before may be of several overflights, each shifted
        if not len(left):
            break
        tried = left[np.argsort(np.abs(shifts_m[left]) - 100 * known[left])[:_MOST_SHIFTS]]
        misses = np.abs(shifts_m[left] - shifts_m[tried, None]) / tolerance_m[left]
        starts = np.flatnonzero(np.diff(new["track"][left], prepend=-1))
        ballots = np.maximum.reduceat((misses < 1) * votes[left], starts, axis=1)
        shift_penalties = 2 * (np.abs(shifts_m[tried]) / reach_m[tried]) ** 2
        best = np.argmax(ballots.sum(axis=1) - shift_penalties)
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
    close = np.abs(shifts_m) <= np.where(matched, tolerance_m, _LONE_MATCH_SIZES * new["size_m"])
    pairs = np.column_stack([new["track"], old["sighting"]])
    rivals = np.unique(pairs[possible], axis=0)
    return [
        pair
        for pair in possible[(close & same_class)[possible]].tolist()
        if (rivals == pairs[pair]).any(axis=1).sum() == 1
    ]
