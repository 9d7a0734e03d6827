"""Estimates how fast time runs in the pictures, since a hyperlapse's timestamps do not say.

Speed alone cannot tell a motorway from a street that is sped up. Acceleration can: grip and muscle
limit it everywhere, and it grows with the square of the speed-up. Both are measured over strides
of a fixed length, so the estimate does not depend on the frame rate.
"""

from collections import deque
from statistics import median

import numpy as np

from app.registration.homography import extent

STRIDES = [
    ("stride_s", "f8", 2),  # when its last stride began and ended, or NaN before it has one
    ("stride_ends", "f8", (2, 2)),  # where it was then
]
_STRIDE = 1.5  # sizes
_FAST_SPEED = 9.0  # sizes a second: a car on a motorway
_BRISK_ACCELERATION = 0.35  # the root of its spectral density, as in the Kalman filter
_STRIDES_KEPT, _STRIDES_ASSUMED = 150, 6


def last_stride_s(tracks: np.ndarray) -> np.ndarray:
    """Returns when each track ended its last stride, or NaN if it has never gone so far."""
    began_s, ended_s = tracks["stride_s"].T
    return np.where(np.isnan(began_s), np.nan, ended_s)


class Pace:
    def __init__(self) -> None:
        self.factor = 1.0
        """The seconds that pass in the scene for each second of the timestamps. It is never under
        1: slow motion is as easy to follow as slow traffic, and looks the same."""
        self._estimates = deque([1.0] * _STRIDES_ASSUMED, _STRIDES_KEPT)

    def learn(self, tracks: np.ndarray, followed: np.ndarray, time_s: float) -> None:
        """Ends the stride of each followed track that has gone far enough, and learns from it."""
        times_s, ends, size = tracks["stride_s"], tracks["stride_ends"], extent(tracks["sides"])
        gone = np.linalg.norm(tracks["centre"] - ends[:, 1], axis=1)
        rows = np.flatnonzero(followed & ~(gone < _STRIDE * size))
        if not len(rows):
            return
        three_times_s = np.column_stack([times_s[rows], np.full(len(rows), time_s)])
        three_points = np.hstack([ends[rows], tracks["centre"][rows, None]])
        times_s[rows], ends[rows] = three_times_s[:, 1:], three_points[:, 1:]

        lasted_s = np.diff(three_times_s)
        velocities = np.diff(three_points, axis=1) / (lasted_s * size[rows, None])[..., None]
        by_speed = np.linalg.norm(velocities[:, 1], axis=1) / _FAST_SPEED
        # White acceleration of density q changes a stride's velocity by q (t1 + t2) / 3 an axis.
        change = ((velocities[:, 1] - velocities[:, 0]) ** 2).mean(axis=1)
        by_acceleration = np.cbrt(3 * change / lasted_s.sum(axis=1) / _BRISK_ACCELERATION**2)
        estimates = np.fmax(by_speed, by_acceleration)
        self._estimates.extend(estimates[np.isfinite(estimates)].tolist())
        self.factor = max(median(self._estimates), 1)
