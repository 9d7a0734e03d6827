"""Models of the ground that rays end on: flat at take-off height, or a grid of heights."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.telemetry.wgs84 import metres_per_degree, moved, wrapped

FARTHEST_M = 3000
_UNEVENNESS = 0.02  # of the distance from the aircraft, for ground that is taken to be flat
_MODEL_SIGMA_M, _SIGMA_PER_CELL = 1.0, 0.1
_STEEPEST = 2.0  # rise over run; a ray may step through a ridge that is steeper and thin
_LEAST_HEIGHT_M = 2.0


class FlatGround:
    """Level ground at the height of the take-off point."""

    def depths_m(self, poses: np.ndarray, across: np.ndarray, drop: np.ndarray) -> np.ndarray:
        """Returns the multiple of each of `camera.rays` that reaches the ground, or NaN."""
        meets = (drop > 1e-6) & (poses["height_m"] >= _LEAST_HEIGHT_M)
        return poses["height_m"] / np.where(meets, drop, np.nan)

    def clearance_m(self, poses: np.ndarray) -> np.ndarray:
        """Returns the aircraft's height over the ground below it."""
        return poses["height_m"]

    def height_sigma_m(self, ranges_m: np.ndarray) -> np.ndarray:
        """Returns the standard deviation of the ground's height that far from the aircraft."""
        return _UNEVENNESS * ranges_m


@dataclass(frozen=True)
class Terrain:
    """An elevation model on a grid of latitude and longitude, with the methods of `FlatGround`."""

    heights_m: np.ndarray
    """Heights above the take-off point, in rows from the north. NaN where there is none."""
    bounds: tuple[float, float, float, float]
    """The west, south, east and north of the cells' outer edges."""
    take_off_sigma_m: float = 0

    @cached_property
    def cell_m(self) -> float:
        _, south, _, north = self.bounds
        return float(metres_per_degree(north)[1] * (north - south) / len(self.heights_m))

    def height_at(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        """Interpolates the height bilinearly. Returns NaN outside the grid."""
        from scipy.ndimage import map_coordinates  # slow to load, and `detect` does without it

        (west, south, east, north), (rows, columns) = self.bounds, self.heights_m.shape
        y = (north - lat) / (north - south) * rows - 0.5
        x = wrapped(lon - west) / (east - west) * columns - 0.5
        cells = np.reshape([y, x], (2, -1))
        return map_coordinates(self.heights_m, cells, float, order=1, cval=np.nan).reshape(y.shape)

    def depths_m(self, poses: np.ndarray, across: np.ndarray, drop: np.ndarray) -> np.ndarray:
        """Marches along each ray, in steps too short to take it far under the ground."""
        lat, lon, height_m = (poses[name].astype(float) for name in ("lat", "lon", "height_m"))
        found_m, depth_m = np.full(len(poses), np.nan), np.zeros(len(poses))
        above_m, run = self.clearance_m(poses), np.abs(across)
        going = np.flatnonzero(np.isfinite(lat + height_m + run) & ~(above_m < _LEAST_HEIGHT_M))
        while len(going):
            safe_m = above_m[going] / (_STEEPEST * run[going] + np.abs(drop[going]))
            step_m = np.maximum(np.nan_to_num(safe_m, nan=5), max(self.cell_m / 4, 1))
            depth_m[going] += step_m
            under_m = self.height_at(*moved(lat[going], lon[going], across[going] * depth_m[going]))
            now_m = height_m[going] - drop[going] * depth_m[going] - under_m
            met = now_m <= 0
            ended = going[met]
            overshoot_m = step_m[met] * now_m[met] / (now_m[met] - above_m[ended])
            found_m[ended] = depth_m[ended] - overshoot_m
            above_m[going] = now_m
            going = going[~met & (depth_m[going] < FARTHEST_M)]
        return found_m

    def clearance_m(self, poses: np.ndarray) -> np.ndarray:
        return poses["height_m"] - self.height_at(poses["lat"], poses["lon"])

    def height_sigma_m(self, ranges_m: np.ndarray) -> np.ndarray:
        own_m = _MODEL_SIGMA_M + _SIGMA_PER_CELL * self.cell_m
        return np.full(len(ranges_m), np.hypot(own_m, self.take_off_sigma_m))


Ground = FlatGround | Terrain
