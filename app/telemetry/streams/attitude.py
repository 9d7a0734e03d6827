"""Converts rotations to the yaw, pitch and roll of a telemetry sample.

A rotation is a matrix whose columns are the camera's forward, right and down axes, in north, east
and down. It is not left to scipy, which is slow to load and to call for one rotation at a time.
"""

import math
from typing import NamedTuple

import numpy as np

_STEEP_DEG, _NEGLIGIBLE_LEAN_DEG = 80, 0.5


class Attitude(NamedTuple):
    """Turns about the vertical, then the camera's right axis, then the axis of its lens."""

    yaw_deg: float = math.nan
    pitch_deg: float = math.nan
    roll_deg: float = math.nan


def rotation(yaw_deg: float = 0, pitch_deg: float = 0, roll_deg: float = 0) -> np.ndarray:
    angles = np.radians([yaw_deg, pitch_deg, roll_deg])
    cos_yaw, cos_pitch, cos_roll = np.cos(angles).tolist()
    sin_yaw, sin_pitch, sin_roll = np.sin(angles).tolist()
    yaw = np.array([[cos_yaw, -sin_yaw, 0], [sin_yaw, cos_yaw, 0], [0, 0, 1]])
    pitch = np.array([[cos_pitch, 0, sin_pitch], [0, 1, 0], [-sin_pitch, 0, cos_pitch]])
    roll = np.array([[1, 0, 0], [0, cos_roll, -sin_roll], [0, sin_roll, cos_roll]])
    return yaw @ pitch @ roll


def quaternion_attitude(w: float, x: float, y: float, z: float) -> Attitude:
    """Returns the attitude of a unit quaternion. Any other stands for an unknown attitude."""
    length = math.hypot(w, x, y, z)
    if not 0.9 < length < 1.1:
        return Attitude()
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]) / length
    return attitude_of(np.eye(3) + 2 * w / length * cross + 2 * cross @ cross)


def dji_attitude(yaw_deg: float, pitch_deg: float, roll_deg: float) -> Attitude:
    """Converts the angles of a DJI gimbal, which rolls before it pitches."""
    return attitude_of(rotation(yaw_deg, 0, roll_deg) @ rotation(0, pitch_deg))


def attitude_of(matrix: np.ndarray) -> Attitude:
    (north, east, down), right, below = matrix.T.tolist()
    pitch_deg = _angle_deg(-down, math.hypot(north, east))
    is_upright = abs(right[2]) < math.radians(_NEGLIGIBLE_LEAN_DEG)
    if is_upright and abs(pitch_deg) > _STEEP_DEG:
        # Near straight down, the least lean would swing yaw and roll wildly against each other.
        return Attitude(_angle_deg(-right[0], right[1]), _angle_deg(-down, below[2]), 0)
    return Attitude(_angle_deg(east, north), pitch_deg, _angle_deg(right[2], below[2]))


def _angle_deg(sine: float, cosine: float) -> float:
    return math.degrees(math.atan2(sine, cosine))
