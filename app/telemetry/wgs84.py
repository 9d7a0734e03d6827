"""Converts between latitude and longitude on WGS 84 and short offsets in metres.

An offset is a complex number: east is the real part, and north the imaginary. Offsets are linear in
latitude and longitude, like the grids that terrain and base maps are resampled to. They are not
left to pyproj.Geod, which takes 15 times as long, since projecting boxes and aligning a log need
millions of them. Within 200 m, and up to 70° of latitude, the two agree to 2 cm.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

_RADIUS_M, _ECCENTRICITY_SQUARED = 6_378_137.0, 0.00669437999014


class LatLon(NamedTuple):
    lat: float
    lon: float


def first_fix(records: np.ndarray) -> LatLon | None:
    """Returns the first known position among records with `lat` and `lon`, if there is one."""
    fixes = records[np.isfinite(records["lat"])]
    return LatLon(*fixes[["lat", "lon"]][0].tolist()) if len(fixes) else None


def wrapped(degrees: ArrayLike) -> np.ndarray:
    """Returns the same angles in the range from -180 to 180 degrees."""
    return (np.asarray(degrees) + 180) % 360 - 180


def metres_per_degree(lat: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Returns the length of one degree of longitude, and of latitude, at that latitude."""
    shrink = 1 - _ECCENTRICITY_SQUARED * np.sin(np.radians(lat)) ** 2
    across_m = np.radians(_RADIUS_M) / np.sqrt(shrink)
    return across_m * np.cos(np.radians(lat)), across_m * (1 - _ECCENTRICITY_SQUARED) / shrink


def offset_m(
    from_lat: ArrayLike, from_lon: ArrayLike, lat: ArrayLike, lon: ArrayLike
) -> np.ndarray:
    """Returns the offset from the first position to the second."""
    east, north = metres_per_degree(from_lat)
    return east * wrapped(np.subtract(lon, from_lon)) + 1j * north * np.subtract(lat, from_lat)


def moved(lat: ArrayLike, lon: ArrayLike, by_m: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Returns the latitude and longitude at that offset from a position."""
    (east, north), shift_m = metres_per_degree(lat), np.asarray(by_m)
    return lat + shift_m.imag / north, wrapped(lon + shift_m.real / east)


def apart_m(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Returns the offsets from one array of records with `lat` and `lon` to another."""
    return offset_m(first["lat"], first["lon"], second["lat"], second["lon"])


def bearing_deg(by_m: ArrayLike) -> np.ndarray:
    """Returns the direction of an offset, clockwise from north."""
    return (90 - np.angle(np.asarray(by_m), deg=True)) % 360
