"""Proposes a counting line across each arm of a junction, from the paths that vehicles took.

Rings of growing size are laid around the junction's middle, and cut off at the picture's edge.
Where the paths cross a ring in separate bundles, each bundle is an arm. Only crossings are used, so
it does not matter where a track broke or how long a vehicle queued. Lengths are in vehicle lengths.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import shapely
from scipy.sparse.csgraph import connected_components

_MOST_PATHS = 400
_STEP, _SHORTEST_PATH = 0.5, 3.0
_SMALLEST_RING, _RING_STEP, _MOST_RINGS = 2.0, 0.5, 60
_EDGE_MARGIN = 0.8  # nearer to the picture's edge, boxes are cut and tracks have yet to begin
# Two crossings are of one arm if they are this near, and their headings within this many degrees.
_SAME_ARM = ((1.5, 50), (4.0, 22))
_LEAST_SHARE = 0.01  # of the paths, for an arm
_LEAST_OUTWARD = 0.5  # the cosine between an arm and the way out from the middle
_STABLE_RINGS, _LEAST_JOURNEYS = 3, 5
_STRAIGHT = 0.985  # the mean resultant length of an arm's headings, once vehicles have turned
_OVERHANG = 0.8


@dataclass(frozen=True)
class Arm:
    """A road that leads out of the junction, with a line across it."""

    ends: np.ndarray
    """The line's two ends, in the order that makes its forward direction lead in."""
    outward: np.ndarray
    straightness: float


@dataclass(frozen=True)
class _Ring:
    arms: list[Arm]
    journeys: int
    """How many paths came in by one arm and left by another."""

    @property
    def straightness(self) -> float:
        return min(arm.straightness for arm in self.arms)


def find_arms(paths: Sequence[np.ndarray], length_px: float, size: tuple[int, int]) -> list[Arm]:
    """Returns the arms in clockwise order, which for a plain road are its two ends. It returns none
    if the paths show no road. `length_px` is a usual vehicle's length, and `size` the picture's."""
    paths = [each / length_px for each in paths]
    long = [each for each in paths if np.hypot(*np.ptp(each, axis=0)) >= _SHORTEST_PATH]
    chosen = np.unique(np.linspace(0, len(long) - 1, min(len(long), _MOST_PATHS)).astype(int))
    if not (evened := [_evenly_spaced(long[i]) for i in chosen]):
        return []
    middle, extent = _middle(evened), np.divide(size, length_px)
    points = np.concatenate(evened)
    owners = np.repeat(np.arange(len(evened)), [len(each) for each in evened])
    headings = _unit(np.concatenate([np.gradient(each, axis=0) for each in evened]))
    in_view = np.all((points > _EDGE_MARGIN) & (points < extent - _EDGE_MARGIN), axis=1)
    distances = np.where(in_view, np.linalg.norm(points - middle, axis=1), np.inf)
    furthest = distances[in_view].max(initial=0) + _STABLE_RINGS * _RING_STEP
    radii = np.arange(_SMALLEST_RING, furthest, max(_RING_STEP, furthest / _MOST_RINGS))
    rings = [_ring(points, headings, owners, distances < radius, middle) for radius in radii]
    if not (best := _best(rings)):
        return []
    arms = sorted(best.arms, key=lambda arm: np.arctan2(*arm.outward * (1, -1)) % (2 * np.pi))
    return [
        Arm(_within(arm.ends, extent) * length_px, arm.outward, arm.straightness) for arm in arms
    ]


def _evenly_spaced(path: np.ndarray) -> np.ndarray:
    """Returns points at equal steps along a path, without the jitter of a standing vehicle."""
    line = shapely.LineString(path).simplify(_STEP / 3)
    distances = np.linspace(0, line.length, int(line.length / _STEP) + 1)
    return shapely.get_coordinates(shapely.line_interpolate_point(line, distances))


