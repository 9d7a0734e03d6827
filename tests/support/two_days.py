"""Flies over a site on two days, by different routes, and knows what each flight saw.

before, after = yard_days(seed)
before.write(folder)      its video and SRT file or its stills, and boxes.txt
before.fly(folder)        the same, and an examined flight
"""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import cv2
import numpy as np
from PIL import Image

from app.flight.ingest.detection_sources import file_detections
from app.registration.homography import within
from detector.boxes import areas, clipped
from tests.support import oblique
from tests.support.flights import make_flight, write_timed_video
from tests.support.yards import Ground, make_yard

_SPEED_M_S, _RATE, _STILL_EVERY_S = 8, 5, 2
_NEVER_FOUND, _MISSED = 0.04, 0.08
_EDGE_PX = 10
_GPS_BIAS = np.array([2.5, 2.5, 1.5, 3, 1])
"""As `oblique.USUAL_BIAS`, but so that two days often differ by more than a bay."""


@dataclass
class Day(oblique.Scene):
    ground: Ground = None
    stills: bool = False
    telemetry: bool = True
    is_sloppy: bool = True
    """Whether its boxes are missed at random, and joined by false ones."""
    number: int = 0
    """How many days after the first it is."""

    @cached_property
    def times_s(self):
        return np.arange(0, self.waypoints[-1][0], _STILL_EVERY_S if self.stills else 1 / _RATE)

    @cached_property
    def vehicles(self):
        """Those in the bays, and then those that drive."""
        return [*self.ground.bays.values(), *(e for e in self.ground.others if e.speed_m_s)]

    def whole_boxes(self, time_s, things):
        """Returns each one's box, which may lie outside the picture, and the share that shows."""
        corners = _corners(self.camera(time_s), things, time_s)
        xyxy = np.hstack([corners.min(axis=(1, 2)), corners.max(axis=(1, 2))])
        return xyxy, areas(clipped(xyxy, (0, 0, *self.size))) / areas(xyxy)

    def coverage(self, things):
        """Marks those whose places it saw clear of the picture's edge, in a still or for a second,
        and those of which it saw any part."""
        boxes, shares = zip(
            *(self.whole_boxes(time_s, things) for time_s in self.times_s), strict=True
        )
        is_clear = within(np.reshape(boxes, (len(boxes), -1, 2, 2)), self.size, _EDGE_PX).all(
            axis=2
        )
        return is_clear.sum(axis=0) >= (1 if self.stills else _RATE), np.any(shares, axis=0)

    @cached_property
    def withheld(self):
        """The vehicles that the file of boxes never has, as if the detector were blind to them."""
        chances = np.random.default_rng([self.seed, self.number, 3]).random(len(self.vehicles))
        return [
            e for e, chance in zip(self.vehicles, chances, strict=True) if chance <= _NEVER_FOUND
        ]

    def picture(self, time_s, size=None):
        ground, camera = self.ground, self.camera(time_s)
        step_m, (height, width) = 1 / ground.px_per_m, ground.picture.shape[:2]
        west_m, north_m = (0.5 - width / 2) * step_m, (height / 2 - 0.5) * step_m
        to_ground = [[step_m, 0, west_m], [0, -step_m, north_m], [0, 0, 1]]
        warp = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]]) @ camera[:, [0, 1, 3]] @ to_ground
        pixels = cv2.warpPerspective(ground.picture, warp, self.size, borderValue=(110,) * 3)
        things, light = [*ground.bays.values(), *ground.others], ground.light
        corners, below = _corners(camera, things, time_s), complex(*self.pose(time_s)[:2])
        in_view = np.flatnonzero(within(corners, self.size).any(axis=(1, 2)))
        for row in sorted(in_view, key=lambda row: -abs(things[row].placed(0, time_s) - below)):
            if things[row].parts[0].colour:  # one without is part of a real picture
                _draw(pixels, things[row], corners[row], light)
        lit = pixels * light.dimmed(cv2.warpPerspective(ground.shade, warp, self.size))
        levels = (np.arange(256)[:, None] / 255 * light.gains).clip(0, 1) ** light.gamma * 255
        pixels = cv2.LUT(lit.astype(np.uint8), levels.astype(np.uint8)[None])
        noise = np.random.default_rng(round(time_s * 100)).integers(0, 7, pixels.shape, np.uint8)
        return cv2.add(cv2.GaussianBlur(pixels, (0, 0), 0.6), noise)

    def write(self, folder):
        """Returns the video, or the folder of stills."""
        folder.mkdir(parents=True, exist_ok=True)
        np.savetxt(folder / "boxes.txt", self._detections(), "%g", ",")
        if self.stills:
            (folder / "stills").mkdir(exist_ok=True)
            for index, time_s in enumerate(self.times_s):
                path = folder / "stills" / f"DJI_{index:04}.JPG"
                if self.telemetry:
                    self.write_still(path, time_s)
                else:
                    Image.fromarray(self.picture(time_s)).save(path, quality=92)
            return folder / "stills"
        created = (oblique.STARTED + timedelta(days=self.number)).isoformat()
        pictures = [self.picture(time_s) for time_s in self.times_s]
        if self.telemetry:
            self.write_srt(folder / "DJI_0001.SRT", zone_h=24 * self.number)
        return write_timed_video(folder / "DJI_0001.MP4", pictures, self.times_s, created=created)

    def fly(self, folder):
        """Returns the flight's folder."""
        source = self.write(folder)
        footage = sorted(source.iterdir()) if self.stills else [source]
        return make_flight(folder / "flight", footage, file_detections(folder / "boxes.txt", 0.2))

    def _detections(self):
        """Returns MOT rows. Boxes jitter, are missed singly or all day long, or show nothing."""
        rng, rows = np.random.default_rng([self.seed, self.number, 4]), []
        is_findable = np.array([each not in self.withheld for each in self.vehicles])
        for frame, time_s in enumerate(self.times_s, 1):
            xyxy, shares = self.whole_boxes(time_s, self.vehicles)
            is_found = (
                is_findable & (shares > 0.4) & (rng.random(len(shares)) > _MISSED * self.is_sloppy)
            )
            xyxy = clipped(xyxy[is_found], (0, 0, *self.size))
            xyxy += rng.normal(0, 0.03, xyxy.shape) * np.tile(xyxy[:, 2:] - xyxy[:, :2], 2)
            for box in xyxy:
                rows.append((frame, -1, *box[:2], *(box[2:] - box[:2]), rng.uniform(0.6, 0.95)))
            for corner in rng.uniform(0, 0.95, (rng.poisson(int(self.is_sloppy)), 2)) * self.size:
                rows.append((frame, -1, *corner, *rng.uniform(15, 45, 2), rng.uniform(0.1, 0.4)))
        return rows


