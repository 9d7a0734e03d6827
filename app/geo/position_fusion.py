"""Fuses the positions from many views of an object into one estimate."""

import numpy as np

from app.geo.projection import GROUND_POINT, NoPositionReason
from app.telemetry.wgs84 import apart_m, moved

ESTIMATE = np.dtype(
    [
        *GROUND_POINT.descr,
        ("time_s", "<f8"),  # when it was there
        ("moving", "?"),
        ("stray_m", "<f4"),  # how far from there its farthest reliable view lay
    ]
)
SHARED_ERROR_RADII, SEPARATE_ERROR_RADII = 0.6, 1.0
"""How many radii a stationary object's views may lie from their mean. The first is for views from
one overflight, which share most of their error, and the second for separate ones."""
_STANDING_SHARE = 0.85
_UNRELIABLE_WEIGHT = 0.05


def fuse(
    views: np.ndarray,
    owners: np.ndarray,
    rank: np.ndarray,
    unreliable: np.ndarray,
    within_radii: float,
) -> np.ndarray:
    """Returns one ESTIMATE for each object, from an ESTIMATE for each view. `owners` says which
    object each view is of, counting from 0.

    A stationary object is at the weighted mean of its views. A moving one is where its located view
    of lowest `rank` has it. The radius does not shrink with more views, as GPS and compass err
    alike in them all. An `unreliable` view, such as one that the frame's edge cuts, has little
    weight.
    """
    located = views["lack"] == NoPositionReason.NONE
    order = np.lexsort((rank, views["lack"] == NoPositionReason.FIX, ~located, owners))
    leads = order[np.unique(owners[order], return_index=True)[1]]
    estimates = views[leads]
    errors_m, sizes_m = np.nan_to_num(views["error_m"], nan=1), np.nan_to_num(views["size_m"])
    scatters_m = errors_m - views["bias_m"]
    weights = located * np.where(unreliable, _UNRELIABLE_WEIGHT, 1) / scatters_m**2
    totals = np.bincount(owners, weights)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(owners, weights * values) / np.where(totals > 0, totals, np.nan)

    offsets_m = np.where(located, apart_m(estimates.take(owners), views), 0)
    middles_m = mean(offsets_m.real) + 1j * mean(offsets_m.imag)
    strays_m = np.nan_to_num(np.abs(offsets_m - middles_m[owners]))
    largest_m = np.zeros(len(estimates))  # a sliver of an object can be as far off as it is large
    np.maximum.at(largest_m, owners, sizes_m)
    allowed_m = within_radii * scatters_m + unreliable * largest_m[owners]
    agrees = (strays_m <= allowed_m) & ~views["moving"]
    stood = (mean(agrees) >= _STANDING_SHARE) & agrees[leads]
    np.maximum.at(
        estimates["stray_m"], owners[located & ~unreliable], strays_m[located & ~unreliable]
    )
    estimates["moving"] = located[leads] & ~stood
    estimates["size_m"] = mean(sizes_m)
    estimates["bias_m"][stood] = mean(views["bias_m"])[stood]
    estimates["error_m"][stood] = np.hypot(mean(errors_m), 1.5 * np.sqrt(mean(strays_m**2)))[stood]
    estimates["lat"], estimates["lon"] = moved(
        estimates["lat"], estimates["lon"], np.where(stood, middles_m, 0)
    )
    return estimates


def estimates_of(ground_points: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """Returns an ESTIMATE for each GROUND_POINT that was seen at those times."""
    estimates = np.zeros(len(ground_points), ESTIMATE)
    estimates[list(GROUND_POINT.names or ())], estimates["time_s"] = ground_points, times_s
    return estimates


def unlocated(count: int) -> np.ndarray:
    """Returns that many ESTIMATE records that have no position at all."""
    estimates = np.zeros(count, ESTIMATE)
    estimates["lat"] = estimates["lon"] = estimates["error_m"] = estimates["size_m"] = np.nan
    estimates["lack"] = NoPositionReason.FIX
    return estimates
