"""A simulated search with its true positions, and ways to send it with each kind of telemetry."""

import contextlib
import math
import socket

import numpy as np

from app.analysis.engine import EngineFrame
from app.live.feeds.sources import receiver_source, source_from
from app.live.finds import FindView
from app.live.positions.feed_telemetry import FeedTelemetry
from app.live.positions.locator import Locator
from app.live.positions.receivers import MAVLINK
from app.live.records import Result
from app.registration.homography import centres
from app.registration.keyframe_graph import FramePose, Keyframe, KeyframeGraph
from app.registration.registrar import Registration
from app.simulation import town
from app.simulation.flight import Camera
from app.telemetry.lenses import focal_35mm_of_view
from app.telemetry.samples import sample_of
from app.telemetry.wgs84 import offset_m
from tests.support.flights import true_detections
from tests.support.links import KEY
from tests.support.rtsp import free_port


def metres_off(lat, lon, point_m):
    """How far a position is from a point of the town."""
    return float(abs(offset_m(lat, lon, *town.lat_lon(*point_m))))


def actor_under(frame, xyxy):
    """The index of the object whose true box holds the middle of that box, or None."""
    middle, truth = centres(np.asarray(xyxy)), frame.truth.xyxy
    inside = np.flatnonzero(((truth[:, :2] <= middle) & (middle <= truth[:, 2:])).all(axis=1))
    nearest = min(inside, key=lambda i: np.linalg.norm(centres(truth[i]) - middle), default=None)
    return None if nearest is None else frame.actor_ids[nearest]


def true_point_m(scene, actor_id, time_s):
    """Where an object is, in that copy of the repeating town which the camera is over."""
    camera_m, half_m = np.array(scene.route(time_s)[:2]), town.SIDE_M / 2
    from_camera_m = scene.actors[actor_id].position_m(time_s) - camera_m
    return camera_m + (from_camera_m + half_m) % town.SIDE_M - half_m


class PaperFlight:
    """Gives a locator frames and telemetry, with no video and no waiting."""

    size = (960, 540)

    def __init__(self, route, source=MAVLINK, delay_s=0.0, every=1, noise=0.0, seed=0):
        """A frame is 0.1 s, and `every` says how many go to a sample. `noise` scales errors of
        10 cm, 0.3° and 30 ms in each sample, and of a pixel in each frame's registration."""
        self.route, self.source, self.delay_s, self.every = route, source, delay_s, every
        self.telemetry, self.number, self.is_sending = FeedTelemetry(), -1, True
        self.frozen_at_s = None
        self.locator = Locator(self.telemetry, lambda: self.time_s)
        self._noise, self._random = noise, np.random.default_rng(seed)
        self._graph = KeyframeGraph()
        self._graph.add(Keyframe(0, self.size, {}))

    @property
    def time_s(self):
        return self.number / 10

    def fly(self, seconds):
        for _ in range(round(10 * seconds)):
            self.number += 1
            if self.is_sending and self.number % self.every == 0:
                self.telemetry.add(self.source, self._sample())
            to_town = self._to_town(self.time_s)
            to_town[:2, 2] += self._error(0.1), self._error(0.1)
            registration = Registration(FramePose(0, to_town))
            frame = EngineFrame(0, 0, 0, self.size, None, registration=registration, scale=1)
            self.locator.add_frame(self.time_s, frame, self._graph, 1)
            self.locator.update()

    def view(self, point=(700, 150)):
        return FindView(self.time_s, self.size, np.add([*point, *point], [-5.0, -5, 5, 5]))

    def locate(self, point=(700, 150)):
        """The position of a point in the latest frame, and how far that is from the truth."""
        (position,) = self.locator.locate([self.view(point)])
        true_m = (self._to_town(self.time_s) @ (*point, 1))[:2]
        return position, position and metres_off(position.lat, position.lon, true_m)

    def _error(self, sigma):
        return self._random.normal(0, sigma * self._noise)

    def _sample(self):
        time_s = self.frozen_at_s or self.time_s + self.delay_s + self._error(0.03)
        x_m, y_m, yaw_rad, width_m = self.route(time_s)
        camera = Camera(x_m + self._error(0.1), y_m + self._error(0.1), yaw_rad, width_m)
        state = camera.aircraft_state()
        return sample_of(
            self.time_s,
            lat=state.lat,
            lon=state.lon,
            height_m=state.height_m,
            yaw_deg=state.yaw_deg + self._error(0.3),
            pitch_deg=-90,
            focal_35mm=focal_35mm_of_view(state.view_deg, state.vertical_view_deg),
        )

    def _to_town(self, time_s):
        *camera_m, yaw_rad, width_m = self.route(time_s)
        cos, sin = math.cos(yaw_rad), math.sin(yaw_rad)
        turn = width_m / self.size[0] * np.array([[cos, -sin], [sin, cos]])
        return np.vstack([np.c_[turn, camera_m - turn @ self.size / 2], (0, 0, 1)])


class TrueDetector:
    """Stands in for the detector's thread, and finds a frame's true boxes by its time."""

    def __init__(self, frames, rate):
        self._truth, self._rate = true_detections(frames), rate
        self._count = len(frames)

    def add_feed(self, feed_id, on_examined):
        self._on_examined = on_examined

    def submit(self, frame):
        found = self._truth.find(None, round(frame.time_s * self._rate) % self._count + 1, 0.1, 1)
        self._on_examined(Result(frame, found, self._truth.method, 0))

    def note_view(self, view):
        pass

    def remove_feed(self, feed_id):
        pass


@contextlib.contextmanager
def udp_listener():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.settimeout(20)
        yield listener


def free_udp_port():
    with udp_listener() as listener:
        return listener.getsockname()[1]


def listening_source(kind):
    """A source for that kind of telemetry, and the address to which its video is sent."""
    if kind == "klv":
        address = f"udp://127.0.0.1:{free_udp_port()}"
        return source_from(address), address
    port = free_port()
    source = receiver_source("127.0.0.1", port, KEY)
    if kind == "mavlink":
        source = source.with_mavlink(f"udp://127.0.0.1:{free_udp_port()}")
    return source, f"rtmp://127.0.0.1:{port}/live/{KEY}"
