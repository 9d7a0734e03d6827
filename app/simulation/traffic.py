"""Fills the simulated town with vehicles and people, and says where each is at any time."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from app.simulation import town

CLASSES = ("person", "car", "truck", "bus")

Colour = tuple[int, int, int]
_SIZES_M = {"person": (0.8, 1.2), "car": (4.4, 1.9), "truck": (7.6, 2.5), "bus": (11.5, 2.6)}
_COLOURS: tuple[Colour, ...] = (
    (232, 232, 230), (180, 184, 190), (36, 38, 44), (176, 36, 36),
    (40, 76, 156), (226, 182, 44), (226, 226, 234), (46, 116, 110),
)  # fmt: skip

# Every lane moves at one speed and a platoon fills under half of a block, so platoons on
# crossing roads take the junctions in turn.
_SPEED_M_S = 8.0
_LANE_OFFSET_M = 2.5
_BLOCK_M = town.ROADS_M[1] - town.ROADS_M[0]
_PLATOON_M = 26.0
_STROLL_M = 6.0


@dataclass(frozen=True)
class Actor:
    kind: str
    colour: Colour
    size_m: tuple[float, float]
    """This is its length along its heading, and its width across it."""
    start_m: tuple[float, float]
    heading_rad: float
    speed_m_s: float

    def position_m(self, time_s: float) -> np.ndarray:
        direction = np.array([math.cos(self.heading_rad), math.sin(self.heading_rad)])
        travelled_m = self.speed_m_s * time_s
        if self.kind == "person":  # to and fro, clear of the traffic at the junctions
            travelled_m = _STROLL_M * math.sin(travelled_m / _STROLL_M)
        return self.start_m + direction * travelled_m


def populate(rng: Generator) -> list[Actor]:
    actors = []

    def add(kind: str, start_m: tuple[float, float], heading_rad: float, speed_m_s: float) -> None:
        length, width = np.array(_SIZES_M[kind]) * rng.uniform(0.92, 1.08)
        colour = _COLOURS[rng.integers(len(_COLOURS))]
        actors.append(Actor(kind, colour, (length, width), start_m, heading_rad, speed_m_s))

    for x, y in town.CAR_PARKS_M:
        for bay in np.flatnonzero(rng.random(town.BAYS) < 0.65):
            start_m = (x + (bay + 0.5) * town.BAY_WIDTH_M, y + town.BAY_LENGTH_M / 2)
            add("car", start_m, rng.choice([-1, 1]) * math.pi / 2 + rng.normal(0, 0.04), 0)
    for road in town.ROADS_M:
        for quarter in range(4):
            heading = quarter * math.pi / 2
            for kind, along in _platoons(rng, first_m=town.ROADS_M[0] + quarter % 2 * _BLOCK_M / 2):
                add(kind, _road_point(road, quarter, along, _LANE_OFFSET_M), heading, _SPEED_M_S)
            pace = rng.uniform(1.0, 1.6)
            for along in np.flatnonzero(rng.random(town.SIDE_M // 4) < 0.2) * 4.0:
                if min(abs(along - crossing) for crossing in town.ROADS_M) > _STROLL_M + 8:
                    offset = town.ROAD_HALF_WIDTH_M + rng.uniform(0.9, town.PAVEMENT_M - 0.9)
                    add("person", _road_point(road, quarter, along, offset), heading, pace)
    return actors


def _platoons(rng: Generator, first_m: float) -> list[tuple[str, float]]:
    vehicles = []
    for middle in (first_m, first_m + _BLOCK_M):
        rear = middle - _PLATOON_M / 2 + rng.uniform(0, 3)
        while True:
            kind = str(rng.choice(["car", "truck", "bus"], p=[0.76, 0.14, 0.1]))
            length = _SIZES_M[kind][0]
            if rear + length > middle + _PLATOON_M / 2:
                break
            vehicles.append((kind, rear + length / 2))
            rear += length + rng.uniform(2.5, 6)
    return vehicles


def _road_point(road_m: float, quarter: int, along_m: float, right_m: float) -> tuple[float, float]:
    """Returns a point right of a road's centre line. `quarter` faces east, south, west or north."""
    across = road_m + (right_m if quarter in (0, 3) else -right_m)
    along = along_m if quarter < 2 else -along_m
    return (across, along) if quarter % 2 else (along, across)
