"""Flights with known truth for the tracker, and a detector that errs as real ones do."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import cv2
import numpy as np

from app.analysis.engine import Engine, EngineFrame
from app.counting.crossings import find_crossings, find_stays, without_returns
from app.counting.stationary import merge_standing
from app.registration.homography import centres, extent, move_boxes, sides, within
from app.registration.keyframe_graph import FramePose
from app.simulation.flight import Camera, SimulatedFlight
from app.tracking.observations import Observation
from detector.boxes import Detections, clipped
from tests.support import roads

SIZE = (640, 360)
THRESHOLD = 0.3


def through(*waypoints, speed=8.0):
    """A route over (x, y, yaw in degrees, width of view) at a steady speed, and its duration."""
    points = np.array(waypoints, float)
    legs = np.diff(points, axis=0)
    lengths = np.maximum(np.hypot(*legs[:, :2].T), np.abs(legs[:, 2:]).max(axis=1) / 8)
    times = np.r_[0, np.cumsum(lengths)] / speed

    def route(time_s):
        x, y, yaw, width = (np.interp(time_s, times, column) for column in points.T)
        return Camera(x, y, math.radians(yaw), width)

    return route, times[-1]


ROUTES = {
    "there and back": [(62, 56, 0, 48), (100, 110, 0, 48), (62, 56, 0, 48)],
    "turning round": [(62, 56, 0, 48), (100, 110, 0, 48), (100, 110, 180, 48), (62, 56, 180, 48)],
    "loop": [
        (64, 56, 0, 48), (130, 58, 0, 48), (128, 128, 90, 48), (66, 130, 180, 48),
        (62, 50, 270, 48),
    ],
    "strips": [
        (55, 50, 90, 48), (55, 135, 90, 48), (80, 135, 270, 48), (80, 50, 270, 48),
        (105, 50, 90, 48), (105, 135, 90, 48),
    ],
    "back higher": [(62, 56, 0, 40), (100, 115, 0, 40), (110, 115, 30, 64), (62, 52, 30, 64)],
}  # fmt: skip


def sloppy(xyxy, class_ids, size, rng):
    """Drops 15% of the boxes and jitters the rest by 3% of their size. Also says which it kept."""
    kept = np.flatnonzero(rng.random(len(xyxy)) >= 0.15)
    boxes = xyxy[kept] + rng.normal(0, 0.03, (len(kept), 4)) * np.tile(sides(xyxy[kept]), 2)
    scores = rng.uniform(0.5, 0.95, len(kept)).astype(np.float32)
    return Detections(clipped(boxes, (0, 0, *size)), class_ids[kept], scores), kept


def tilted(frame):
    """As a camera sees it that looks some 35 degrees ahead."""
    width, height = SIZE
    corners = np.float32([(0, 0), (width, 0), (width, height), (0, height)])
    ground = corners + np.float32([(0, 0), (0, 0), (-width / 6, 0), (width / 6, 0)])
    warp = cv2.getPerspectiveTransform(ground, corners)
    xyxy = move_boxes(warp, frame.truth.xyxy).astype(np.float32)
    seen = within(centres(xyxy), SIZE)
    return replace(
        frame,
        pixels=cv2.warpPerspective(frame.pixels, warp, SIZE),
        truth=replace(frame.truth, xyxy=xyxy)[seen],
        actor_ids=frame.actor_ids[seen],
    )


class Counting:
    """Keeps every track that the engine reports."""

    def __init__(self, class_count=4):
        self._engine = Engine(class_count, 0.1)
        self.keyframe_graph, self._tracker, self._tracks = (
            self._engine.keyframe_graph,
            self._engine.tracker,
            {},
        )

    def see(self, time_s, pixels, found, flow_hints=None):
        frame = self._engine.register(EngineFrame(time_s, time_s, 0, pixels.shape[1::-1], pixels))
        tracked = self._engine.track(frame.with_boxes(found), flow_hints)
        self.frame_pose = frame.registration.frame_pose
        self._tracks |= {track["id"]: track for track in tracked.changed_tracks}
        return tracked.track_ids

    def see_boxes(self, time_s, size, found):
        colours = np.zeros((len(found), 3), np.uint8)
        return self._tracker.update(Observation(time_s, size, FramePose(), found, colours))

    @property
    def tracks(self):
        self._tracks |= {track["id"]: track for track in self._tracker.take_tracks()}
        return np.array(list(self._tracks.values()))

    def owners(self, threshold=THRESHOLD):
        """The sighting of each track, for the sightings that count."""
        tracks = self.tracks
        counted = set(tracks["sighting"][tracks["score"] >= threshold].tolist())
        return {int(t["id"]): int(t["sighting"]) for t in tracks if t["sighting"] in counted}


@dataclass
class Outcome:
    parked: int
    """In view for a second or more."""
    parked_twice: int
    parked_missed: int
    passes: int
    """Of moving objects through the view, a second or longer."""
    passes_split: int
    confused: int
    """Sightings that hold two objects."""


def fly(waypoints, speed=8.0, rate=10, seed=1, traffic=1.0, tilt=False):
    route, duration_s = through(*waypoints, speed=speed)
    flight, rng, counting = SimulatedFlight(seed, SIZE, route), np.random.default_rng(0), Counting()
    flight.actors = [replace(a, speed_m_s=a.speed_m_s * traffic) for a in flight.actors]
    visits, last_seen, visit_of = defaultdict(list), {}, {}
    for time_s in np.arange(0, duration_s, 1 / rate):
        frame = tilted(flight.frame_at(time_s)) if tilt else flight.frame_at(time_s)
        found, kept = sloppy(frame.truth.xyxy, frame.truth.class_ids, SIZE, rng)
        for actor in frame.actor_ids.tolist():
            away = time_s - last_seen.get(actor, -9) > 1.5 / rate
            if actor not in visit_of or (away and flight.actors[actor].speed_m_s):
                visit_of[actor] = (actor, time_s)
            last_seen[actor] = time_s
        ids = counting.see(time_s, frame.pixels, found)
        for actor, track in zip(frame.actor_ids[kept].tolist(), ids.tolist(), strict=True):
            visits[visit_of[actor]].append(track)

    owners, actors_in = counting.owners(), defaultdict(set)
    outcome = Outcome(0, 0, 0, 0, 0, 0)
    for (actor, _), tracks in visits.items():
        sightings = Counter(owners[track] for track in tracks if track in owners)
        for sighting, hits in sightings.items():
            if hits >= 3:
                actors_in[sighting].add(actor)
        if len(tracks) >= max(rate * 0.85, 4):
            if flight.actors[actor].speed_m_s:
                outcome.passes += 1
                outcome.passes_split += len(sightings) > 1
            else:
                outcome.parked += 1
                outcome.parked_twice += len(sightings) > 1
                outcome.parked_missed += not sightings
    outcome.confused = sum(len(actors) > 1 for actors in actors_in.values())
    return outcome


def crossings_at_line(frames, fps):
    """Tracks each frame's boxes, and counts the net crossings of x=960."""
    counting, seen = Counting(1), []
    for number, found in enumerate(frames):
        ids = counting.see_boxes(number / fps, roads.SIZE, found)
        seen.append((ids, np.full(len(ids), number / fps), found.xyxy))
    ids, times_s, xyxy = map(np.concatenate, zip(*seen, strict=True))
    line, owners = roads.LINE, counting.owners()
    sizes, lengths = extent(sides(xyxy)), sides(xyxy).max(axis=1)
    stays = merge_standing(find_stays(line, ids, times_s, centres(xyxy), sizes, lengths))
    stays = stays[np.isin(stays["track"], list(owners))]
    stay_owners = np.array([owners[track] for track in stays["track"].tolist()])
    return len(without_returns(find_crossings(line, stays, stay_owners)))
