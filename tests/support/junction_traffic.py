"""Traffic at a signalled junction, in metres east and north of its middle, as complex numbers.

Drivers follow the Intelligent Driver Model (Treiber, Hennecke and Helbing 2000). Each arm has three
lanes and a cycle lane in, and two lanes and a cycle lane out.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

STEP_S = 0.1
LANE_M = 3.3
STOP_LINE_M = 17.0
ARM_M = 110.0
CYCLE_LANE_IN, CYCLE_LANE_OUT = 3, 2
_BEARINGS_DEG = {"North": 0, "East": 90, "South": 180, "West": 270}
_APPROACH_M = ARM_M - STOP_LINE_M
_SIDEWAYS_M_S2, _BRAKING_M_S2, _HEADWAY_S, _STANDING_GAP_M = 3.0, 2.5, 1.1, 1.6
_CLEARANCE_S = 4.0
_WARM_UP_S = 60.0


class Kind(NamedTuple):
    share: float
    class_name: str
    size_m: tuple
    """Length, width and height."""
    speed_m_s: float
    acceleration_m_s2: float


KINDS = {
    "car": Kind(0.64, "car", (4.4, 1.85, 1.45), 13.5, 2.2),
    "van": Kind(0.13, "car", (5.4, 2.0, 2.2), 13, 1.8),
    "truck": Kind(0.07, "truck", (8.5, 2.5, 3.3), 11.5, 1.1),
    "bus": Kind(0.04, "bus", (11.8, 2.55, 3.1), 11, 1.1),
    "motorbike": Kind(0.07, "bike", (2.1, 0.8, 1.4), 15, 3.0),
    "bicycle": Kind(0.05, "bike", (1.8, 0.65, 1.6), 5.5, 1.0),
}


def lane_offset_m(lane):
    """From the middle of the road, to the middle of a lane that is counted from there."""
    return 0.5 + LANE_M * (lane + 0.5)


@dataclass
class Vehicle:
    kind: str
    size_m: np.ndarray
    entry: str
    way_out: str
    movement: str
    """L, T, R or U."""
    lanes: tuple
    """In and out."""
    route: np.ndarray
    """Points along its whole way."""
    wanted_m_s: float
    first_s: float
    driven_m: list = field(default_factory=lambda: [0.0])
    """At each step since `first_s`."""
    speed_m_s: float = 0.0

    @cached_property
    def along_m(self):
        return np.r_[0, np.abs(np.diff(self.route)).cumsum()]

    @cached_property
    def limits_m_s(self):
        """For each metre, the speed from which it can still brake for the bend."""
        metres = np.arange(self.along_m[-1] + 2)
        headings = np.unwrap(np.angle(np.diff(self.place(metres[:-2]))))
        bends = np.r_[np.abs(np.diff(headings)), np.zeros(4)] + 1e-6
        squares = _SIDEWAYS_M_S2 / bends + 3 * metres
        squares = np.minimum.accumulate(squares[::-1])[::-1] - 3 * metres
        return np.minimum(np.sqrt(squares), self.wanted_m_s).tolist()

    @cached_property
    def times_s(self):
        """Ask only once it has been driven."""
        return self.first_s + STEP_S * np.arange(len(self.driven_m))

    @cached_property
    def path(self):
        """Its middle at each of `times_s`."""
        return self.place(np.array(self.driven_m))

    @cached_property
    def headings(self):
        axle_m, driven_m = 0.3 * self.size_m[0], np.array(self.driven_m)
        return np.unwrap(np.angle(self.place(driven_m + axle_m) - self.place(driven_m - axle_m)))

    def place(self, driven_m):
        return np.interp(driven_m, self.along_m, self.route)


class Traffic:
    """Every vehicle that drives through between 0 and `duration_s`."""

    def __init__(self, seed, duration_s, arms=4, vehicles_an_hour=3600):
        self._rng = rng = np.random.default_rng([seed, 1])
        names = list(_BEARINGS_DEG)
        if arms == 3:
            names.pop(rng.integers(4))
        bearings = {name: _BEARINGS_DEG[name] + rng.uniform(-8, 8) for name in names}
        self.arms = {name: np.exp(1j * np.radians(90 - each)) for name, each in bearings.items()}
        """The direction in which each leads away."""
        self._phases_s = np.cumsum(rng.uniform([14, 6, 14, 6], [20, 9, 20, 9]) + _CLEARANCE_S)
        self._signal_offset_s = rng.uniform(0, self._phases_s[-1])
        self.vehicles, driving = [], []
        for time_s in np.arange(-_WARM_UP_S, duration_s + 1, STEP_S):
            if rng.random() < vehicles_an_hour / 3600 * STEP_S * arms / 4:
                self._let_in(self._new_vehicle(time_s), driving)
            self._drive(driving, time_s)
            driving = [each for each in driving if each.driven_m[-1] < each.along_m[-1] - 6]

    def _new_vehicle(self, time_s):
        rng, names = self._rng, list(_BEARINGS_DEG)
        kind = str(rng.choice(list(KINDS), p=[each.share for each in KINDS.values()]))
        entry, way_out, movement = str(rng.choice(list(self.arms))), None, None
        allowed = {"bicycle": "T", "bus": "LTR", "truck": "LTR"}.get(kind, "LTRU")
        if names[names.index(entry) - 2] not in self.arms:
            allowed = allowed.replace("T", "") or "R"
        while way_out not in self.arms or movement not in allowed:
            movement = str(rng.choice(list("ULTR"), p=[0.05, 0.18, 0.57, 0.2]))
            way_out = names[(names.index(entry) + "ULTR".index(movement)) % 4]
        through = int(rng.random() < 0.35)
        lanes = {"U": (0, 1), "L": (0, 0), "T": (1 + through, through), "R": (2, 1)}[movement]
        lanes = (CYCLE_LANE_IN, CYCLE_LANE_OUT) if kind == "bicycle" else lanes
        size_m = np.array(KINDS[kind].size_m) * rng.uniform(0.9, 1.1)
        wanted_m_s = KINDS[kind].speed_m_s * rng.lognormal(0, 0.15)
        route = self._route(entry, way_out, lanes)
        return Vehicle(kind, size_m, entry, way_out, movement, lanes, route, wanted_m_s, time_s)

    def _route(self, entry, way_out, lanes):
        inward, outward = -self.arms[entry], self.arms[way_out]
        narrow_m = 0.9 * (lanes[0] == CYCLE_LANE_IN)
        right_in, right_out = (
            lane_offset_m(lane) - narrow_m + self._rng.normal(0, 0.2) for lane in lanes
        )
        start = inward * (-STOP_LINE_M - 1j * right_in)
        end = outward * (STOP_LINE_M - 1j * right_out)
        reach_m = 11 if entry == way_out else 0.4 * abs(end - start)
        t = np.linspace(0, 1, 80)
        bend = (
            (1 - t) ** 3 * start
            + 3 * (1 - t) ** 2 * t * (start + reach_m * inward)
            + 3 * (1 - t) * t**2 * (end - reach_m * outward)
            + t**3 * end
        )
        return np.r_[start - _APPROACH_M * inward, bend, end + _APPROACH_M * outward]

    def _let_in(self, new, driving):
        lane = new.entry, new.lanes[0]
        ahead_m = [e.driven_m[-1] for e in driving if (e.entry, e.lanes[0]) == lane]
        room_m = min(ahead_m, default=100) - 14
        if room_m > 0:
            new.speed_m_s = min(new.wanted_m_s, np.sqrt(2 * _BRAKING_M_S2 * room_m))
            driving.append(new)
            self.vehicles.append(new)

    def _drive(self, driving, time_s):
        """Advances each by one step. The list is in the order in which they came."""
        in_cycle_s = (time_s + self._signal_offset_s) % self._phases_s[-1]
        phase = int(np.searchsorted(self._phases_s, in_cycle_s))
        green = phase if self._phases_s[phase] - in_cycle_s > _CLEARANCE_S else None
        ahead, last_in, last_out = {id(each): [] for each in driving}, {}, {}
        for each in driving:
            leader = last_in.get((each.entry, each.lanes[0]))
            if leader and leader.driven_m[-1] < _APPROACH_M + 16:
                ahead[id(each)].append((leader.driven_m[-1] - each.driven_m[-1], leader))
            last_in[each.entry, each.lanes[0]] = each
        inside = [each for each in driving if each.driven_m[-1] > _APPROACH_M]
        for each in sorted(inside, key=_left_m):
            if leader := last_out.get((each.way_out, each.lanes[1])):
                ahead[id(each)].append((_left_m(each) - _left_m(leader), leader))
            last_out[each.way_out, each.lanes[1]] = each
        for each in driving:
            obstacles = [
                (apart_m - (each.size_m[0] + leader.size_m[0]) / 2, leader.speed_m_s)
                for apart_m, leader in ahead[id(each)]
            ]
            to_line_m = _APPROACH_M - each.driven_m[-1] - each.size_m[0] / 2
            own_phase = 2 * (each.entry in ("East", "West")) + (each.lanes[0] == 0)
            if green != own_phase and to_line_m > each.speed_m_s**2 / 9 - 0.5:
                obstacles.append((to_line_m + 1, 0))
            each.speed_m_s = max(each.speed_m_s + STEP_S * _acceleration(each, obstacles), 0)
            each.driven_m.append(each.driven_m[-1] + STEP_S * each.speed_m_s)


def _left_m(vehicle):
    return vehicle.along_m[-1] - vehicle.driven_m[-1]


def _acceleration(vehicle, obstacles):
    """Each obstacle is a gap and a speed."""
    speed, most = vehicle.speed_m_s, KINDS[vehicle.kind].acceleration_m_s2
    closing = speed / (2 * (most * _BRAKING_M_S2) ** 0.5)
    crowding = max(
        (
            (_STANDING_GAP_M + max(speed * _HEADWAY_S + closing * (speed - other), 0))
            / max(gap_m, 0.1)
            for gap_m, other in obstacles
        ),
        default=0,
    )
    limit = vehicle.limits_m_s[int(vehicle.driven_m[-1])]
    return max(most * (1 - (speed / limit) ** 4 - crowding**2), -7)
