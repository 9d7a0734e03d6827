"""A constant-velocity Kalman filter for many boxes at once, in the pixels of the newest frame.

Speeds are over the ground: the camera's motion is taken out before each step. Noise is in
proportion to a box's size, so that the same numbers suit any height and resolution. Velocities
are in the seconds of the timestamps, and the constants in those of the scene; `pace` converts.
"""

import numpy as np

from app.registration.homography import centres, extent, magnification, project, sides
from app.tracking.pace import STRIDES

MOTION = [
    ("centre", "f8", 2),
    ("sides", "f8", 2),
    ("velocity", "f8", 2),
    ("variance", "f8", 3),  # of position, position with velocity, and velocity; both axes alike
    ("pace", "f8"),
    ("origin", "f8", 2),  # where it had its last box
    ("rest", "f8", 2),  # the ground that it has stayed near
    ("moved_s", "f8"),  # when it last left such ground
    *STRIDES,
    ("cut", "?", 4),  # the sides that the frame's edge has cut in all of its boxes
]
_BOX_NOISE, _BOX_NOISE_PX = 0.06, 0.7
_FIRST_SPEED = 4.0  # sizes a second
_ACCELERATION = 1.4
_UNKNOWN_CAMERA_ACCELERATION = 2.0
_SIZE_MEMORY_S = 0.15
_ODD_SIZE = 0.3  # a side that changes by this share is only half believed
_RESTING_REACH = 0.5
_STANDING_S = 1.0
_STANDING_SPEED = 0.6  # sizes a second


def start(state: np.ndarray, xyxy: np.ndarray, pace: float) -> None:
    state["centre"] = state["origin"] = state["rest"] = centres(xyxy)
    state["sides"], state["pace"] = sides(xyxy), pace
    state["moved_s"] = -np.inf
    state["stride_s"] = state["stride_ends"] = np.nan
    state["variance"][:, 0] = noise(state["sides"])
    state["variance"][:, 2] = (_FIRST_SPEED * pace * extent(state["sides"])) ** 2


def restart(state: np.ndarray, xyxy: np.ndarray, waited_s: np.ndarray) -> None:
    """Forgets the velocity, and allows for any that would lead from the last box to this one."""
    needed = np.linalg.norm(centres(xyxy) - state["origin"], axis=1) / waited_s
    spread = np.maximum(_FIRST_SPEED * state["pace"] * extent(state["sides"]), needed) ** 2
    state["centre"], state["velocity"] = state["origin"], 0
    position = noise(state["sides"]) + spread * waited_s**2
    state["variance"] = np.column_stack([position, spread * waited_s, spread])


def move_with_camera(
    camera: np.ndarray, points: np.ndarray, velocities: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    moved, ahead = project(camera, np.stack([points, points + velocities / 1000]))
    return moved, (ahead - moved) * 1000


def predict(state: np.ndarray, camera: np.ndarray | None, step_s: float) -> None:
    if camera is not None:
        zoom = magnification(camera, state["centre"])[:, None]
        state["centre"], state["velocity"] = move_with_camera(
            camera, state["centre"], state["velocity"]
        )
        for name in ("origin", "rest", "stride_ends"):
            state[name] = project(camera, state[name])
        state["sides"] *= zoom
        state["variance"] *= zoom**2
    state["centre"] += state["velocity"] * step_s
    acceleration = _UNKNOWN_CAMERA_ACCELERATION if camera is None else _ACCELERATION
    spread = (acceleration * extent(state["sides"])) ** 2 * state["pace"] ** 3
    transition = np.array([[1, 0, 0], [2 * step_s, 1, 0], [step_s**2, step_s, 1]])
    growth = np.outer(spread, (step_s**3 / 3, step_s**2 / 2, step_s))
    state["variance"] = state["variance"] @ transition + growth


def noise(box_sides: np.ndarray) -> np.ndarray:
    """Returns the variance of a detection's centre."""
    return (_BOX_NOISE * extent(box_sides) + _BOX_NOISE_PX) ** 2


def shift_to(state: np.ndarray, xyxy: np.ndarray, cut: np.ndarray) -> np.ndarray:
    """Returns how far each box is from its prediction, judged by the sides that the frame does not
    cut. Otherwise a parked car would seem to move as the frame's edge passes over it."""
    cut = cut | state["cut"]
    low = xyxy[..., :2] - (state["centre"] - state["sides"] / 2)
    high = xyxy[..., 2:] - (state["centre"] + state["sides"] / 2)
    return np.where(cut[..., :2], high, np.where(cut[..., 2:], low, (low + high) / 2))


def correct(state: np.ndarray, shift: np.ndarray, shift_variance: np.ndarray) -> None:
    position, both, _ = state["variance"].T
    gain, speed_gain = np.stack([position, both]) / (position + shift_variance)
    state["centre"] += gain[:, None] * shift
    state["velocity"] += speed_gain[:, None] * shift
    state["variance"] -= np.column_stack([gain * position, gain * both, speed_gain * both])


def observe(
    state: np.ndarray, xyxy: np.ndarray, cut: np.ndarray, time_s: float, step_s: np.ndarray
) -> None:
    growth, was_cut = sides(xyxy) - state["sides"], cut | state["cut"]
    is_partial = was_cut[:, :2] | was_cut[:, 2:]
    # A box that gains or loses a part of its object moves by half of that part.
    slide = ((growth * ~is_partial / 2) ** 2).sum(axis=1)
    correct(state, shift_to(state, xyxy, cut), noise(state["sides"]) + slide)
    share = 1 - np.exp(-(step_s * state["pace"])[:, None] / _SIZE_MEMORY_S)
    share = share / (1 + (growth / np.maximum(_ODD_SIZE * state["sides"], 1)) ** 2)
    growth = np.where(is_partial, growth.clip(min=0), growth * share)
    revealed = growth / 2 * (was_cut[:, 2:].astype(int) - was_cut[:, :2])
    state["cut"] &= cut
    state["sides"] += growth
    state["centre"] += revealed
    state["rest"] += revealed
    state["origin"] = state["centre"]
    strayed = np.linalg.norm(state["centre"] - state["rest"], axis=1)
    moved = ~(strayed <= _RESTING_REACH * extent(state["sides"]))
    state["rest"][moved], state["moved_s"][moved] = state["centre"][moved], time_s


def has_stayed(state: np.ndarray, time_s: float) -> np.ndarray:
    """Returns which objects have kept near one point for a second, or since they were seen."""
    return (time_s - state["moved_s"]) * state["pace"] >= _STANDING_S


def is_standing(state: np.ndarray, time_s: float) -> np.ndarray:
    speed = np.linalg.norm(state["velocity"], axis=1) / extent(state["sides"])
    return has_stayed(state, time_s) & (speed < _STANDING_SPEED * state["pace"])


def boxes(state: np.ndarray) -> np.ndarray:
    return np.hstack([state["centre"] - state["sides"] / 2, state["centre"] + state["sides"] / 2])
