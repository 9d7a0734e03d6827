"""Finds the most exact chain of homographies between the keyframes of two flights.

The keyframes of both are the nodes of one graph, with a node for each flight's map. Its edges are
the links within a flight, the ties between the flights, and each keyframe's place on its map. An
edge costs more the less exact it is, so pictures are followed where they match, and GPS only where
they do not. Even then a route passes through a tie if it can, which takes out the error that all of
one flight's positions share.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from app.flight.sites.ground import FlightGround
from app.registration.homography import translation
from app.telemetry.wgs84 import offset_m

_VIDEO_LINK_COST, _STILL_LINK_COST, _TIE_COST = 1.0, 3.0, 1.5
_MAP_COST, _BETWEEN_MAPS_COST = 8.0, 200.0
_MOST_COST = 240.0


class Tie(NamedTuple):
    """A keyframe of each of two flights, whose pictures match."""

    first: int
    second: int
    homography: np.ndarray
    """From the pixels of the second flight's keyframe to the first's."""

    def reversed(self) -> "Tie":
        return Tie(self.second, self.first, np.linalg.inv(self.homography))


class Routes(NamedTuple):
    """How each keyframe of the second flight is reached, with a row for each."""

    homographies: np.ndarray
    """From its pixels to those of the route's start. They are NaN where there is no route."""
    starts: np.ndarray
    """The keyframe of the first flight that its route starts from."""
    costs: np.ndarray
    by_pictures: np.ndarray
    """Whether GPS had no part in it."""


class RouteFinder:
    def __init__(self, first: FlightGround, second: FlightGround, ties: Sequence[Tie]) -> None:
        self._second = slice(len(first), len(first) + len(second))
        self._maps = [self._second.stop, self._second.stop + 1]
        # Each edge has two nodes, the homography from the one to the other, and its cost.
        edges = [(len(first) + tie.second, tie.first, tie.homography, _TIE_COST) for tie in ties]
        for ground, start, own_map in zip(
            (first, second), (0, len(first)), self._maps, strict=True
        ):
            cost = _STILL_LINK_COST if ground.has_stills else _VIDEO_LINK_COST
            for keyframe in ground.keyframes:
                node = start + keyframe.id
                edges += [(node, start + i, link, cost) for i, link in keyframe.links.items()]
            for row in np.flatnonzero(ground.is_located).tolist():
                edges.append((start + row, own_map, ground.to_map[row], _MAP_COST))
        if first.origin and second.origin:
            apart_m = complex(offset_m(*first.origin, *second.origin))
            shift = translation(np.array([apart_m.real, apart_m.imag]))
            edges.append((self._maps[1], self._maps[0], shift, _BETWEEN_MAPS_COST))
        ends = np.array([edge[:2] for edge in edges], np.int32).reshape(-1, 2)
        links = np.array([edge[2] for edge in edges]).reshape(-1, 3, 3)
        ends, count = np.vstack([ends, ends[:, ::-1]]), self._maps[1] + 1
        costs = np.tile([edge[3] for edge in edges], 2)
        self._costs = csr_array((costs, tuple(ends.T)), shape=(count, count))
        keys = ends.astype(np.int64) @ (count, 1)
        order = np.argsort(keys)
        self._keys, self._links = keys[order], np.vstack([links, np.linalg.inv(links)])[order]

    def routes_from(self, keyframe_ids: Sequence[int]) -> Routes:
        """Returns the best route to each keyframe of the second flight from any of these keyframes
        of the first."""
        costs, previous, starts = dijkstra(
            self._costs,
            indices=list(keyframe_ids),
            return_predecessors=True,
            limit=_MOST_COST,
            min_only=True,
        )
        nodes, has_previous = np.arange(len(costs)), previous >= 0
        homographies = np.tile(np.eye(3), (len(nodes), 1, 1))
        keys = (nodes * len(nodes) + previous)[has_previous]
        homographies[has_previous] = self._links[np.searchsorted(self._keys, keys)]
        previous, uses_map = np.where(has_previous, previous, nodes), np.isin(nodes, self._maps)
        while (previous != previous[previous]).any():  # each round doubles the links that are taken
            homographies = homographies[previous] @ homographies
            uses_map, previous = uses_map | uses_map[previous], previous[previous]
        homographies[np.isinf(costs)] = np.nan
        own = self._second
        return Routes(homographies[own], starts[own], costs[own], ~uses_map[own])
