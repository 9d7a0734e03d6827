"""Maps one picture's pixels to metres on level ground, from the camera's pose or a known length."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from app.geo.camera import lens_is_assumed, normalized_points
from app.geo.projection import reach_m, yaw_is_unchecked
from app.geo.terrain import Ground
from app.registration.homography import project
from app.telemetry.wgs84 import LatLon, first_fix, moved

_GRID = (np.mgrid[:7, :7].reshape(2, -1).T + 0.5) / 7
_LEAST_POINTS = 14  # two rows of the grid
_VEHICLE_MIDDLE_M = 0.75  # a box's centre is about this far above the road


@dataclass(frozen=True)
class GroundPlane:
    """Without a pose or a known length, it is the picture itself, with north at the top."""

    to_ground: np.ndarray = field(default_factory=lambda: np.diag([1.0, -1.0, 1.0]))
    """The homography from pixels to east and north."""
    scale_from: str = ""
    """Either "telemetry" or "a known distance" if the units are metres, and otherwise empty."""
    has_tilt: bool = False
    """Whether the camera's tilt is known. If not, it is taken to look straight down."""
    has_north: bool = False
    origin: LatLon | None = None
    """The position of its zero, if that, the scale and north are all known."""

    @staticmethod
    def of_pose(pose: np.ndarray, size: tuple[int, int], ground: Ground) -> "GroundPlane | None":
        """Takes an array of one POSE, and returns the plane in which the middles of vehicles move.
        It returns None if the height or the tilt is not known."""
        has_north = bool(np.isfinite(pose["yaw_deg"][0]) and not yaw_is_unchecked(pose)[0])
        poses, pixels = np.repeat(pose, len(_GRID)), _GRID * size
        poses["yaw_deg"] = poses["yaw_deg"] if has_north else 0
        poses["height_m"] -= _VEHICLE_MIDDLE_M
        offsets_m = reach_m(poses, normalized_points(poses, size, pixels), ground)
        pixels, offsets_m = pixels[np.isfinite(offsets_m)], offsets_m[np.isfinite(offsets_m)]
        if len(pixels) < _LEAST_POINTS:
            return None
        to_ground, _ = cv2.findHomography(pixels, np.column_stack([offsets_m.real, offsets_m.imag]))
        to_ground *= np.sign(to_ground[2] @ (*pixels[-1], 1))  # the top corner may show sky
        scale_from = "" if lens_is_assumed(pose)[0] else "telemetry"
        origin = first_fix(pose) if has_north and scale_from else None
        return GroundPlane(to_ground, scale_from, True, has_north, origin)

    def seen_from(self, to_own_pixels: np.ndarray) -> "GroundPlane":
        """Returns the same plane for another picture, given the homography from that to this."""
        return replace(self, to_ground=self.to_ground @ to_own_pixels)

    def scaled(self, ends: np.ndarray, metres: float) -> "GroundPlane":
        """Returns it with the scale that puts two pixels that far apart on the road."""
        start, stop = project(self.to_ground, ends)
        factor = metres / np.linalg.norm(stop - start)
        if not np.isfinite(factor):  # one is above the horizon
            return self
        to_ground = np.diag([factor, factor, 1]) @ self.to_ground
        return replace(self, to_ground=to_ground, scale_from="a known distance")

    def lon_lat(self, metres: np.ndarray) -> np.ndarray | None:
        """Returns the longitude and latitude of points on it, or None if it has no position."""
        if not self.origin:
            return None
        lat, lon = moved(*self.origin, metres @ (1, 1j))
        return np.column_stack([lon, lat])
