"""Builds parked bicycles and scooters, which face along x."""

from itertools import pairwise

import numpy as np
from figures import cloth_colour
from numpy.random import Generator
from solids import Solid, X, Y, Z, capsule, joined

_TYRE = np.array([0.1, 0.1, 0.1])
_SCOOTER_SHARE = 0.35
_WHEEL_SEGMENTS = 10


def bicycle(rng: Generator) -> Solid:
    is_scooter = rng.random() < _SCOOTER_SHARE
    wheel_m, tube_m = (0.24, 0.05) if is_scooter else (0.33, 0.028)
    paint = cloth_colour(rng)
    rear, front = Z * wheel_m - X * 0.53, Z * wheel_m + X * 0.53
    crank, saddle, stem = Z * 0.3 - X * 0.08, Z * 0.88 - X * 0.25, Z + X * 0.38
    bar = Y * 0.28 + X * rng.normal(0, 0.12)
    tubes = [(rear, crank), (rear, saddle), (crank, saddle), (crank, stem), (stem, front)]
    parts = [capsule(*ends, (tube_m, tube_m), paint) for ends in tubes]
    parts.append(capsule(stem - bar, stem + bar, (tube_m, tube_m), _TYRE))
    parts.append(capsule(saddle - X * 0.1, saddle + X * 0.12, (0.09, 0.05), _TYRE))
    if is_scooter:
        parts.append(capsule(rear + Z * 0.35, crank + Z * 0.3, (0.2, 0.17), paint))
        parts.append(capsule(front + Z * 0.2, stem - Z * 0.2, (0.13, 0.15), paint))
    angles = np.linspace(0, 2 * np.pi, _WHEEL_SEGMENTS + 1)[:, None]
    rim = wheel_m * (np.cos(angles) * X + np.sin(angles) * Z)
    for hub in (rear, front):
        parts += [capsule(*ends, (tube_m, tube_m), _TYRE) for ends in pairwise(hub + rim)]
    return joined(parts).turned(X, rng.normal(0, 8)).grounded()
