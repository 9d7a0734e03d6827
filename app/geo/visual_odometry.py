"""Fits the path that the pictures show (visual odometry) to the GPS track."""

import numpy as np

_WINDOWS_S = (6, 15, 45, 150, 600)  # each side
_GPS_WANDER_M = 0.7
_GOOD_ENOUGH = 0.05


def fit_paths(
    times_s: np.ndarray, seen_steps_m: np.ndarray, gps_steps_m: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Returns, for each time, the complex factor that rotates and scales the path in the pictures
    onto the GPS track, and its relative standard deviation.

    Each step ends at its time, and one that is NaN breaks the path. The window around each time
    widens only until the fit is good, so a hover borrows from the flying before and after it.
    """
    broken = np.isnan(seen_steps_m + gps_steps_m)
    stretches = np.cumsum(broken)
    first, last = (np.searchsorted(stretches, stretches, side) for side in ("left", "right"))
    seen_m, gps_m = (np.cumsum(np.where(broken, 0, each)) for each in (seen_steps_m, gps_steps_m))
    sums = np.pad(np.cumsum(_terms(seen_m, gps_m), axis=1), ((0, 0), (1, 0)))
    factors, sigmas = np.full(len(times_s), complex(np.nan)), np.full(len(times_s), np.inf)
    for window_s in _WINDOWS_S:
        low = np.maximum(np.searchsorted(times_s, times_s - window_s), first)
        high = np.minimum(np.searchsorted(times_s, times_s + window_s, "right"), last)
        factor, sigma = _fit_means((sums[:, high] - sums[:, low]) / (high - low))
        better = (sigmas > _GOOD_ENOUGH) & (sigma < sigmas)
        factors[better], sigmas[better] = factor[better], sigma[better]
    return factors, sigmas


def fit_path(seen_m: np.ndarray, gps_m: np.ndarray) -> tuple[complex, float]:
    """Returns one such factor and its standard deviation, for points of a path in any order."""
    factor, sigma = _fit_means(_terms(seen_m, gps_m).mean(axis=1))
    return complex(factor), float(sigma)


def _terms(seen_m: np.ndarray, gps_m: np.ndarray) -> np.ndarray:
    return np.array([seen_m, gps_m, np.abs(seen_m) ** 2, np.abs(gps_m) ** 2, seen_m.conj() * gps_m])


def _fit_means(means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Solves the least-squares fit from the means of the `_terms`."""
    seen, gps, seen_squared, gps_squared, both = means
    seen_m2 = (seen_squared.real - np.abs(seen) ** 2).clip(min=1e-3)
    gps_m2 = (gps_squared.real - np.abs(gps) ** 2).clip(min=1e-3)
    factor = (both - seen.conj() * gps) / seen_m2
    unexplained_m2 = (gps_m2 - np.abs(factor) ** 2 * seen_m2).clip(min=0)
    return factor, np.sqrt((unexplained_m2 + _GPS_WANDER_M**2) / gps_m2)


def best_offset(offsets_s: np.ndarray, costs: np.ndarray, slack: float) -> tuple[float, float]:
    """Returns the offset of least cost, and half the range of those that are about as good."""
    good_s = offsets_s[costs <= 1.15 * np.nanmin(costs) + slack]
    return float(offsets_s[np.nanargmin(costs)]), float(np.ptp(good_s)) / 2


def mean_costs(costs: np.ndarray) -> np.ndarray:
    """Returns each row's mean, or NaN for a row with under half as many costs as the fullest."""
    counts = np.isfinite(costs).sum(axis=1)
    enough = counts >= max(counts.max(initial=0) / 2, 1)
    return np.nansum(costs, axis=1) / np.where(enough, counts, np.nan)
