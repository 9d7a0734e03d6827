"""Says how likely a vehicle that went under cover is to be the one that comes out further on.

Under a tree or a gantry at a junction it may brake, queue or begin to turn, and its half-hidden
boxes understate its speed. So this goes by its lane, and hardly by the time that it took. Distances
are in sizes of the vehicle, and points are complex numbers.
"""

import numpy as np

from app.registration.homography import centres, sides, within
from app.registration.keyframe_graph import KeyframeGraph
from app.tracking.linking.motion import in_keyframe, track_end

_WEIGHT = 2.5  # over 1, since new vehicles come in by the edge and seldom out of cover
_COVER_LENGTH, _BEHIND = 4.5, 0.5
_LANE_NOISE, _SWERVING = 0.3, 0.12  # the second is a share of the distance
_TURN_RAD = 1.2
_WAIT_S = 60.0
_BRAKING_SPEED, _HIDDEN_SPEED, _OFF_COURSE_SPEED = 3.0, 2.0, 0.7  # sizes a second
_LEAST_TRAVEL, _LEAST_SEEN_S = 1.5, 0.5  # a shorter track may only have hopped between boxes
_SIZE_NOISE = 0.4  # of the logarithm
_MOST_COST = 9.0  # beyond which no link is even doubtful, and listing it would only take time


def density_past_cover(lost: np.ndarray, new: np.ndarray, graph: KeyframeGraph) -> np.ndarray:
    """Takes SUMMARY records, of which the new all began in one keyframe. Returns the density of
    each lost vehicle at each new one's place, in vehicles per square size."""
    result = np.zeros((len(lost), len(new)))
    rows = np.flatnonzero(_is_clear_of_edge(lost, lost["tail"][:, 1], lost["last_s"]))
    columns = np.flatnonzero(_is_clear_of_edge(new, new["head"][:, 0], new["first_s"]))
    if len(rows) and len(columns):
        result[np.ix_(rows, columns)] = np.nan_to_num(_density(lost[rows], new[columns], graph))
    return result


def _is_clear_of_edge(summaries: np.ndarray, views: np.ndarray, ends_s: np.ndarray) -> np.ndarray:
    """Marks the tracks that did not come or go by the picture's edge, at the end with these views.
    A track has no view of a box that the edge cuts."""
    margins = 0.75 * sides(views["xyxy"])
    is_inside = within(centres(views["xyxy"]), summaries["picture_size"], margins)
    return is_inside & (views["time_s"] == ends_s)


def _density(lost: np.ndarray, new: np.ndarray, graph: KeyframeGraph) -> np.ndarray:
    keyframe = int(new["head"]["keyframe"][0, 0])
    lost = lost[:, None]
    start, tail, head, finish = (
        track_end(views["time_s"], in_keyframe(views, keyframe, graph), outer)
        for views, outer in (
            (lost["head"], 0),
            (lost["tail"], 1),
            (new["head"], 0),
            (new["tail"], 1),
        )
    )
    # The far ends of the tracks are less likely to be half hidden.
    size_before, size = np.fmax(start.size, tail.size), np.fmax(head.size, finish.size)
    per_size = 1 / size  # dividing a complex number by NaN would warn
    before, after = tail.velocity * per_size, head.velocity * per_size
    came = np.nan_to_num((tail.place - start.place) * per_size)
    went = (finish.place - head.place) * per_size
    offset, gap_s = (head.place - tail.place) * per_size, head.time_s - tail.time_s
    speed = np.maximum(np.abs(before), np.abs(after))
    is_possible = np.abs(offset) < (2 * speed + _HIDDEN_SPEED) * gap_s + _LEAST_TRAVEL
    is_possible &= ~(np.abs(went) < _LEAST_TRAVEL) & (finish.time_s - head.time_s > _LEAST_SEEN_S)
    # The cost of the wait grows with its square, so the first to go in is the first to come out.
    costs = (gap_s / _WAIT_S) ** 2 + (np.abs(before) / _BRAKING_SPEED) ** 2
    costs += (np.log(size_before * per_size) / _SIZE_NOISE) ** 2

    course = np.angle(np.where(np.abs(came) > _LEAST_TRAVEL, came, after))
    off_course = np.abs(after) - (after * np.exp(-1j * course)).real
    straight_on = _along(offset, course, costs + (off_course / _OFF_COURSE_SPEED) ** 2)
    # The chord of a bend lies halfway between the courses at its ends.
    turn = np.angle(went * np.exp(-1j * course))
    turning = _along(offset, course + turn / 2, costs + (turn / _TURN_RAD) ** 2)
    return is_possible * _WEIGHT * np.fmax(straight_on, turning)


def _along(offset: np.ndarray, course: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Returns the density of each offset for a vehicle that kept that course. A cost is the square
    of a number of standard deviations."""
    offset = offset * np.exp(-1j * course)
    ahead = np.abs(offset.real + _BEHIND)
    lane_noise = _LANE_NOISE + _SWERVING * ahead
    costs = costs + 2 * ahead / _COVER_LENGTH + (offset.imag / lane_noise) ** 2
    density = np.exp(-costs / 2) / (_COVER_LENGTH * np.sqrt(2 * np.pi) * lane_noise)
    return density * (offset.real > -_BEHIND) * (costs < _MOST_COST)
