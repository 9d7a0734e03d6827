"""Chooses the frames in which to look at the spot of each of a flight's objects."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from app.analysis.comparing.surroundings import FAR, NEAR, SAME_LIGHT, Reach
from app.flight.comparing.stock import Standing, Stock, off_centre
from app.flight.sites.alignment import Alignment
from app.flight.sites.ground import FlightGround
from app.flight.sites.routes import Tie
from app.registration.homography import centres, move_boxes, project, sides, within
from app.registration.keyframe_graph import UNREGISTERED

_MOST_PLACES = 3
_APART_S = 1.5  # for a vehicle that is passing over the spot to have gone
_ENOUGH_PX = 40
_COARSENESS_COST, _GPS_COST, _EDGE_COST = 0.6, 1.5, 1.0
_LATENESS_MERIT = 0.1  # in a hover, the last frames say what was there in the end
_CLEAR_VIEW, _ANY_VIEW = 0.85, 1.5  # costs; GPS or the picture's edge would add more


class Place(NamedTuple):
    """A sampled frame that should show an object's spot."""

    frame: int
    rough: np.ndarray
    """The homography to it from the frame that shows the object best."""
    reaches: tuple[Reach, ...]
    """How far from there to search for the spot."""


class _Candidates(NamedTuple):
    """The frames that show one spot, with a row for each."""

    frames: np.ndarray
    homographies: np.ndarray
    by_pictures: np.ndarray
    costs: np.ndarray

    def place(self, row: int, reaches: tuple[Reach, ...]) -> Place:
        return Place(int(self.frames[row]), self.homographies[row], reaches)


def places_in_other(own: Stock, other: Stock, alignment: Alignment) -> dict[int, list[Place]]:
    """Returns the other flight's best frames for each standing object, by its row."""
    places: dict[int, list[Place]] = {}
    for standing, candidates in _candidates(own, other, alignment):
        times_s, costs = other.times_s[candidates.frames], candidates.costs.copy()
        costs -= _LATENESS_MERIT * times_s / other.review.flight.duration_s
        chosen = places[standing.row] = []
        while len(chosen) < _MOST_PLACES and np.isfinite(costs).any():
            best = int(costs.argmin())
            chosen.append(
                candidates.place(best, (NEAR, FAR) if candidates.by_pictures[best] else (FAR,))
            )
            apart_s = 0 if other.is_still(chosen[-1].frame) else _APART_S
            costs[np.abs(times_s - times_s[best]) <= apart_s] = np.inf
    return places


def places_in_own(own: Stock, ground: FlightGround) -> dict[int, list[Place]]:
    """Returns frames that would show whether each standing object was only passing: the last that
    clearly show its spot after it was lost and, if it was seen briefly, the nearest around that."""
    places: dict[int, list[Place]] = {}
    to_itself = Alignment(ground, ground, [Tie(e, e, np.eye(3)) for e in range(len(ground))])
    for standing, candidates in _candidates(own, own, to_itself):
        times_s = own.times_s[candidates.frames]
        is_clear = candidates.costs < (_ANY_VIEW if standing.is_brief else _CLEAR_VIEW)
        margin_s = 0 if own.is_still(standing.frame) else _APART_S
        in_order = np.flatnonzero(is_clear)[np.argsort(times_s[is_clear])]
        later = in_order[times_s[in_order] > standing.last_s + margin_s].tolist()
        rows = set(later[-2:])
        if standing.is_brief:
            earlier = in_order[times_s[in_order] < standing.first_s - margin_s].tolist()
            rows.update(later[:1], earlier[-1 if later else -2 :])
        places[standing.row] = [candidates.place(row, (SAME_LIGHT,)) for row in rows]
    return places


def _candidates(
    own: Stock, other: Stock, alignment: Alignment
) -> Iterator[tuple[Standing, _Candidates]]:
    keyframe_ids = np.array([frame.frame_pose.keyframe_id for frame in other.frames], int)
    registered = np.flatnonzero(keyframe_ids != UNREGISTERED)
    poses = np.array([frame.frame_pose.pose for frame in other.frames]).reshape(-1, 3, 3)
    by_frame = defaultdict(list)
    for standing in own.standing:
        if own.frames[standing.frame].frame_pose.keyframe_id != UNREGISTERED:
            by_frame[standing.frame].append(standing)
    for index, objects in by_frame.items():
        frame = own.frames[index]
        routes = alignment.routes_from([frame.frame_pose.keyframe_id])
        frames = registered[np.isfinite(routes.costs[keyframe_ids[registered]])]
        to_keyframe = routes.homographies[keyframe_ids[frames]] @ poses[frames]
        homographies = np.linalg.inv(to_keyframe) @ frame.frame_pose.pose
        by_pictures = routes.by_pictures[keyframe_ids[frames]]
        for standing in objects:
            points = project(homographies, centres(standing.xyxy))
            rows = np.flatnonzero(within(points, other.sizes[frames]))
            sizes, boxes = other.sizes[frames[rows]], move_boxes(homographies[rows], standing.xyxy)
            lengths_px = sides(boxes).max(axis=1)
            wanted_px = min(_ENOUGH_PX, sides(standing.xyxy).max())
            costs = off_centre(points[rows], sizes) + other.costs[frames[rows]]
            costs += _COARSENESS_COST * np.log2(wanted_px / lengths_px).clip(min=0)
            costs += _GPS_COST * ~by_pictures[rows]
            costs += _EDGE_COST * ~within(points[rows], sizes, lengths_px[:, None] / 2)
            yield standing, _Candidates(frames[rows], homographies[rows], by_pictures[rows], costs)
