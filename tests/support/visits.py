"""Visits to one yard on several days, with other light, routes, cars and errors of GPS."""

from dataclasses import dataclass
from datetime import timedelta

import cv2
import numpy as np
import shapely

from app.counting.lines_and_zones import LineOrZone
from app.flight.store.flight import Flight
from app.registration.homography import project
from tests.support.flights import make_flight
from tests.support.oblique import STARTED, Scene

BAYS_M = np.array([(x, y) for y in (-96, -90, -72, -66) for x in range(-125, -34, 6)], float)
"""Four rows of 16, in the south-west town."""


def stocked(seed, share=0.7):
    return BAYS_M[np.random.default_rng(seed).random(len(BAYS_M)) < share]


def route(*stops, height=40, speed=14, pitch=-90):
    """Waypoints over (east, north, yaw), at a steady speed."""
    stops = np.array(stops, float)
    legs = np.diff(stops, axis=0)
    lengths_m = np.maximum(np.hypot(*legs[:, :2].T), np.abs(legs[:, 2]) / 3)
    times_s = np.r_[0, np.cumsum(lengths_m)] / speed
    return [(t, x, y, height, yaw, pitch) for t, (x, y, yaw) in zip(times_s, stops, strict=True)]


@dataclass
class Visit(Scene):
    day: float = 0
    """Since the first visit. Each whole day has its own shadows and exposure."""

    def picture(self, time_s, size=None):
        rng, pixels = np.random.default_rng(int(self.day)), super().picture(time_s, size)
        light = np.full(pixels.shape[:2], 255, np.uint8)
        sun = rng.normal(0, 4, 2)
        for corner in rng.uniform(-160, 160, (500, 2)):
            wall = rng.normal(0, 6, 2)
            shadow = self.pixels_of(time_s, corner + np.array([(0, 0), wall, wall + sun, sun]))
            if np.abs(shadow).max() < 2000:
                cv2.fillPoly(light, [np.int32(shadow * 16)], 130, cv2.LINE_AA, 4)
        lit = (pixels / 255 * light[..., None] / 255) ** rng.uniform(0.7, 1.3) * 255
        return lit.clip(0, 255).astype(np.uint8)

    def fly(self, folder, *, stills=False, **choices):
        if stills:
            folder.mkdir(parents=True)
            files = [
                self.write_still(folder / f"DJI_{number:04}.JPG", time_s)
                for number, time_s in enumerate(self.times_s)
            ]
            made = make_flight(folder / "flight", files, self.detection_source())
        else:
            made = super().fly(folder, **choices)
        with Flight(made) as flight:
            flight.change(name=folder.name, started=STARTED + timedelta(days=self.day))
        return made

    def shape(self, name, corners_m, time_s=0.0):
        """As it would be drawn on the frame at that time."""
        return LineOrZone(
            name, time_s, tuple(map(tuple, self.pixels_of(time_s, corners_m).tolist()))
        )

    def ground_m(self, time_s, pixels):
        return project(np.linalg.inv(self.camera(time_s)[:, [0, 1, 3]]), np.array(pixels, float))

    def cars_in(self, corners_m):
        return int(shapely.contains_xy(shapely.Polygon(corners_m), self.cars_m).sum())
