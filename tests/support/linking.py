"""Scripted tracks for the link stage, with neither a detector nor a tracker."""

from dataclasses import dataclass

import numpy as np

from app.registration.keyframe_graph import FramePose, Keyframe, KeyframeGraph
from app.tracking.linking.linker import Linker, joined_sightings
from app.tracking.observations import Observation
from app.tracking.tracks import TRACK
from detector.boxes import Detections

SIZE, RATE, THRESHOLD = (1280, 720), 5, 0.4
CLASSES = ("person", "car", "truck", "bike")
RED, BLUE, WHITE = (200, 40, 40), (40, 60, 200), (230, 230, 230)


@dataclass
class Path:
    """One track, which goes straight from one point of the picture to another."""

    first_s: float
    last_s: float
    start: tuple
    end: tuple
    colour: tuple = RED
    class_name: str = "person"
    score: float = 0.9
    sides: tuple | None = None

    def box_at(self, time_s):
        share = (time_s - self.first_s) / (self.last_s - self.first_s)
        centre = np.add(self.start, share * np.subtract(self.end, self.start))
        half = np.divide(self.sides or ((20, 50) if self.class_name == "person" else (60, 30)), 2)
        return *(centre - half), *(centre + half)


def one_keyframe():
    graph = KeyframeGraph()
    graph.add(Keyframe(0, SIZE, {}))
    return graph


def tracks_of(paths):
    tracks = np.zeros(len(paths), TRACK)
    tracks["id"] = tracks["sighting"] = np.arange(len(paths)) + 1
    tracks["class_id"] = [CLASSES.index(path.class_name) for path in paths]
    for name in ("score", "first_s", "last_s"):
        tracks[name] = [getattr(path, name) for path in paths]
    return tracks


def frames_of(paths, pose_at=lambda time_s: FramePose(0)):
    """Yields the observation of each frame that has a box, and its boxes' track ids."""
    in_frame = {}
    for track_id, path in enumerate(paths, 1):
        for number in range(round(path.first_s * RATE), round(path.last_s * RATE) + 1):
            in_frame.setdefault(number, []).append(track_id)
    for number in sorted(in_frame):
        time_s, shown = number / RATE, [paths[each - 1] for each in in_frame[number]]
        found = Detections(
            np.array([path.box_at(time_s) for path in shown], np.float32),
            np.array([CLASSES.index(path.class_name) for path in shown]),
            np.array([path.score for path in shown], np.float32),
        )
        colours = np.array([path.colour for path in shown], np.uint8)
        yield Observation(time_s, SIZE, pose_at(time_s), found, colours), np.array(in_frame[number])


def embedding_of(path):
    return np.resize(np.array(path.colour, np.float32), 768)


def linked(paths, *, verified=True, graph=None, **options):
    """Returns each path's sighting, and the links."""
    linker, tracks = Linker(THRESHOLD, graph or one_keyframe()), tracks_of(paths)
    for seen, track_ids in frames_of(paths, **options):
        linker.summaries.add(seen, track_ids)
    for track_id, path in enumerate(paths if verified else [], 1):
        linker.summaries.add_look(track_id, embedding_of(path))
    links = linker.links(tracks, CLASSES, (0, tracks["last_s"].max()))
    return joined_sightings(tracks, links).tolist(), links
