"""Finds when objects crossed a line or were in a zone.

Tracks are first reduced to stays. A stay is a run of one track's boxes on one side of the line or
the zone's edge. Stays are few, so the crossings can be found again at once when the operator merges
or dismisses a sighting.
"""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from app.counting.lines_and_zones import LineOrZone

STAY = np.dtype(
    [
        ("track", "i8"),
        ("side", "i1"),  # 0 is too near the edge to say
        ("depth", "f8"),  # the sum of its points' signed distances from the edge
        ("first_s", "f8"),
        ("last_s", "f8"),
        ("first_xy", "f8", 2),
        ("last_xy", "f8", 2),
        ("from_xy", "f8", 2),  # where it was a little before its first box, going by its velocity
        ("to_xy", "f8", 2),  # and a little after its last
        ("boxes", "i8"),
        ("mean_xy", "f8", 2),
        ("scatter", "f8"),  # the sum of its points' squared distances from their mean
        ("length", "f8"),  # the mean of its boxes' longer sides
        ("standing", "?"),  # set by `merge_standing`
    ]
)
RETURN_S = 30.0
# In lengths of the object: a U-turn goes this far past the line, and comes back this far aside.
_U_TURN_REACH, _U_TURN_WIDTH = 0.75, 0.4
_MARGIN, _MARGIN_PX = 0.12, 3.0  # of the object's size: wider than a box's jitter
# Within this many lengths of the edge, stays are cut short, to show where the object stood still.
_NEAR_LENGTHS, _NEAR_STAY_S = 2.0, 1.0
_FOOTAGE_EDGE_S = 0.5


class EdgeCrossing(NamedTuple):
    """One object's crossing of a line or a zone's edge. `owner` is the object's number."""

    time_s: float
    owner: int
    direction: str
    track: int = 0
    """The track that has it just afterwards."""
    point: tuple[float, float] = (0, 0)
    length: float = 0
    """The longer side of its box."""
    reach: float = 0
    """How far from the edge it then went, before any next crossing."""
    is_hidden: bool = False
    """Whether it was not seen to cross, but came into view or vanished beside the line."""


class Presence(NamedTuple):
    """A stretch of time that an object spent in a zone."""

    first_s: float
    last_s: float
    owner: int


