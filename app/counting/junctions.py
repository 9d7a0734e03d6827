"""Finds which lines lie across a junction's arms, each arm's compass side, and the turns.

A bearing is in degrees clockwise from north, or from the top of the picture if north is not known.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.optimize import linear_sum_assignment

from app.counting.lines_and_zones import LineOrZone
from app.registration.homography import project

SIDES = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")
TURNS = ("L", "T", "R", "U")
_SIDE_WORDS = (
    "north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest",
)  # fmt: skip
_LEAST_ARMS = 3
_STRAIGHT_DEG = 45.0  # a through movement bends by less
_IN_BETWEEN_COST_DEG = 20.0  # an arm is called NE only if it is clearly neither N nor E
_CENTRAL_SHARE = 0.25  # of the lines' mean distance from their middle


@dataclass(frozen=True)
class Approach:
    """One arm of a junction, which is named for the line across it."""

    name: str
    side: str
    """Where it lies from the middle of the junction, as one of SIDES."""
    bearing_deg: float
    """The same as an angle, for drawing it."""
    inbound: str
    outbound: str
    """The names of its line's directions into the junction and out of it."""

    @property
    def bound(self) -> str:
        """The way that its arriving traffic heads. "NB" arrives from the south."""
        return SIDES[(SIDES.index(self.side) + 4) % 8] + "B"


@dataclass(frozen=True)
class Junction:
    approaches: tuple[Approach, ...]
    """They are in clockwise order, starting from north."""
    north_from: str
    """What the sides rest on: "telemetry", "the operator" or "the top of the picture"."""
    drives_on_left: bool = False

    def approach(self, name: str) -> Approach | None:
        return next((each for each in self.approaches if each.name == name), None)

    def turn(self, origin: str, destination: str) -> str:
        """Returns L, T, R or U for going from one approach to another. With five arms or more, two
        exits can share a letter. It returns an empty text if either is not an approach."""
        entry, way_out = self.approach(origin), self.approach(destination)
        if not (entry and way_out):
            return ""
        if entry is way_out:
            return "U"
        bends_deg = {
            each.name: float(_wrapped(each.bearing_deg - entry.bearing_deg - 180))
            for each in self.approaches
        }
        straightest = min(bends_deg, key=lambda name: abs(bends_deg[name]))
        if destination == straightest and abs(bends_deg[destination]) < _STRAIGHT_DEG:
            return "T"
        return "R" if bends_deg[destination] > 0 else "L"


def find_approach_lines(lines: Sequence[LineOrZone]) -> dict[LineOrZone, bool]:
    """Takes lines in one picture, and returns those that ring a junction. With each it says whether
    its forward direction leads in. It takes three to make a junction, unless they were marked."""
    lines = [each for each in lines if each.approach is not False]
    if len(lines) < 2:
        return {}
    middles = np.mean([each.points for each in lines], axis=1)
    arms = [each for each in lines if each.approach or not _lies_inside(each, middles)]
    is_marked = any(each.approach for each in arms)
    if not (2 if is_marked else _LEAST_ARMS) <= len(arms) <= len(SIDES):
        return {}
    centre = np.mean([each.points for each in arms], axis=(0, 1))
    return {each: bool(each.depth(centre) > 0) for each in arms}


def make_junction(
    arms: Mapping[LineOrZone, bool], to_ground: np.ndarray, *, has_north: bool
) -> Junction:
    """Takes what `find_approach_lines` gives, and its picture's homography to east and north."""
    lines = list(arms)
    bearings_deg = _bearings_deg(project(to_ground, np.array([each.points for each in lines])))
    given = {i: SIDES.index(each.side) for i, each in enumerate(lines) if each.side in SIDES}
    given = given or _sides_in_names(lines, bearings_deg)
    north_from = "telemetry" if has_north else "the top of the picture"
    if given:
        errors_deg = [45 * side - bearings_deg[index] for index, side in given.items()]
        turn_deg = np.angle(np.exp(1j * np.radians(errors_deg)).sum(), deg=True)
        if not (has_north and abs(turn_deg) < _STRAIGHT_DEG):
            bearings_deg, north_from = bearings_deg + turn_deg, "the operator"
    approaches = [
        Approach(
            line.name,
            SIDES[side],
            float(bearing_deg % 360),
            line.direction(forward=arms[line]),
            line.direction(forward=not arms[line]),
        )
        for line, side, bearing_deg in zip(
            lines, _assign_sides(bearings_deg, given), bearings_deg, strict=True
        )
    ]
    return Junction(tuple(sorted(approaches, key=lambda each: SIDES.index(each.side))), north_from)


def _lies_inside(line: LineOrZone, middles: np.ndarray) -> bool:
    """Returns whether a line is in the middle of the others, or has another behind it on its own
    arm."""
    centre, segment = middles.mean(axis=0), shapely.LineString(line.points)
    radius = np.linalg.norm(middles - centre, axis=1).mean()
    others = middles[np.abs(middles - np.mean(line.points, axis=0)).max(axis=1) > 1e-6]
    spokes = [shapely.LineString([centre, each]) for each in others]
    is_central = segment.distance(shapely.Point(centre)) < _CENTRAL_SHARE * radius
    return bool(is_central or any(segment.intersects(each) for each in spokes))


def _bearings_deg(ends: np.ndarray) -> np.ndarray:
    """An arm leads away from the middle, and at right angles to its line. The first is off at a T,
    and the second if the line was drawn aslant, so this takes the mean of the two."""
    starts, stops = (ends @ (1j, 1)).T  # so that the angle runs clockwise from north
    middles = (starts + stops) / 2
    outward = np.exp(1j * np.angle(middles - middles.mean()))
    square = np.exp(1j * np.angle(1j * (stops - starts)))
    return np.angle(outward + square * np.sign((square / outward).real), deg=True)


def _sides_in_names(lines: Sequence[LineOrZone], bearings_deg: np.ndarray) -> dict[int, int]:
    """Returns the sides that names such as "north" or "Mill Road W" give, if every line has one
    and they go round in the right order."""
    sides: dict[int, int] = {}
    for index, line in enumerate(lines):
        name = re.sub(r"(north|south)[ _-](east|west)", r"\1\2", line.name.lower())
        words = set(re.findall(r"[^\W\d_]+(?:'s)?", name))
        named = [i for i in range(8) if {SIDES[i].lower(), _SIDE_WORDS[i]} & words]
        if len(named) != 1 or named[0] in sides.values():
            return {}
        sides[index] = named[0]
    clockwise = np.array([sides[index] for index in np.argsort(bearings_deg).tolist()])
    return sides if (np.roll(clockwise, -1) < clockwise).sum() == 1 else {}


def _assign_sides(bearings_deg: np.ndarray, given: Mapping[int, int]) -> list[int]:
    """Gives each arm a side of its own. Up to four arms get N, E, S or W, as a count sheet has."""
    costs = _wrapped(bearings_deg[:, None] - 45 * np.arange(8)) ** 2
    costs[:, 1::2] += 360**2 if len(bearings_deg) <= 4 else _IN_BETWEEN_COST_DEG**2
    for index, side in given.items():
        costs[index, side] = -1e9
    return linear_sum_assignment(costs)[1].tolist()


def _wrapped(angle_deg: np.ndarray | float) -> np.ndarray:
    return np.asarray((angle_deg + 180) % 360 - 180)
