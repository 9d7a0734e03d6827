"""Decides which box continues which track."""

import numpy as np

from app.registration.homography import centres, extent, sides
from app.tracking import kalman
from app.tracking.observations import Observation, colour_distance
from detector.boxes import points_inside

_GATE = 4.0  # standard deviations
_LEAST_REACH = 0.45  # sizes: a box this near is a candidate, however sure the filter is
_STANDING_REACH = 0.8
_SIZE_NOISE = 0.25  # of the logarithm
_MOST_SIZE_CHANGE = np.log(2.2)
_MOST_COLOUR_CHANGE, _MOST_NEW_COLOUR_CHANGE = 1.5, 0.6
_OTHER_CLASS_COST = 2.0
_DRIFT = 0.25  # sizes a second, of a box that is carried by optical flow
_CARRIED_MERIT = 0.4  # it competes for its track as a box of this score would


def associate(active: np.ndarray, seen: Observation) -> tuple[np.ndarray, np.ndarray]:
    """Returns the rows of the tracks and of the boxes that match. Costs are negative log-
    likelihoods, so a track that knows where its object is beats one that is guessing."""
    found, size = seen.found, extent(active["sides"])
    variance = active["variance"][:, 0] + kalman.noise(active["sides"])
    variance += (_DRIFT * size * (active["placed_s"] - active["track"]["last_s"])) ** 2
    reach = np.maximum(_GATE * np.sqrt(variance), _LEAST_REACH * size)
    # Standing objects are hidden far more often than they leap.
    hidden = (active["misses"] > 0) & kalman.is_standing(active, seen.time_s) & (active["hits"] > 4)
    reach[hidden] = np.minimum(reach, _STANDING_REACH * size)[hidden]
    rows, columns = _within_reach(active, reach, seen)

    tracks, xyxy, cut = active[rows], found.xyxy[columns], seen.cut[columns]
    distance = np.linalg.norm(kalman.shift_to(tracks, xyxy, cut), axis=1)
    growth = np.log(np.maximum(sides(xyxy), 1) / np.maximum(tracks["sides"], 1))
    resized = np.abs(growth) * ~np.where(growth > 0, tracks["cut"], cut[:, :2] | cut[:, 2:])
    recoloured = colour_distance(tracks["colour"], seen.colours[columns])
    votes = tracks["class_votes"]
    other_class = 1 - votes[np.arange(len(rows)), found.class_ids[columns]] / votes.max(axis=1)
    # A new track's speed is unknown, but most likely zero. Without this, one that misses its
    # parked car hops to the next, and on along the row.
    if_standing = np.where(tracks["hits"] == 1, 2 * kalman.noise(tracks["sides"]), variance[rows])
    spreads = np.stack([variance[rows], if_standing])
    merits = np.where(seen.carried, _CARRIED_MERIT, found.scores)[columns]
    cost = (
        (distance**2 / spreads / 2 + np.log(spreads / size[rows] ** 2)).min(axis=0)
        + (resized**2).sum(axis=1) / _SIZE_NOISE**2 / 2
        + 3 * recoloured**2
        + _OTHER_CLASS_COST * other_class
        - np.log(merits * (tracks["level"] + 0.05))
    )
    possible = (distance < reach[rows]) & (resized.mean(axis=1) < _MOST_SIZE_CHANGE)
    tolerance = np.where(tracks["hits"] < 3, _MOST_NEW_COLOUR_CHANGE, _MOST_COLOUR_CHANGE)
    possible &= (recoloured < tolerance) | (distance < _LEAST_REACH * size[rows])
    return greedy_match(rows[possible], columns[possible], cost[possible])


def _within_reach(
    active: np.ndarray, reach: np.ndarray, seen: Observation
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the pairs that may match, without comparing all with all. Only a box that the
    frame's edge cuts can be further from its track than its centre says."""
    middles, is_cut = centres(seen.found.xyxy), seen.cut.any(axis=1)
    whole, cut = np.flatnonzero(~is_cut), np.flatnonzero(is_cut)
    windows = np.hstack([active["centre"] - reach[:, None], active["centre"] + reach[:, None]])
    rows, inside = points_inside(windows, middles[whole])
    near = np.ones((len(active), len(cut)), bool)
    for axis, lengths in enumerate(sides(seen.found.xyxy[cut]).T):
        apart = np.abs(active["centre"][:, axis, None] - middles[cut, axis])
        near &= apart < (reach + active["sides"][:, axis])[:, None] + lengths
    cut_rows, beside = np.nonzero(near)
    return np.concatenate([rows, cut_rows]), np.concatenate([whole[inside], cut[beside]])


def greedy_match(
    rows: np.ndarray, columns: np.ndarray, cost: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Matches greedily: takes the cheapest pairs first, using each row and each column once."""
    order = np.argsort(cost, kind="stable")
    pairs: dict[int, int] = {}
    taken = set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return np.array(list(pairs), int), np.array(list(pairs.values()), int)
