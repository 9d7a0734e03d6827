"""Makes one position of the many views of an object."""

import numpy as np

from app.geo.projection import LANDING, Lack
from app.telemetry.wgs84 import apart_m, moved

PLACING = np.dtype(
    [
        *LANDING.descr,
        ("time_s", "<f8"),  # when it was there
        ("moving", "?"),
        ("stray_m", "<f4"),  # the farthest that any whole view of it lay from there
    ]
)
SHARED_ERROR_RADII, SEPARATE_ERROR_RADII = 0.6, 1.0
"""How far a standing object's views may lie from their mean: those of one pass, which share most
of their error, and those of several passes or stills."""
_STANDING_SHARE = 0.85
_DOUBTFUL_WEIGHT = 0.05


def combine(
    views: np.ndarray,
    owners: np.ndarray,
    rank: np.ndarray,
    doubtful: np.ndarray,
    within_radii: float,
) -> np.ndarray:
    """A PLACING for each of the owners, who are numbered from 0, from PLACINGs of theirs.

    What stood still is at the weighted mean. What moved is where the placed view of lowest `rank`
    has it. The radius does not shrink with more views, as GPS and compass err alike in them all.
    A `doubtful` view, such as one that the frame's edge cuts, has little say.
    """
    placed = views["lack"] == Lack.NONE
    order = np.lexsort((rank, views["lack"] == Lack.FIX, ~placed, owners))
    leads = order[np.unique(owners[order], return_index=True)[1]]
    placings = views[leads]
    errors_m, sizes_m = np.nan_to_num(views["error_m"], nan=1), np.nan_to_num(views["size_m"])
    weights = placed * np.where(doubtful, _DOUBTFUL_WEIGHT, 1) / errors_m**2
    totals = np.bincount(owners, weights)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(owners, weights * values) / np.where(totals > 0, totals, np.nan)

    offsets_m = np.where(placed, apart_m(placings[owners], views), 0)
    middles_m = mean(offsets_m.real) + 1j * mean(offsets_m.imag)
    strays_m = np.nan_to_num(np.abs(offsets_m - middles_m[owners]))
    largest_m = np.zeros(len(placings))  # a sliver of an object can be as far off as it is large
    np.maximum.at(largest_m, owners, sizes_m)
    agrees = (strays_m <= within_radii * errors_m + doubtful * largest_m[owners]) & ~views["moving"]
    stood = (mean(agrees) >= _STANDING_SHARE) & agrees[leads]
    np.maximum.at(placings["stray_m"], owners[placed & ~doubtful], strays_m[placed & ~doubtful])
    placings["moving"] = placed[leads] & ~stood
    placings["size_m"] = mean(sizes_m)
    placings["error_m"][stood] = np.hypot(mean(errors_m), 1.5 * np.sqrt(mean(strays_m**2)))[stood]
    placings["lat"], placings["lon"] = moved(
        placings["lat"], placings["lon"], np.where(stood, middles_m, 0)
    )
    return placings


def placings_of(landings: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    placings = np.zeros(len(landings), PLACING)
    placings[list(LANDING.names or ())], placings["time_s"] = landings, times_s
    return placings


def nowhere(count: int) -> np.ndarray:
    placings = np.zeros(count, PLACING)
    placings["lat"] = placings["lon"] = placings["error_m"] = placings["size_m"] = np.nan
    placings["lack"] = Lack.FIX
    return placings
