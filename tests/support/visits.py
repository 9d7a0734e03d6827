"""Visits to one yard on several days, with other light, routes, cars and errors of GPS."""

from dataclasses import dataclass
from datetime import timedelta

import cv2
import numpy as np
import shapely

from app.counting.lines_and_zones import LineOrZone
from app.flight.review.review import Review
from app.flight.sites.ground import FlightGround
from app.flight.store.flight import Flight
from app.operations.site_shapes import draw_on_map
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


def hops(*stops, height=40):
    """Waypoints for one still over each (east, north, yaw), at a rate of 1."""
    stops = [*stops, stops[-1]]
    return [(time_s, x, y, height, yaw, -90) for time_s, (x, y, yaw) in enumerate(stops)]


@dataclass
class Visit(Scene):
    day: float = 0
    """Since the first visit. Each whole day has its own shadows and exposure."""

    def picture(self, time_s, size=None):
        rng, pixels = np.random.default_rng(int(self.day)), super().picture(time_s, size)
        light = np.full(pixels.shape[:2], 255, np.uint8)
        sun = rng.normal(0, 4, 2)
        corners, walls = rng.uniform(-160, 160, (500, 2)), rng.normal(0, 6, (500, 2))
        shadows_m = np.stack([corners, corners + walls, corners + walls + sun, corners + sun], 1)
        shadows = self.pixels_of(time_s, shadows_m.reshape(-1, 2)).reshape(-1, 4, 2)
        for shadow in shadows[np.abs(shadows).max(axis=(1, 2)) < 2000]:
            cv2.fillPoly(light, [np.int32(shadow * 16)], 130, cv2.LINE_AA, 4)
        tones = (np.linspace(0, 1, 256) ** rng.uniform(0.7, 1.3) * 255).astype(np.uint8)
        return tones[cv2.multiply(pixels, np.dstack([light] * 3), scale=1 / 255)]

    def fly(self, folder, *, stills=False, srt=True):
        if stills:
            folder.mkdir(parents=True)
            files = [
                self.write_still(folder / f"DJI_{number:04}.JPG", time_s)
                for number, time_s in enumerate(self.times_s)
            ]
            for file in () if srt else files:  # which drops its tags
                cv2.imwrite(str(file), cv2.imread(str(file)))
            made = make_flight(folder / "flight", files, self.detection_source())
        else:
            made = super().fly(folder, srt=srt)
        with Flight(made) as flight:
            flight.change(
                name=folder.name, started=STARTED + timedelta(days=self.day), clock_guessed=False
            )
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

    def draw_on_map(self, site, folder, name, corners_m, key=""):
        """Clicks where the flight's own map shows those corners of the ground."""
        with Review(folder) as review:
            ground, clicks_m = FlightGround(review), []
            times_s = [self.times_s[review.frame_near(t).number - 1] for t in ground.times_s]
            for corner_m in corners_m:
                pixels = np.vstack([self.pixels_of(time_s, [corner_m]) for time_s in times_s])
                best = np.abs(pixels / ground.sizes - 0.5).max(axis=1).argmin()
                clicks_m.append(project(ground.told_to_map[best], pixels[best]) @ (1, 1j))
        draw_on_map(site.id, review.flight.facts.id, key, name, np.array(clicks_m))

    def corners_m(self, folder, name):
        """Where the flight's line or zone really lies."""
        with Review(folder) as review:
            (shape,) = [each for each in review.lines_and_zones.values() if each.name == name]
            return self.ground_m(
                self.times_s[review.frame_near(shape.time_s).number - 1], shape.points
            )


YARD_M = [(-122, -101), (-62, -101), (-62, -85), (-122, -85)]
"""The two southern rows, and wider than any one picture."""
GATE_M = [(-113, -102), (-113, -84)]


def _stills(day, cars_m, stops, height=40, **others):
    waypoints = hops(*stops, height=height)
    return Visit(waypoints, size=(480, 320), rate=1, day=day, cars_m=cars_m, **others)


VISITS = {
    "first": _stills(
        0, stocked(1), [(-112, -93, 0), (-92, -93, 0), (-70, -93, 0)], 32, bias=(2, -1, 1, 2, 0)
    ),
    "west": _stills(7, stocked(2), [(-114, -92, 70), (-98, -93, 70)], bias=(-4, 3, -1, -3, 0)),
    "east": _stills(7.003, stocked(2), [(-84, -93, 250), (-68, -92, 250)], bias=(3, 3, 1, 2, 0)),
    "no gps": _stills(14, stocked(3), [(-110, -95, 130)], 45),
    "snow": _stills(21, stocked(4), [(-92, -93, 0)], 55, textured=False),
    "twin": _stills(28, stocked(1) + 160, [(48, 67, 0)], 32),
}
"""The twin is another town with the same roads and the same cars. It has no GPS either."""


def fly_visits(folder):
    for name, visit in VISITS.items():
        visit.fly(folder / name, stills=True, srt=name not in ("no gps", "twin"))
    return folder
