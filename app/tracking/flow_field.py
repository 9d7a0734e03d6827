"""Remembers how objects moved at each place in view, to guess the velocity of a new track there."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from app.registration.homography import extent
from app.tracking import kalman

_SAMPLES_KEPT = 1200
_NEIGHBOURS = 24
# A sample speaks for its own lane: far ahead and behind, but not far to the side. In sizes.
_REACH_ALONG, _REACH_ACROSS = 5.0, 0.6
_STANDING_REACH = 1.2
# How much the velocities in one lane differ, as shares of the speed.
_SPREAD_ALONG, _SPREAD_ACROSS = 0.17, 0.06
_LEAST_SPREAD = 0.12  # sizes
_MOST_BELIEF = 0.92


class Flow(NamedTuple):
    """Samples of movement, in the pixels of the newest frame."""

    centres: np.ndarray = np.zeros((0, 2))
    velocities: np.ndarray = np.zeros((0, 2))
    weights: np.ndarray = np.zeros(0)

    def joined(self, newer: "Flow") -> "Flow":
        return Flow(*map(np.concatenate, zip(self, newer, strict=True)))

    def newest(self) -> "Flow":
        return Flow(*(each[-_SAMPLES_KEPT:] for each in self))

    def top_speed(self) -> float:
        """Returns a little more than the fastest sample's speed."""
        return 1.2 * np.abs(self.velocities @ (1, 1j)).max(initial=0)

    def moved(self, camera: np.ndarray) -> "Flow":
        centres, velocities = kalman.move_with_camera(camera, self.centres, self.velocities)
        in_front = np.isfinite(velocities).all(axis=1)
        return Flow(centres[in_front], velocities[in_front], self.weights[in_front])


def expected_steps(
    flow: Flow,
    owners: np.ndarray,
    tracks: np.ndarray,
    waited_s: np.ndarray,
    rows: np.ndarray,
    steps: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the probability density of each step, by the flow around its track, and how far that
    flow is to be believed. Steps are in sizes, and `rows` gives their tracks. `owners` gives
    the tracks of the first samples, which must not vouch for themselves."""
    if not (len(flow.weights) and len(rows)):
        return np.zeros(len(rows)), np.zeros(len(rows))
    count = min(_NEIGHBOURS, len(flow.weights))
    asked, rows = np.unique(rows, return_inverse=True)
    origins, size = tracks["origin"][asked], extent(tracks["sides"][asked])[:, None]
    tree = KDTree(flow.centres, leafsize=32, balanced_tree=False, compact_nodes=False)
    near = tree.query(origins, count)[1].reshape(-1, count)
    # As complex numbers, a division by the heading gives the parts along it and across it.
    velocities = (flow.velocities @ (1, 1j))[near]
    turn = np.exp(-1j * np.angle(velocities))
    offsets = ((flow.centres @ (1, 1j))[near] - (origins @ (1, 1j))[:, None]) * turn / size
    in_lane = _bell(offsets, _REACH_ALONG, _REACH_ACROSS)
    beside = _bell(offsets, _STANDING_REACH, _STANDING_REACH)
    weights = np.where(velocities == 0, beside, in_lane) * flow.weights[near]
    weights *= np.append(owners, -1).take(near, mode="clip") != asked[:, None]
    total = weights.sum(axis=1)

    lengths = np.abs(velocities) * waited_s[asked, None] / size
    along = np.hypot(_SPREAD_ALONG * lengths, _LEAST_SPREAD)
    across = np.hypot(_SPREAD_ACROSS * lengths, _LEAST_SPREAD)
    peaks = weights / (total[:, None] + 1e-9) / (2 * np.pi * along * across)
    errors = (steps @ (1, 1j))[:, None] * turn[rows] - lengths[rows]
    density = (peaks[rows] * _bell(errors, along[rows], across[rows])).sum(axis=1)
    return density, (_MOST_BELIEF * total / (total + 0.5))[rows]


def _bell(offsets: np.ndarray, along: float | np.ndarray, across: float | np.ndarray) -> np.ndarray:
    return np.exp(-np.minimum((offsets.real / along) ** 2 + (offsets.imag / across) ** 2, 60) / 2)
