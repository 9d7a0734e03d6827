"""Says how likely an object that was lost is to turn up where a later track began.

Distances are in sizes of the object, and speeds come from the tracks themselves, so the same
numbers suit any height. Points are complex numbers.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from app.registration.homography import centres, extent, move_boxes, sides, within
from app.registration.keyframe_graph import UNREGISTERED, FramePose, KeyframeGraph
from app.tracking.likelihoods import normal_density

Locate = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Takes VIEW records and their pictures' sizes. Returns their boxes on the ground by telemetry, and
the standard deviations of their places, both in metres and with NaN where unknown."""

_PLACE_NOISE, _BOX_NOISE = 0.3, 0.15  # sizes
_SHORTEST_BASELINE_S = 0.04
_ACCELERATION, _TURNING, _MANOEUVRE_S = 0.3, 0.2, 3.0  # the second is a share of the speed
_STEADY_FOR_S, _AROUND_FOR_S = 10.0, 60.0
_HIDDEN_RETURNS = 3.0  # what vanishes within the picture comes back more often than what leaves it
_WANDER_SHARE, _WANDER_PACE, _WANDER_POWER = 0.5, 0.7, 0.85
_SLOWEST_WANDER = 0.3  # sizes a second
_SIZE_NOISE, _SIZE_DRIFT, _MOST_SIZE_NOISE = 0.3, 0.05, 0.7  # of the logarithm
_PARALLAX = 0.04  # of how far a point moves between two keyframes
_UNKNOWN_PAN = 0.05  # picture widths a second
_STANDING_SPEED, _STANDING_GAP_S = 0.6, 3.0
_STAYS, _SAME_SPOT, _PARKED_DENSITY = 0.3, 0.22, 0.1
_COMPANIONS, _COMPANIONS_WITHIN = 0.2, 10.0  # unseen people around a seen one; sizes


class Densities(NamedTuple):
    """For each lost track and each new one, in objects per square size at the new one's place."""

    of_lost: np.ndarray
    of_companions: np.ndarray
    """People and parked cars come in groups, so the unseen are denser near a lost one."""
    new_speed: np.ndarray


class TrackEnd(NamedTuple):
    time_s: np.ndarray
    place: np.ndarray
    size: np.ndarray
    velocity: np.ndarray
    baseline_s: np.ndarray


def densities(
    lost: np.ndarray,
    new: np.ndarray,
    graph: KeyframeGraph,
    locate: Locate | None,
    *,
    wanders: bool,
) -> Densities:
    """Takes SUMMARY records, of which the new all began in one keyframe. Each pair is compared
    through the keyframes if they join it, or else by telemetry, or else in the picture. What
    `wanders` may turn any way while it is out of sight, as people do and traffic does not."""
    tails, heads = lost["tail"], new["head"]
    gap_s = heads["time_s"][:, 0] - tails["time_s"][:, 1:]

    were_hidden = _is_inside(lost, tails[:, 1])[:, None] & _is_inside(new, heads[:, 0])

    def compared(tail_xyxy: np.ndarray, head_xyxy: np.ndarray, slip: np.ndarray) -> np.ndarray:
        tail = track_end(tails["time_s"][:, None], tail_xyxy[:, None], 1)
        return _compare(tail, track_end(heads["time_s"], head_xyxy, 0), slip, were_hidden, wanders)

    keyframe = int(heads["keyframe"][0, 0])
    tail_xyxy = in_keyframe(tails, keyframe, graph)
    moved = np.linalg.norm(centres(tail_xyxy[:, 1] - tails["keyframe_xyxy"][:, 1]), axis=1)
    result = compared(tail_xyxy, in_keyframe(heads, keyframe, graph), _PARALLAX * moved[:, None])
    is_unrelated = np.isnan(result[0])
    if locate and is_unrelated.any():
        tail_xyxy, tail_error = locate(tails, lost["picture_size"])
        head_xyxy, head_error = locate(heads, new["picture_size"])
        slip = np.hypot(tail_error[:, 1:], head_error[:, 0])
        result = np.where(is_unrelated, compared(tail_xyxy, head_xyxy, slip), result)
    if np.isnan(result[0]).any():
        slip = _UNKNOWN_PAN * new["picture_size"].max(axis=1) * gap_s
        result = np.where(np.isnan(result[0]), compared(tails["xyxy"], heads["xyxy"], slip), result)
    return Densities(*result)