def _middle(paths: Sequence[np.ndarray]) -> np.ndarray:
    """Returns the point that the paths' first and last stretches aim at. Along a plain road they
    leave it open, and it is then the middle of the paths."""
    stretches = np.array([each[ends] for each in paths for ends in ([0, 4], [-1, -5])])
    starts, normals = stretches[:, 0], _across(_unit(stretches[:, 1] - stretches[:, 0]))
    middle = centroid = np.concatenate(paths).mean(axis=0)
    for reach in (np.inf, 8, 4, 4):  # least squares, reweighted against stretches that aim wide
        weights = 1 / (1 + (np.sum((starts - middle) * normals, axis=1) / reach) ** 2)
        weighted, pull = normals.T * weights, 0.003 * weights.sum()
        target = weighted @ np.sum(starts * normals, axis=1) + pull * centroid
        middle = np.linalg.solve(weighted @ normals + pull * np.eye(2), target)
    return middle


def _ring(
    points: np.ndarray,
    headings: np.ndarray,
    owners: np.ndarray,
    inside: np.ndarray,
    middle: np.ndarray,
) -> _Ring:
    """Finds the arms where the paths cross one ring. `inside` marks the points within it."""
    before = np.flatnonzero((np.diff(owners) == 0) & (inside[1:] != inside[:-1]))
    leaves, least = inside[before], _LEAST_SHARE * (owners[-1] + 1)
    inner = np.where(leaves, before, before + 1)
    places, outward = points[inner], headings[inner] * np.where(leaves, 1, -1)[:, None]
    bundles, arms = _bundles(places, outward), {}
    for bundle in np.flatnonzero(np.bincount(bundles) >= least).tolist():
        own = bundles == bundle
        arm = _arm(places[own], outward[own])
        if arm.outward @ _unit(places[own].mean(axis=0) - middle) > _LEAST_OUTWARD:
            arms[bundle] = arm
    lines = [shapely.LineString(arm.ends) for arm in arms.values()]
    if any(first.intersects(second) for first, second in combinations(lines, 2)):
        return _Ring([], 0)
    on_arm = np.isin(bundles, list(arms))
    goes_through = (np.diff(owners[inner]) == 0) & leaves[1:] & (np.diff(bundles) != 0)
    return _Ring(list(arms.values()), int((goes_through & on_arm[1:] & on_arm[:-1]).sum()))


def _bundles(places: np.ndarray, outward: np.ndarray) -> np.ndarray:
    """Numbers the groups of crossings that run side by side, by single-linkage clustering."""
    apart = np.hypot(*(places[:, None] - places).transpose(2, 0, 1))
    alike = outward @ outward.T
    tests = [(apart < most) & (alike > np.cos(np.radians(degrees))) for most, degrees in _SAME_ARM]
    return connected_components(np.any(tests, axis=0), directed=False)[1]


def _arm(places: np.ndarray, outward: np.ndarray) -> Arm:
    resultant = outward.mean(axis=0)
    along = _unit(resultant)
    across = _across(along)
    offsets = places @ across
    reach = np.array([offsets.min() - _OVERHANG, offsets.max() + _OVERHANG])
    ends = reach[:, None] * across + np.median(places @ along) * along
    return Arm(ends, along, float(np.linalg.norm(resultant)))


def _best(rings: Sequence[_Ring]) -> _Ring | None:
    """Chooses among the rings that many paths go through, and that have as many arms as the next
    ones. It takes the smallest of those with the most arms at which vehicles no longer turn."""
    most = max((ring.journeys for ring in rings), default=0)
    least = max(most / 2, _LEAST_JOURNEYS)
    usable = [i for i, ring in enumerate(rings) if ring.journeys >= least]
    stable = [
        i for i in usable if len({len(ring.arms) for ring in rings[i : i + _STABLE_RINGS]}) == 1
    ]
    return max(
        (rings[i] for i in stable or usable),
        key=lambda ring: (len(ring.arms), min(ring.straightness, _STRAIGHT)),
        default=None,
    )


def _within(ends: np.ndarray, extent: np.ndarray) -> np.ndarray:
    """Shortens a line to the picture, and keeps its direction."""
    cut = shapely.get_coordinates(shapely.LineString(ends).intersection(shapely.box(0, 0, *extent)))
    return cut if len(cut) == 2 else ends.clip(0, extent)


def _across(directions: np.ndarray) -> np.ndarray:
    return directions[..., ::-1] * (1, -1)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
