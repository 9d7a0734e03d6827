"""Finds the time offset of a flight log by matching it to the flight's known GPS track."""

import numpy as np

from app.geo.visual_odometry import best_offset, mean_costs
from app.telemetry.samples import Series
from app.telemetry.wgs84 import apart_m, metres_per_degree

_ZONES_S = np.arange(-14 * 4, 14 * 4 + 1) * 900.0
_CLOCK_ERROR_S, _FINE_S = 120, 3
_MOST_FIXES = 150
_COMPARED = ["time_s", "lat", "lon", "height_m"]
_SAME_TRACK_M, _SLACK_M = 4.0, 0.15


def offset_by_track(
    log: np.ndarray, fixes: np.ndarray, *, clock_known: bool
) -> tuple[float, float] | None:
    """Returns the seconds to add to the log's times so that it flies where the `fixes` did, and
    their uncertainty. Returns None for a log of another flight. A camera's clock may be in any time
    zone."""
    fixes, series = fixes[:: len(fixes) // _MOST_FIXES + 1], Series(log[_COMPARED])
    low_s, high_s = fixes["time_s"][0] - log["time_s"][-1], fixes["time_s"][-1] - log["time_s"][0]
    if clock_known:
        offsets_s = (_ZONES_S[:, None] + np.arange(-_CLOCK_ERROR_S, _CLOCK_ERROR_S, 0.5)).ravel()
        offsets_s = offsets_s[(offsets_s >= low_s) & (offsets_s <= high_s)]
    else:
        offsets_s = np.linspace(low_s, high_s, min(int(2 * (high_s - low_s)) + 2, 20_000))

    def costs_m(offsets_s: np.ndarray) -> np.ndarray:
        logged = series.at((fixes["time_s"] - offsets_s[:, None]).ravel()).reshape(-1, len(fixes))
        climbs_m = np.nan_to_num(logged["height_m"] - fixes["height_m"])
        return mean_costs(np.hypot(np.abs(apart_m(fixes, logged)), climbs_m))

    rough_m = costs_m(offsets_s)
    if not np.isfinite(rough_m).any():
        return None
    rough_s, sigma_s = best_offset(offsets_s, rough_m, _SLACK_M)
    if sigma_s > _FINE_S and clock_known:  # a hover fits at many, so the clocks decide
        good_s = offsets_s[rough_m <= 1.15 * np.nanmin(rough_m) + _SLACK_M]
        off_zone_s = np.abs((good_s + 450) % 900 - 450)
        offset_s, least_m = float(good_s[np.lexsort((abs(good_s), off_zone_s))[0]]), rough_m
    else:
        offsets_s = rough_s + np.arange(-_FINE_S, _FINE_S, 0.05)
        offset_s, fine_sigma_s = best_offset(offsets_s, least_m := costs_m(offsets_s), _SLACK_M)
        sigma_s = max(sigma_s, fine_sigma_s)
    rounding_m = np.nanmax(fixes["rounding_deg"]) * metres_per_degree(0)[1]
    return (offset_s, sigma_s) if np.nanmin(least_m) <= _SAME_TRACK_M + rounding_m else None
