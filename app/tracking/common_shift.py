"""Finds a jolt of the camera that registration has missed, from the boxes alone.

Over water, or where the ground is blurred, no registration says how the camera moved. A steady pan
is then part of each track's velocity, but a change in it throws all predictions off together.
"""

import numpy as np

from app.registration.homography import centres, extent, sides
from app.tracking.observations import Observation

_LEAST_VOTERS, _MOST_VOTERS = 5, 40
_REACH, _AGREEMENT = 3.5, 0.3  # sizes
_CAMERA_ACCELERATION = 30.0  # sizes a second squared
_SHAPE_NOISE = 0.15  # of the logarithm
_NEEDLESS = 0.6  # the share of predictions that hold without any shift
_MUCH_BETTER, _VOTES_IF_SUDDEN = 1.3, 3.0


def common_shift(tracks: np.ndarray, seen: Observation, step_s: float) -> np.ndarray | None:
    """Returns the shift in pixels that puts far more of these predictions on a box of their shape,
    or None. Each track votes for its offset to each such box nearby. `step_s` is in the
    scene's seconds."""
    xyxy = seen.found.xyxy[~seen.cut.any(axis=1)]
    if min(len(tracks), len(xyxy)) < _LEAST_VOTERS:
        return None
    tracks = tracks[:: 1 + len(tracks) // _MOST_VOTERS]
    size = extent(tracks["sides"])
    offsets = centres(xyxy) @ (1, 1j) - (tracks["centre"] @ (1, 1j))[:, None]
    distances = np.abs(offsets) / size[:, None]
    if (distances.min(axis=1) < _AGREEMENT).mean() > _NEEDLESS:
        return None
    rows, columns = np.nonzero(distances < _REACH)
    resized = np.log(np.maximum(sides(xyxy[columns]), 1) / np.maximum(tracks["sides"][rows], 1))
    weights = np.exp(-((resized / _SHAPE_NOISE) ** 2).sum(axis=1) / 2)
    best = np.argsort(-weights, kind="stable")[: 5 * _MOST_VOTERS]
    votes, spreads = offsets[rows, columns][best], _AGREEMENT * size[rows[best]]
    candidates = np.append(0, votes)
    support = weights[best] * np.exp(-((np.abs(candidates[:, None] - votes) / spreads) ** 2) / 2)
    totals = support.sum(axis=1)
    # A row of parked cars also fits one bay along, so a sudden shift needs more proof.
    plausible_px = _CAMERA_ACCELERATION * step_s**2 / 2 * size.mean()
    is_sudden = abs(candidates[totals.argmax()]) > plausible_px
    needed = _MUCH_BETTER * totals[0] + _VOTES_IF_SUDDEN * is_sudden
    if totals.max() < max(needed, _LEAST_VOTERS / 2, len(tracks) / 5):
        return None
    shift = np.average(votes, weights=support[totals.argmax()])
    return np.array([shift.real, shift.imag])