def find_stays(
    line_or_zone: LineOrZone,
    tracks: np.ndarray,
    times_s: np.ndarray,
    points: np.ndarray,
    sizes: np.ndarray,
    lengths: np.ndarray,
) -> np.ndarray:
    """Returns the STAY records of boxes that are given in order of time. Their centres, sizes and
    longer sides are in the line's or zone's pixels."""
    order = np.argsort(tracks, kind="stable")
    order = order[np.isfinite(points[order, 0])]
    if not len(order):
        return np.zeros(0, STAY)
    tracks, times_s, points, lengths = tracks[order], times_s[order], points[order], lengths[order]
    depth = line_or_zone.depth(points)
    side = np.sign(depth) * (np.abs(depth) > _MARGIN * sizes[order] + _MARGIN_PX)
    period = np.where(np.abs(depth) < _NEAR_LENGTHS * lengths, times_s // _NEAR_STAY_S, -1)
    changes = (np.diff(tracks) != 0) | (np.diff(side) != 0) | (np.diff(period) != 0)
    first = np.flatnonzero(np.r_[True, changes])
    last = np.r_[first[1:], len(tracks)] - 1
    stays = np.zeros(len(first), STAY)
    stays["track"], stays["side"] = tracks[first], side[first]
    stays["depth"] = np.add.reduceat(depth, first)
    stays["first_s"], stays["last_s"] = times_s[first], times_s[last]
    stays["first_xy"], stays["last_xy"] = points[first], points[last]
    before, after = _half_steps(tracks, times_s, points)
    stays["from_xy"], stays["to_xy"] = points[first] - before[first], points[last] + after[last]
    stays["boxes"] = boxes = last - first + 1
    stays["length"] = np.add.reduceat(lengths, first) / boxes
    stays["mean_xy"] = np.add.reduceat(points, first) / boxes[:, None]
    offsets = points - np.repeat(stays["mean_xy"], boxes, axis=0)
    stays["scatter"] = np.add.reduceat((offsets**2).sum(axis=1), first)
    return stays


def _half_steps(
    tracks: np.ndarray, times_s: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Returns how far each box's object moves in the time that its frame stands for, before it and
    after it. That is half a step each way, but the footage begins with its first frame and ends a
    whole step after its last."""
    waits_s = np.diff(times_s)
    goes_on = (np.diff(tracks) == 0) & (waits_s > 0)
    steps = np.zeros((len(points) + 1, 2))
    if goes_on.any():
        share = np.minimum(np.median(waits_s[goes_on]) / waits_s[goes_on], 1)
        steps[1:-1][goes_on] = np.diff(points, axis=0)[goes_on] * share[:, None]
    before = np.where(times_s == times_s.min(), 0, 0.5)
    after = np.where(times_s == times_s.max(), 1, 0.5)
    return steps[1:] * before[:, None], steps[:-1] * after[:, None]


def find_crossings(
    line_or_zone: LineOrZone, stays: np.ndarray, owners: np.ndarray
) -> list[EdgeCrossing]:
    """Returns each crossing of the line or the zone's edge, in order of time. `owners` says which
    object each stay is of."""
    order = np.lexsort((stays["first_s"], owners))
    stays, owners = stays[order], owners[order]
    if line_or_zone.is_line:
        stays, owners = _with_ends(line_or_zone, stays, owners)
    else:
        stays, owners = _one_track_at_a_time(stays, owners)
    stays, owners = stays[stays["side"] != 0], owners[stays["side"] != 0]
    changes = np.flatnonzero((np.diff(owners) == 0) & (np.diff(stays["side"]) != 0))
    before, after = stays[changes], stays[changes + 1]
    depths = np.abs([line_or_zone.depth(before["last_xy"]), line_or_zone.depth(after["first_xy"])])
    fraction = depths[0] / depths.sum(axis=0)
    times_s = before["last_s"] + fraction * (after["first_s"] - before["last_s"])
    # Two views of an object that stood throughout differ only by the error in registering them.
    crossed = ~(before["standing"] & after["standing"] & (before["track"] != after["track"]))
    points = before["last_xy"] + fraction[:, None] * (after["first_xy"] - before["last_xy"])
    if line_or_zone.is_line:
        crossed &= line_or_zone.spans(points)
    names = [line_or_zone.direction(forward=forward) for forward in (False, True)]
    crossings = map(
        EdgeCrossing,
        times_s[crossed].tolist(),
        owners[changes[crossed]].tolist(),
        [names[side > 0] for side in after["side"][crossed].tolist()],
        after["track"][crossed].tolist(),
        map(tuple, points[crossed].tolist()),
        after["length"][crossed].tolist(),
        _reaches(stays, owners)[changes + 1][crossed].tolist(),
    )
    return sorted(crossings)


def _reaches(stays: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Returns, for each stay, how far from the edge its object got while it kept to that side."""
    begins_run = (np.diff(owners, prepend=-1) != 0) | (np.diff(stays["side"], prepend=0) != 0)
    runs, farthest = np.cumsum(begins_run), np.zeros(len(stays) + 1)
    np.maximum.at(farthest, runs, np.abs(stays["depth"]) / stays["boxes"])
    return farthest[runs]


def _with_ends(
    line: LineOrZone, stays: np.ndarray, owners: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Adds a stay where each moving object's path begins, and one where it ends, on whichever side
    that is. An object that is crossing just then has no time to clear the line, and leaving out
    all such would make a count lower, the fewer frames there are.

    An end that stands gets one only at the start or the end of the footage, where a car may have
    rolled just over a stop line. Elsewhere another track of it tells the rest.
    """
    _, firsts, rows = np.unique(owners, return_index=True, return_inverse=True)
    lasts = np.flatnonzero(np.diff(rows, append=-1))
    came_far = np.bincount(rows, np.abs(stays["depth"]) > stays["boxes"] * stays["length"]) > 0
    is_at_start = stays["first_s"] < stays["first_s"].min(initial=np.inf) + _FOOTAGE_EDGE_S
    is_at_end = stays["last_s"] > stays["last_s"].max(initial=-np.inf) - _FOOTAGE_EDGE_S
    firsts = firsts[came_far & (is_at_start | ~stays["standing"])[firsts]]
    lasts = lasts[came_far & (is_at_end | ~stays["standing"])[lasts]]
    ends = stays[np.r_[firsts, lasts]]
    ends["first_xy"] = ends["last_xy"] = np.r_[stays["from_xy"][firsts], stays["to_xy"][lasts]]
    ends["first_s"] = ends["last_s"] = np.r_[stays["first_s"][firsts], stays["last_s"][lasts]]
    ends["side"] = np.sign(line.depth(ends["first_xy"]))
    order = np.argsort(np.r_[np.arange(len(stays)), firsts - 0.25, lasts + 0.25])
    return np.r_[stays, ends][order], np.r_[owners, owners[firsts], owners[lasts]][order]


def _one_track_at_a_time(stays: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Leaves out a track's stays while an earlier track of its object goes on. Two boxes on one
    object cross an edge at different times, which would look like coming and going."""
    _, firsts, rows = np.unique(stays["track"], return_index=True, return_inverse=True)
    ends_s, taken_until_s = np.full((2, len(firsts)), -np.inf)
    np.maximum.at(ends_s, rows, stays["last_s"])
    for earlier, later in itertools.pairwise(np.argsort(firsts).tolist()):
        if owners[firsts[earlier]] == owners[firsts[later]]:
            taken_until_s[later] = max(taken_until_s[earlier], ends_s[earlier])
    kept = stays["last_s"] > taken_until_s[rows]
    stays["first_s"] = np.maximum(stays["first_s"], taken_until_s[rows])
    order = np.lexsort((stays["last_s"], stays["first_s"], owners))
    return stays[order[kept[order]]], owners[order[kept[order]]]


def without_returns(
    crossings: list[EdgeCrossing],
    may_turn: Callable[[int], bool] = lambda owner: False,
    true_s: Callable[[float], float] = float,
) -> list[EdgeCrossing]:
    """Returns a line's net crossings. One that is soon taken back cancels out, as when a car
    overshoots the line and reverses, or someone paces on it. Both crossings of a U-turn are kept
    for the owners that `may_turn`. `true_s` gives the true time, which differs in a hyperlapse."""
    kept: dict[int, list[EdgeCrossing]] = {}
    for crossing in crossings:
        own = kept.setdefault(crossing.owner, [])
        soon = own and true_s(crossing.time_s) - true_s(own[-1].time_s) < RETURN_S
        is_return = soon and own[-1].direction != crossing.direction
        if is_return and not (may_turn(crossing.owner) and _is_u_turn(own[-1], crossing)):
            own.pop()
        else:
            own.append(crossing)
    return sorted(crossing for own in kept.values() for crossing in own)


def _is_u_turn(there: EdgeCrossing, back: EdgeCrossing) -> bool:
    length = min(there.length, back.length)
    aside = math.dist(there.point, back.point)
    return there.reach > _U_TURN_REACH * length and aside > _U_TURN_WIDTH * length


def find_presences(stays: np.ndarray, owners: np.ndarray) -> list[Presence]:
    """Returns when each object was in a zone, by owner and then time. One that is missed for a
    while was there meanwhile if its track goes on, or if it is found standing there again."""
    order = np.lexsort((stays["first_s"], owners))
    stays, owners = stays[order], owners[order]
    inside = _inside(stays, owners)
    decided = inside | (stays["side"] < 0)
    stays, owners, inside = stays[decided], owners[decided], inside[decided]
    same_track = np.diff(stays["track"]) == 0
    moved = np.linalg.norm(stays["first_xy"][1:] - stays["last_xy"][:-1], axis=1)
    stood = stays["standing"][:-1] & stays["standing"][1:]
    unbroken = same_track | stood | (moved < stays["length"][1:])
    goes_on = unbroken & (np.diff(owners) == 0) & inside[:-1] & inside[1:]
    starts = np.flatnonzero(inside & np.r_[True, ~goes_on])
    # Tracks that the operator merged can overlap, so the last to start need not be the last to end.
    lasts_s = np.maximum.reduceat(np.where(inside, stays["last_s"], -np.inf), starts)
    firsts_s = stays["first_s"][starts]
    return list(map(Presence, firsts_s.tolist(), lasts_s.tolist(), owners[starts].tolist()))


def _inside(stays: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Returns which stays are clearly in a zone, or on its edge and of an object that is more in
    than out. An object that stood on the edge is judged only by where it stood."""
    _, rows = np.unique(owners, return_inverse=True)
    on_the_edge = stays["side"] == 0
    standing_depth = np.bincount(rows, stays["depth"] * (on_the_edge & stays["standing"]))[rows]
    depth = np.where(stays["standing"], standing_depth, np.bincount(rows, stays["depth"])[rows])
    return (stays["side"] > 0) | (on_the_edge & (depth > 0))
