"""Looks in the paths for signs that speeds would be wrong: a sped-up video, or a tilted camera."""

import numpy as np

from app.flight.counts.views import View
from app.flight.store.flight import Facts
from app.registration.homography import magnification, project

_MOST_SAMPLES = 100_000
_LEAST_TRACKS, _LEAST_STEPS = 5, 30
_MOVING_M_S = 3.0
_MOST_USUAL_SPEED_M_S = 50.0  # no road's median is 180 km/h
_MOST_USUAL_ACCELERATION_M_S2 = 9.0  # an emergency stop, which 15% of all steps cannot be
_LEAST_RISE, _STRAIGHT = 0.2, 0.98  # of the picture's height; of the path's length
_MAD_TO_ERROR = 1.86  # 1.48 makes it a standard deviation, and a median errs 1.25 times a mean
_MOST_GROWTH = 0.1  # from the top of the picture to its bottom, as a wide lens gives at 8 degrees


def is_sped_up(samples: np.ndarray, view: View, facts: Facts) -> bool:
    """Takes PATH_SAMPLE records and a view with a scale. Returns whether things move as nothing on
    a road can. Acceleration grows with the square of the speed-up, so it shows that first."""
    samples = _some(samples)
    points = project(view.plane.to_ground, view.pixels(samples)) @ (1, 1j)
    steps_s = np.diff(facts.true_s(samples["time_s"]))
    steps_s[(np.diff(samples["track"]) != 0) | (steps_s < 0.2)] = np.nan
    velocities = np.diff(points) * (1 / steps_s)
    velocities[~(np.abs(velocities) > _MOVING_M_S)] = np.nan
    accelerations = np.abs(np.diff(velocities)) / ((steps_s[1:] + steps_s[:-1]) / 2)
    return (
        _percentile(np.abs(velocities), 50) > _MOST_USUAL_SPEED_M_S
        or _percentile(accelerations, 85) > _MOST_USUAL_ACCELERATION_M_S2
    )


def looks_tilted(samples: np.ndarray, view: View) -> bool:
    """Returns whether vehicles that drive straight up or down the picture change their size."""
    samples = _some(samples)
    points = view.pixels(samples) @ (1, 1j)
    lengths = samples["length"] * magnification(
        view.homographies(samples["keyframe"]), samples["xy"]
    )
    firsts = np.flatnonzero(np.diff(samples["track"], prepend=-1))
    lasts = np.flatnonzero(np.diff(samples["track"], append=-1))
    travelled = np.r_[0, np.nan_to_num(np.abs(np.diff(points))).cumsum()]
    chords = points[lasts] - points[firsts]
    rises = chords.imag / view.size[1]
    is_straight = np.abs(chords) > _STRAIGHT * (travelled[lasts] - travelled[firsts])
    used = is_straight & (np.abs(rises) > _LEAST_RISE)
    growths = np.log(lengths[lasts[used]] / lengths[firsts[used]]) / rises[used]
    if len(growths) < _LEAST_TRACKS:
        return False
    standard_error = (
        _MAD_TO_ERROR * np.median(np.abs(growths - np.median(growths))) / len(growths) ** 0.5
    )
    return bool(abs(np.median(growths)) - 2 * standard_error > _MOST_GROWTH)


def _some(samples: np.ndarray) -> np.ndarray:
    """Returns all the samples of enough tracks, from all through the flight."""
    return samples[samples["track"] % (len(samples) // _MOST_SAMPLES + 1) == 0]


def _percentile(values: np.ndarray, percent: float) -> float:
    """Returns 0 if too few of the values are known."""
    known = values[np.isfinite(values)]
    return float(np.percentile(known, percent)) if len(known) >= _LEAST_STEPS else 0.0
