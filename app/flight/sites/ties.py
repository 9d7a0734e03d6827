"""Finds the keyframes of two flights whose pictures show the same ground.

A first tie is found where GPS says that two keyframes overlap, or failing that by their look. Each
tie then says where its neighbours must lie, so that they only need to be refined.
"""

from collections.abc import Iterator

import numpy as np

from app.flight.sites.ground import FlightGround
from app.flight.sites.routes import RouteFinder, Routes, Tie
from app.registration.homography import project, within
from app.registration.place_recognition import PlaceRecognizer
from app.registration.revisits import FAR_PX, NEAR_PX, Match, recognise_ground, refine_match
from app.system.threads.progress import OnProgress, part_of
from app.telemetry.wgs84 import offset_m

_MOST_TIES = 200
_MOST_INDEXED, _MOST_ASKED = 300, 40  # keyframes of each flight that are compared by their look
_LEAST_OVERLAP = 0.15
_PARTNERS = 2
_ERROR_RADII = 2.0
_MESH = (np.mgrid[:4, :4].reshape(2, -1).T + 0.5) / 4


def find_ties(
    first: FlightGround, second: FlightGround, progress: OnProgress, enough: int = _MOST_TIES
) -> list[Tie]:
    """Returns at most one tie for each keyframe of the second flight, or as many as are enough."""
    if not (len(first) and len(second)):
        return []
    finder = _TieFinder(first, second, enough)
    finder.follow_routes(part_of(progress, 0, 0.4))
    if not (first.is_located.all() and second.is_located.all()):
        finder.search_by_look(part_of(progress, 0.4, 1))
    return list(finder.ties.values())


class _TieFinder:
    def __init__(self, first: FlightGround, second: FlightGround, enough: int) -> None:
        self._first, self._second, self._enough = first, second, enough
        self.ties: dict[int, Tie] = {}
        self._wanted = _spread(len(second), _MOST_TIES)
        self._tried: set[tuple[int, int, bool]] = set()
        self._routes = RouteFinder(second, first, [])

    def follow_routes(self, progress: OnProgress) -> None:
        """Ties each keyframe to one that GPS or the ties so far say it overlaps. It goes round
        again while that adds ties, since each can open routes to keyframes that had none."""
        count = -1
        while len(self.ties) > count:
            count = len(self.ties)
            for done, keyframe_id in enumerate(self._untied()):
                progress(done / len(self._wanted))
                routes = self._routes.routes_from([keyframe_id])
                for partner in self._partners(keyframe_id, routes):
                    if self._add(partner, keyframe_id, self._follow(partner, keyframe_id, routes)):
                        break

    def search_by_look(self, progress: OnProgress) -> None:
        """Looks for the keyframes that no route leads to among all of the first flight's."""
        first, second = self._first, self._second
        asked, recognizer = set(_spread(len(second), _MOST_ASKED)), None
        for keyframe_id in self._untied():
            share = keyframe_id / len(second)
            progress(share)
            routes = self._routes.routes_from([keyframe_id])
            if keyframe_id not in asked or (routes.by_pictures & (routes.costs < np.inf)).any():
                continue
            recognizer = recognizer or _recognizer_of(first, lambda _, share=share: progress(share))
            thumbnail = second.thumbnail(keyframe_id)
            matches = {
                partner: match
                for partner in recognizer.likely(thumbnail)
                if (match := recognise_ground(first.thumbnail(partner), thumbnail))
            }
            for partner in sorted(matches, key=lambda each: -matches[each].share):
                if self._add(partner, keyframe_id, matches[partner]):
                    self.follow_routes(lambda _, share=share: progress(share))
                    break

    def _untied(self) -> Iterator[int]:
        for keyframe_id in self._wanted:
            if keyframe_id not in self.ties and len(self.ties) < self._enough:
                yield keyframe_id

    def _partners(self, keyframe_id: int, routes: Routes) -> list[int]:
        """Returns the first flight's keyframes that have most ground in common with this one."""
        size, sizes = self._second.sizes[keyframe_id], self._first.sizes[:, None]
        homographies = routes.homographies[:, None]
        theirs = within(project(homographies, _MESH * sizes), size).mean(axis=1)
        own = within(project(np.linalg.inv(homographies), _MESH * size), sizes).mean(axis=1)
        best = np.argsort(-own * theirs, kind="stable")[:_PARTNERS]
        return best[np.maximum(own, theirs)[best] >= _LEAST_OVERLAP].tolist()

    def _follow(self, partner: int, keyframe_id: int, routes: Routes) -> Match | None:
        """Matches two keyframes near where their route puts them, unless that has been tried."""
        attempt = partner, keyframe_id, bool(self.ties)
        if attempt in self._tried:
            return None
        self._tried.add(attempt)
        known, other = self._first.thumbnail(partner), self._second.thumbnail(keyframe_id)
        reach_px = NEAR_PX if routes.by_pictures[partner] else FAR_PX
        match = refine_match(known, other, np.linalg.inv(routes.homographies[partner]), reach_px)
        return match if match and match.is_convincing else recognise_ground(known, other)

    def _add(self, partner: int, keyframe_id: int, match: Match | None) -> bool:
        if not (match and match.is_convincing):
            return False
        tie = Tie(partner, keyframe_id, match.homography)
        if _contradicts_gps(self._first, self._second, tie):
            return False
        self.ties[keyframe_id] = tie
        reversed_ties = [each.reversed() for each in self.ties.values()]
        self._routes = RouteFinder(self._second, self._first, reversed_ties)
        return True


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


def _recognizer_of(ground: FlightGround, progress: OnProgress) -> PlaceRecognizer:
    recognizer, keyframe_ids = PlaceRecognizer(), _spread(len(ground), _MOST_INDEXED)
    for done, keyframe_id in enumerate(keyframe_ids):
        progress(done / len(keyframe_ids))
        recognizer.add(keyframe_id, ground.keyframes[keyframe_id].size, ground.jpeg(keyframe_id))
    return recognizer


def _spread(count: int, most: int) -> list[int]:
    """Returns up to `most` of that many ids, evenly spaced."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()
