"""Simulates a camera that looks straight down while it drifts, turns and climbs over the town."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from app.simulation import town
from app.simulation.figures import draw_actor
from app.simulation.telemetry_encoders import AircraftState
from app.simulation.traffic import CLASSES, populate
from detector.boxes import Ints, Labels, areas, clipped
from detector.images import Picture

DEMO_SEED = 0
FRAME_RATE = 25
_VIEW_WIDTH_M = 96  # the view's diagonal stays below the town's side, so nobody shows twice
_MIN_VISIBLE_SHARE = 0.5
_VIEW_DEG = 72.0


class Camera(NamedTuple):
    x_m: float
    y_m: float
    yaw_rad: float
    view_width_m: float

    def aircraft_state(self, aspect: float = 16 / 9) -> AircraftState:
        """Returns what the telemetry of an aircraft with this view would say."""
        height_m = self.view_width_m / 2 / math.tan(math.radians(_VIEW_DEG) / 2)
        lat, lon = town.lat_lon(self.x_m, self.y_m)
        yaw_deg = math.degrees(self.yaw_rad)
        return AircraftState(lat, lon, height_m, yaw_deg, -90, _VIEW_DEG, aspect)


def demo_route(time_s: float) -> Camera:
    return Camera(
        52 + 3 * time_s,
        46 + 10 * math.sin(time_s / 9),
        0.2 + 0.5 * math.sin(time_s / 11),
        _VIEW_WIDTH_M / (1 + 0.12 * math.sin(time_s / 7)),
    )


@dataclass(frozen=True)
class SimulatedFrame:
    pixels: Picture
    truth: Labels
    """These are the true boxes, whose class ids index `traffic.CLASSES`."""
    slivers: Labels
    """These are the boxes of objects that are mostly outside the frame."""
    actor_ids: Ints
    """For each true box, this is its object's index in the flight's `actors`."""


class SimulatedFlight:
    """An endless flight that renders any moment on request, the same for the same seed."""

    def __init__(
        self,
        seed: int = DEMO_SEED,
        size: tuple[int, int] = (960, 540),
        route: Callable[[float], Camera] = demo_route,
    ) -> None:
        rng = np.random.default_rng(seed)
        self.size = size
        self.route = route
        self._ground = town.draw_town(rng)
        self.actors = populate(rng)

    def frame_at(self, time_s: float) -> SimulatedFrame:
        *position_m, yaw_rad, view_width_m = self.route(time_s)
        camera_m, px_per_m = np.array(position_m), self.size[0] / view_width_m
        cos, sin = math.cos(yaw_rad), math.sin(yaw_rad)
        to_picture = px_per_m * np.array([[cos, sin], [-sin, cos]])
        middle = np.array(self.size) / 2

        shift = middle - to_picture @ (camera_m % town.SIDE_M)
        warp = np.column_stack([to_picture / town.PX_PER_M, shift])
        pixels = np.asarray(
            cv2.warpAffine(self._ground, warp, self.size, borderMode=cv2.BORDER_WRAP), np.uint8
        )
        rows, ids = [], []
        for actor_id, actor in enumerate(self.actors):
            half = town.SIDE_M / 2
            offset_m = (actor.position_m(time_s) - camera_m + half) % town.SIDE_M - half
            centre = middle + to_picture @ offset_m
            if np.all(np.abs(centre - middle) < middle + actor.size_m[0] * px_per_m):
                box = draw_actor(pixels, actor, centre, to_picture)
                rows.append((box.tolist(), CLASSES.index(actor.kind)))
                ids.append(actor_id)
        whole = Labels.of(rows)
        seen = Labels(clipped(whole.xyxy, (0, 0, *self.size)), whole.class_ids)
        share = areas(seen.xyxy) / areas(whole.xyxy)
        clear = share >= _MIN_VISIBLE_SHARE
        slivers = seen[~clear & (share > 0)]
        return SimulatedFrame(pixels, seen[clear], slivers, np.array(ids, np.int64)[clear])
