"""Simulated surveys of stills, as poses and matched pixels, with no pictures to draw."""

from dataclasses import dataclass, replace

import numpy as np

from app.geo.camera_poses import refined
from app.geo.projection import project_boxes
from app.geo.still_headings import refine_still_poses
from app.geo.terrain import FlatGround
from app.registration.homography import within
from tests.support.oblique import USUAL_BIAS, Scene

SIZE = (1600, 900)
_JITTER = np.array([0.6, 0.6, 0.3, 0.5, 0.3])
"""As USUAL_BIAS, but from each still to the next."""


def lawnmower(strips=3, length=6, step_m=13, side_m=25, pitch=-90):
    """Waypoints a second apart, with every other strip flown back."""
    spots = [
        (side_m * strip, step_m * (length - 1 - i if strip % 2 else i), 40, 180 * (strip % 2))
        for strip in range(strips)
        for i in range(length)
    ]
    return [(time_s, *spot, pitch) for time_s, spot in enumerate(spots)]


@dataclass
class Survey:
    """Its tags have the usual errors. A third of its features are on trees, and half of the
    matches are false."""

    route: list
    seed: int = 0
    featureless: tuple = ()
    """The stills that match nothing."""

    def __post_init__(self):
        self._rng = rng = np.random.default_rng(self.seed)
        spots_m = np.array(self.route)[:, 1:3]
        low_m, high_m = spots_m.min(axis=0) - 90, spots_m.max(axis=0) + 90
        features_m = rng.uniform(low_m, high_m, (int(np.prod(high_m - low_m) / 25), 2))
        heights_m = rng.uniform(0, 12, len(features_m)) * (rng.random(len(features_m)) < 1 / 3)
        self.scene = Scene(self.route, size=SIZE, rate=1, cars_m=features_m[::8])
        self.times_s = range(len(self.route))
        self._pixels = [self.scene.pixels_of(t, features_m, heights_m) for t in self.times_s]
        bias = USUAL_BIAS * rng.normal(size=5)
        told = (
            replace(self.scene, bias=bias + _JITTER * rng.normal(size=5)).told_pose(time_s)
            for time_s in self.times_s
        )
        self.poses = np.concatenate(list(told))
        self.matched_pairs = 0

    def match(self, first, second):
        self.matched_pairs += 1
        both = within(self._pixels[first], SIZE) & within(self._pixels[second], SIZE)
        both &= not {first, second} & set(self.featureless)
        false = self._rng.uniform(0, SIZE, (2, max(both.sum(), 30), 2))
        return tuple(
            np.vstack([self._pixels[still][both] + self._rng.normal(0, 2, (both.sum(), 2)), wrong])
            for still, wrong in zip((first, second), false, strict=True)
        )

    def checked_poses(self, ground=None):
        sizes = np.tile(SIZE, (len(self.poses), 1))
        return refined(
            self.poses, refine_still_poses(self.poses, sizes, self.match, ground or FlatGround())
        )

    def errors_and_radii(self, poses, stills=None):
        """In metres, of each view of a car in those stills."""
        found = []
        for still in self.times_s if stills is None else stills:
            xyxy, cars = self.scene.boxes(still)
            ground_points = project_boxes(
                np.repeat(poses[[still]], len(cars)), np.array([SIZE]), xyxy
            )
            lats, lons = self.scene.lat_lon(*self.scene.cars_m[cars].T)
            north, east = (
                ground_points["lat"] - lats,
                (ground_points["lon"] - lons) * np.cos(np.radians(lats)),
            )
            found.append(
                np.column_stack([111_300 * np.hypot(north, east), ground_points["error_m"]])
            )
        found = np.vstack(found)
        return found[np.isfinite(found[:, 1])].T