def _is_inside(summaries: np.ndarray, views: np.ndarray) -> np.ndarray:
    """Marks the views that are at least their own length from the picture's edge."""
    return within(centres(views["xyxy"]), summaries["picture_size"], 1.5 * sides(views["xyxy"]))


def in_keyframe(views: np.ndarray, keyframe: int, graph: KeyframeGraph) -> np.ndarray:
    """Returns the views' boxes in that keyframe's pixels, or NaN where no links lead there."""
    sources, which = np.unique(views["keyframe"], return_inverse=True)
    links = np.zeros((len(sources), 3, 3))
    for row, source in enumerate(sources.tolist()):
        if UNREGISTERED not in (source, keyframe):
            link = graph.between(FramePose(source), FramePose(keyframe))
            links[row] = 0 if link is None else link
    return move_boxes(links[which.reshape(views.shape)], views["keyframe_xyxy"])


def track_end(times_s: np.ndarray, xyxy: np.ndarray, outer: int) -> TrackEnd:
    """Takes two views of each track, of which number `outer` is its very end."""
    places = centres(xyxy) @ np.array([1, 1j])
    baseline_s = np.maximum(times_s[..., 1] - times_s[..., 0], _SHORTEST_BASELINE_S)
    velocity = (places[..., 1] - places[..., 0]) * (1 / baseline_s)
    # The box at the very end is often of a half-hidden object.
    size = extent(sides(xyxy)).max(axis=-1)
    return TrackEnd(times_s[..., outer], places[..., outer], size, velocity, baseline_s)


def _compare(
    tail: TrackEnd, head: TrackEnd, slip: np.ndarray, were_hidden: np.ndarray, wanders: bool
) -> np.ndarray:
    """Returns the three arrays of `Densities`. `slip` is the error in relating the two views."""
    later_by_s = head.time_s - tail.time_s
    gap_s = np.abs(later_by_s)
    per_size = 1 / head.size
    offset = (head.place - tail.place) * per_size
    before, after = tail.velocity * per_size, head.velocity * per_size
    speed = np.maximum(np.abs(before), np.abs(after))
    place_variance = _PLACE_NOISE**2 + (slip * per_size) ** 2

    # It keeps its course, roughly. Each end gives an estimate of its velocity in the gap.
    drift = (_ACCELERATION + _TURNING * speed) ** 2 * np.minimum(gap_s, _MANOEUVRE_S)
    before_variance = drift + (_BOX_NOISE / tail.baseline_s) ** 2
    after_variance = drift + (_BOX_NOISE / head.baseline_s) ** 2
    both = before_variance + after_variance
    velocity = (before * after_variance + after * before_variance) * (1 / both)
    variance = place_variance + gap_s**2 * before_variance * after_variance / both
    agreement = np.exp(-(np.abs(after - before) ** 2) / (2 * both) - gap_s / _STEADY_FOR_S)
    of_lost = normal_density(offset - velocity * later_by_s, variance) * agreement
    of_lost *= np.where(were_hidden, _HIDDEN_RETURNS, 1)

    # Or it has stood there. Cars park so close together that only the very spot will do.
    has_stood = (speed < _STANDING_SPEED) & (gap_s > _STANDING_GAP_S)
    stayed = (
        _STAYS * normal_density(offset, np.array(_SAME_SPOT**2)) * np.exp(-gap_s / _AROUND_FOR_S)
    )
    of_lost = np.where(has_stood, stayed, of_lost)

    of_companions = has_stood * _PARKED_DENSITY
    if wanders:
        reach = _WANDER_PACE * np.maximum(speed, _SLOWEST_WANDER) * gap_s**_WANDER_POWER
        wandered = normal_density(offset, place_variance + reach**2) * np.exp(
            -gap_s / _AROUND_FOR_S
        )
        of_lost = (1 - _WANDER_SHARE) * of_lost + _WANDER_SHARE * wandered
        of_companions = _COMPANIONS * normal_density(offset, _COMPANIONS_WITHIN**2 + reach**2)

    size_noise = np.minimum(_SIZE_NOISE + _SIZE_DRIFT * gap_s, _MOST_SIZE_NOISE)
    of_lost *= np.exp(-((np.log(tail.size * per_size) / size_noise) ** 2) / 2)
    return np.stack(np.broadcast_arrays(of_lost, of_companions, np.abs(after)))