def yard_days(seed, stills=(False, False), *, telemetry=True, length_m=70, fleet=False, **settings):
    """Returns two days over the simulated yard. Each flight sees an end that the other misses."""
    rng = np.random.default_rng([seed, 2])
    grounds = make_yard(seed, fleet=fleet)
    return [
        Day(
            there_and_back(rng, middle, length_m, rng.uniform(42, 70)),
            ground=ground,
            stills=stills[number],
            telemetry=telemetry,
            number=number,
            seed=seed,
            bias=rng.normal(0, _GPS_BIAS),
            **{"size": (960, 540)} | settings,
        )
        for number, (ground, middle) in enumerate(zip(grounds, (-18, 18), strict=True))
    ]


def there_and_back(rng, middle, length_m, height_m):
    """Returns the waypoints of two legs side by side, at any heading and with the camera up to 20
    degrees from straight down. It either turns between them or flies backwards."""
    ahead = np.exp(2j * np.pi * rng.random())
    corners = np.array([-1, 1, 1, -1]) * length_m / 2 + 0.3j * height_m * np.array([1, 1, -1, -1])
    places = middle + ahead * corners
    times_s = np.r_[0, np.abs(np.diff(places)).cumsum()] / _SPEED_M_S
    yaws_deg = 90 - np.angle(ahead, deg=True) + rng.choice([0, 180]) * np.array([0, 0, 1, 1])
    pitch_deg = rng.choice([-90, -90, -70])
    return [
        (time_s, place.real, place.imag, height_m, yaw_deg, pitch_deg)
        for time_s, place, yaw_deg in zip(times_s, places, yaws_deg, strict=True)
    ]


def _corners(camera, things, time_s):
    """Returns the pixels of each thing's `points`."""
    points = np.array([each.points for each in things])
    driven = np.array([each.facing * each.speed_m_s * time_s for each in things])
    points[..., :2] += np.column_stack([driven.real, driven.imag])[:, None, None]
    seen = points @ camera[:, :3].T + camera[:, 3]
    return seen[..., :2] / np.maximum(seen[..., 2:], 1)


def _draw(pixels, thing, corners, light):
    outlines = np.int32((corners - 0.5) * 16)
    side_colour = [0.55 * each for each in thing.parts[0].colour]
    cv2.fillConvexPoly(pixels, cv2.convexHull(np.vstack(outlines[:2])), side_colour, cv2.LINE_AA, 4)
    # Glass and paint reflect the sky, by how the vehicle stands to the sun.
    glint = 70 * light.depth * max(np.cos(np.angle(light.shadow / thing.facing)), 0)
    for index, part in enumerate(thing.parts):
        colour = [min(each + glint / (1 if index == 1 else 4), 255) for each in part.colour]
        cv2.fillConvexPoly(pixels, outlines[index + 1], colour, cv2.LINE_AA, 4)
