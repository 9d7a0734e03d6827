"""Relates the ground that one flight saw to another's, by their pictures and failing that GPS."""

import functools
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from app.flight.review.review import Review
from app.flight.sites.ground import FlightGround
from app.flight.sites.routes import RouteFinder, Routes, Tie
from app.flight.sites.ties import find_ties
from app.flight.store.examination import ExaminedFrame
from app.home.paths import home
from app.registration.homography import project, within
from app.registration.keyframe_graph import UNREGISTERED
from app.system.threads.progress import OnProgress
from detector.atomic import write_atomically
from detector.errors import UserError

_REVISION = 1
"""Raise it with any change that gives other ties, to void those in the cache."""
_ROUTES_KEPT = 64
_EDGE_COST = 4.0  # of a point at a picture's very edge, on the scale of a route's cost


class View(NamedTuple):
    """A frame of the second flight, and how a frame of the first lies in it."""

    time_s: float
    size: tuple[int, int]
    homography: np.ndarray
    """From the pixels of the first flight's frame to this one's."""
    by_pictures: bool
    """Whether matching pictures gave it. If not, GPS had a part, and it can be metres out."""


class Alignment:
    """Takes points from the frames of one flight to those of a second."""

    def __init__(self, first: FlightGround, second: FlightGround, ties: Sequence[Tie]) -> None:
        self.first, self.second, self.ties = first, second, ties
        self.routes_from = RouteFinder(first, second, ties).routes_from
        self._routes = functools.lru_cache(_ROUTES_KEPT)(self._routes_from_one)

    @property
    def is_related(self) -> bool:
        """Whether pictures or positions say how the flights lie. They may still be far apart."""
        return bool(self.ties or (self.first.is_located.any() and self.second.is_located.any()))

    def reversed(self) -> "Alignment":
        return Alignment(self.second, self.first, [tie.reversed() for tie in self.ties])

    def views_of(self, frame: ExaminedFrame, point: ArrayLike) -> list[View]:
        """Returns the second flight's keyframes that show a point of a frame of the first. Those
        that are related most exactly, and that have it nearest their middle, come first."""
        if frame.frame_pose.keyframe_id == UNREGISTERED:
            return []
        routes, second = self._routes(frame.frame_pose.keyframe_id), self.second
        homographies = routes.homographies @ frame.frame_pose.pose
        points = project(homographies, np.asarray(point, float))
        ranks = routes.costs + _EDGE_COST * np.abs(2 * points / second.sizes - 1).max(axis=1)
        rows = np.flatnonzero(within(points, second.sizes))
        return [
            View(
                float(second.times_s[row]),
                second.keyframes[row].size,
                homographies[row],
                bool(routes.by_pictures[row]),
            )
            for row in rows[np.argsort(ranks[rows])].tolist()
        ]

    def between(self, frame: ExaminedFrame, other: ExaminedFrame) -> View | None:
        """Returns how a frame of the first flight lies in one of the second, if that is known."""
        own, theirs = frame.frame_pose, other.frame_pose
        if UNREGISTERED in (own.keyframe_id, theirs.keyframe_id):
            return None
        routes, row = self._routes(own.keyframe_id), theirs.keyframe_id
        if np.isinf(routes.costs[row]):
            return None
        homography = np.linalg.inv(theirs.pose) @ routes.homographies[row] @ own.pose
        return View(other.time_s, other.size, homography, bool(routes.by_pictures[row]))

    def _routes_from_one(self, keyframe_id: int) -> Routes:
        """Returns the routes from a keyframe, with homographies that lead away from it."""
        routes = self.routes_from([keyframe_id])
        return routes._replace(homographies=np.linalg.inv(routes.homographies))


def align_flights(first: Review, second: Review, progress: OnProgress) -> Alignment:
    """Matches the keyframes of two examined flights. That takes some seconds, so the result is
    cached in the data folder."""
    own, other = FlightGround(first), FlightGround(second)
    if (ties := _read_ties(own, other)) is None:
        ties = find_ties(own, other, progress)
        rows = [(tie.first, tie.second, *tie.homography.ravel()) for tie in ties]
        with suppress(UserError):  # on a full disk they are only matched again next time
            write_atomically(_cache_path(own, other), np.array(rows, "<f8").tobytes())
    return Alignment(own, other, ties)


def _read_ties(first: FlightGround, second: FlightGround) -> list[Tie] | None:
    try:
        rows = np.fromfile(_cache_path(first, second), "<f8").reshape(-1, 2 + 9)
    except (OSError, ValueError):
        return None
    return [Tie(int(row[0]), int(row[1]), row[2:].reshape(3, 3)) for row in rows]


def _cache_path(first: FlightGround, second: FlightGround) -> Path:
    return home() / "cache" / "ties" / f"{_REVISION}-{first.stamp}-{second.stamp}"
