"""Short distances on WGS 84, as complex metres: east is the real part, and north the imaginary."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

_RADIUS_M, _ECCENTRICITY_SQUARED = 6_378_137.0, 0.00669437999014


class LatLon(NamedTuple):
    lat: float
    lon: float


def wrapped(degrees: ArrayLike) -> np.ndarray:
    """From -180 to 180."""
    return (np.asarray(degrees) + 180) % 360 - 180


def metres_per_degree(lat: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Eastward, and northward."""
    shrink = 1 - _ECCENTRICITY_SQUARED * np.sin(np.radians(lat)) ** 2
    across_m = np.radians(_RADIUS_M) / np.sqrt(shrink)
    return across_m * np.cos(np.radians(lat)), across_m * (1 - _ECCENTRICITY_SQUARED) / shrink


def offset_m(
    from_lat: ArrayLike, from_lon: ArrayLike, lat: ArrayLike, lon: ArrayLike
) -> np.ndarray:
    east, north = metres_per_degree(from_lat)
    return east * wrapped(np.subtract(lon, from_lon)) + 1j * north * np.subtract(lat, from_lat)


def moved(lat: ArrayLike, lon: ArrayLike, by_m: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of `offset_m`."""
    (east, north), shift_m = metres_per_degree(lat), np.asarray(by_m)
    return lat + shift_m.imag / north, wrapped(lon + shift_m.real / east)


def apart_m(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """From one array of records with `lat` and `lon` to another."""
    return offset_m(first["lat"], first["lon"], second["lat"], second["lon"])


def bearing_deg(by_m: ArrayLike) -> np.ndarray:
    return (90 - np.angle(np.asarray(by_m), deg=True)) % 360
