"""Finds the vehicles that must have crossed an approach's line while something hid them.

One that comes out from under a tree is first seen when its middle is already past the line.
"""

import itertools

import numpy as np

from app.counting.crossings import EdgeCrossing
from app.counting.lines_and_zones import LineOrZone

_MOST_DEPTH, _LEAST_TRAVEL = 1.25, 1.0  # in lengths of the vehicle
_LEAST_SQUARENESS = 0.7  # the cosine of its course against the line's normal


def find_hidden_crossings(
    line: LineOrZone, stays: np.ndarray, owners: np.ndarray, *, forward_is_inward: bool
) -> list[EdgeCrossing]:
    """Returns an entry for each path that begins just inside the line and leads away from it, and
    an exit for each that leads to it and ends just short."""
    order = np.lexsort((stays["first_s"], owners))
    stays, owners, sign = stays[order], owners[order], 1 if forward_is_inward else -1
    bounds = np.flatnonzero(np.diff(owners, prepend=-1, append=-1))
    if not len(bounds):
        return []
    lengths = np.maximum.reduceat(stays["length"], bounds[:-1])  # a half-hidden box is short
    spans = np.array(list(itertools.pairwise(bounds)))
    crossings = []
    for end, rows, step in (("first", spans[:, 0], 1), ("last", spans[:, 1] - 1, -1)):
        points = stays[f"{end}_xy"]
        depths = sign * line.depth(points)
        is_near = (depths[rows] > 0) & (depths[rows] < _MOST_DEPTH * lengths)
        for index in np.flatnonzero(is_near & line.spans(points[rows])).tolist():
            row, own = rows[index], slice(*spans[index])
            path = np.hstack([stays["first_xy"][own], stays["last_xy"][own]]).reshape(-1, 2)
            if _leads_inward(line, sign, path[::step], lengths[index]):
                crossings.append(
                    EdgeCrossing(
                        float(stays[f"{end}_s"][row]),
                        int(owners[row]),
                        line.direction(forward=sign * step > 0),
                        int(stays["track"][row]),
                        line.nearest_point(points[row]),
                        float(lengths[index]),
                        is_hidden=True,
                    )
                )
    return crossings


def _leads_inward(line: LineOrZone, sign: int, path: np.ndarray, length: float) -> bool:
    """Returns whether a path sets out squarely from the line, as cross traffic does not."""
    distances = np.linalg.norm(path - path[0], axis=1)
    gains = sign * (line.depth(path) - line.depth(path[0]))
    far = np.flatnonzero(distances > _LEAST_TRAVEL * length)
    return bool(len(far) and gains[far[0]] > _LEAST_SQUARENESS * distances[far[0]])
