"""Finds the keyframes of two flights whose pictures show the same ground.

A first tie is found where GPS says that two keyframes overlap, or failing that by their look. Each
tie then says where its neighbours must lie, so that they only need to be refined.
"""

from collections.abc import Sequence

import numpy as np

from app.flight.sites.ground import FlightGround
from app.flight.sites.routes import RouteFinder, Routes, Tie
from app.registration.feature_votes import guess_poses
from app.registration.homography import project, within
from app.registration.revisits import FAR_PX, NEAR_PX, refine_match
from app.system.threads.progress import OnProgress, part_of
from app.telemetry.wgs84 import offset_m

_MOST_TIES = 200
_MOST_GUESSES = 4
_MOST_CANDIDATES, _MOST_ASKED = 40, 10  # keyframes of each flight that are compared by their look
_LEAST_OVERLAP = 0.15
_LEAST_TIED_SHARE = 1 / 3
_TIES_A_REBUILD = 8  # of the routes, which takes longer than a match in a long flight
_PARTNERS = 2
_ERROR_RADII = 2.0
_MESH = (np.mgrid[:4, :4].reshape(2, -1).T + 0.5) / 4


def find_ties(first: FlightGround, second: FlightGround, progress: OnProgress) -> list[Tie]:
    """Returns at most one tie for each keyframe of the second flight."""
    if not (len(first) and len(second)):
        return []
    finder = _TieFinder(first, second)
    finder.follow_routes(part_of(progress, 0, 0.4))
    if not (first.is_located.all() and second.is_located.all()):
        finder.search_by_look(part_of(progress, 0.4, 1))
    return list(finder.ties.values()) if finder.is_confirmed else []


class _TieFinder:
    def __init__(self, first: FlightGround, second: FlightGround) -> None:
        self._first, self._second = first, second
        self.ties: dict[int, Tie] = {}
        self._is_certain = False
        self._wanted = _spread(len(second), _MOST_TIES)
        self._tried: set[tuple[int, int, bool]] = set()
        self._routes = RouteFinder(second, first, [])

    @property
    def is_confirmed(self) -> bool:
        """Whether the ties can be believed. A place that only looks alike matches in one keyframe
        or two, and not in the others that should overlap then."""
        overlapping = {keyframe_id for _, keyframe_id, _ in self._tried}
        return self._is_certain or len(self.ties) >= _LEAST_TIED_SHARE * len(overlapping)

    def follow_routes(self, progress: OnProgress) -> None:
        """Ties each keyframe to one that GPS or the ties so far say it overlaps. It goes round
        again while that adds ties, since each can open routes to keyframes that had none."""
        count = -1
        while len(self.ties) > count:
            count, untied = len(self.ties), [i for i in self._wanted if i not in self.ties]
            for done, keyframe_id in enumerate(untied):
                progress(done / len(untied))
                routes = self._routes.routes_from([keyframe_id])
                for partner in self._partners(keyframe_id, routes):
                    if self._follow(partner, keyframe_id, routes):
                        break
            if len(self.ties) > count:
                self._rebuild_routes()

    def search_by_look(self, progress: OnProgress) -> None:
        """Looks for keyframes that no route leads to among a spread of the first flight's."""
        asked = _spread(len(self._second), _MOST_ASKED)
        candidates = _spread(len(self._first), _MOST_CANDIDATES)
        for done, keyframe_id in enumerate(asked):
            report = part_of(progress, done / len(asked), (done + 1) / len(asked))
            routes = self._routes.routes_from([keyframe_id])
            is_reached = (routes.by_pictures & np.isfinite(routes.costs)).any()
            if is_reached:
                continue
            if self._recognise(candidates, keyframe_id, part_of(report, 0, 0.5)):
                self.follow_routes(part_of(report, 0.5, 1))

    def _partners(self, keyframe_id: int, routes: Routes) -> list[int]:
        """Returns the first flight's keyframes that have most ground in common with this one."""
        size, sizes = self._second.sizes[keyframe_id], self._first.sizes[:, None]
        homographies = routes.homographies[:, None]
        theirs = within(project(homographies, _MESH * sizes), size).mean(axis=1)
        own = within(project(np.linalg.inv(homographies), _MESH * size), sizes).mean(axis=1)
        best = np.argsort(-own * theirs, kind="stable")[:_PARTNERS]
        return best[np.maximum(own, theirs)[best] >= _LEAST_OVERLAP].tolist()

    def _follow(self, partner: int, keyframe_id: int, routes: Routes) -> bool:
        """Ties two keyframes near where their route puts them, unless that has been tried."""
        attempt = partner, keyframe_id, bool(self.ties)
        if attempt in self._tried:
            return False
        self._tried.add(attempt)
        guess = np.linalg.inv(routes.homographies[partner])
        if routes.by_pictures[partner]:
            return self._tie(partner, keyframe_id, guess, NEAR_PX)
        # A wrong lens or heading can put a picture further out than patches can look.
        return self._tie(partner, keyframe_id, guess, FAR_PX) or self._recognise(
            [partner], keyframe_id, lambda share: None
        )

    def _recognise(self, candidates: Sequence[int], keyframe_id: int, progress: OnProgress) -> bool:
        """Ties a keyframe to whichever of the candidates its features find, at any heading."""
        guesses, features = [], self._second.features(keyframe_id)
        for done, partner in enumerate(candidates):
            progress(done / len(candidates))
            poses = guess_poses(self._first.features(partner), features)
            guesses += [(guess.votes, partner, guess.homography) for guess in poses]
        guesses.sort(key=lambda guess: -guess[0])
        return any(
            self._tie(partner, keyframe_id, homography, NEAR_PX)
            for _, partner, homography in guesses[:_MOST_GUESSES]
        )

    def _tie(self, partner: int, keyframe_id: int, guess: np.ndarray, reach_px: int) -> bool:
        """Ties two keyframes if their pictures match near a guess. Returns whether they do."""
        known, other = self._first.thumbnail(partner), self._second.thumbnail(keyframe_id)
        match = refine_match(known, other, guess, reach_px)
        if not (match and match.is_convincing):
            return False
        tie = Tie(partner, keyframe_id, match.homography)
        if _contradicts_gps(self._first, self._second, tie):
            return False
        self.ties[keyframe_id] = tie
        self._is_certain |= match.is_certain
        if len(self.ties) < _TIES_A_REBUILD or not len(self.ties) % _TIES_A_REBUILD:
            self._rebuild_routes()
        return True

    def _rebuild_routes(self) -> None:
        reversed_ties = [each.reversed() for each in self.ties.values()]
        self._routes = RouteFinder(self._second, self._first, reversed_ties)


def _contradicts_gps(first: FlightGround, second: FlightGround, tie: Tie) -> bool:
    """Returns whether the telemetry puts two matching keyframes too far apart, as it does twins."""
    if not (first.origin and second.origin):
        return False
    middle = second.sizes[tie.second] / 2
    own_m = project(second.to_map[tie.second], middle) @ (1, 1j)
    theirs_m = project(first.to_map[tie.first] @ tie.homography, middle) @ (1, 1j)
    apart_m = abs(own_m + offset_m(*first.origin, *second.origin) - theirs_m)
    errors_m = np.hypot(first.errors_m[tie.first], second.errors_m[tie.second])
    return bool(apart_m > _ERROR_RADII * errors_m)


def _spread(count: int, most: int) -> list[int]:
    """Returns up to `most` of that many ids, evenly spaced."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()
