"""Links the tracks of a stored flight's videos, all at once, when a pass has found them."""

from functools import partial

import numpy as np

from app.flight.store.examination import Examination
from app.flight.store.flight import Flight
from app.geo.camera_poses import CameraPoses
from app.geo.projection import SIGMAS_PER_RADIUS, project_boxes
from app.geo.terrain import Ground
from app.system.threads.progress import Progress
from app.telemetry.wgs84 import LatLon, first_fix, offset_m
from app.tracking.linking.departures import without_stale_landmarks
from app.tracking.linking.linker import Linker, joined_sightings
from app.tracking.observations import Observation


def link_flight(flight: Flight, examination: Examination, progress: Progress) -> None:
    """Stores the links, and the sightings that they make. It leaves the tracks of stills alone."""
    tracks, method = examination.tracks(), examination.method
    in_video = [not flight.segment_at(time_s).still for time_s in tracks["first_s"].tolist()]
    tracks = tracks[np.array(in_video, bool)]
    was_linked = np.isin(examination.links()["first"], tracks["id"]).any()  # before it was stopped
    if was_linked or not len(tracks):
        return
    report = progress.begin("Linking the tracks")
    locate = None
    if origin := first_fix(flight.geodata.fixes):
        locate = partial(_on_the_ground, flight.camera_poses(), flight.geodata.ground, origin)
    graph = examination.keyframe_graph()
    linker = Linker(method.threshold, graph, locate)
    linkable = set(tracks["id"][linker.can_link(tracks)].tolist())
    for frame in examination.frames():
        report(frame.time_s / flight.duration_s)
        boxes = frame.boxes
        seen = Observation(
            frame.time_s, frame.size, frame.frame_pose, frame.detections, boxes["colour"]
        )
        track_ids = [each if each in linkable else 0 for each in boxes["track"].tolist()]
        linker.summaries.add(seen, np.array(track_ids, int))
    for look in examination.looks():
        if look.track in linkable:
            linker.summaries.add_look(look.track, look.judgement.embedding)
    spans = examination.spans()
    links = linker.links(tracks, method.classes, (spans[0][0], spans[-1][1]))
    tracks, links = without_stale_landmarks(tracks, links, linker.summaries, graph)
    tracks["sighting"] = joined_sightings(tracks, links)
    examination.save_links(links, tracks)


def _on_the_ground(
    camera_poses: CameraPoses,
    ground: Ground,
    origin: LatLon,
    views: np.ndarray,
    picture_sizes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Meets `Locate`, for a row of views of each track."""
    sizes = np.repeat(picture_sizes, views.shape[1], axis=0)
    poses = camera_poses.at(views["time_s"].ravel())
    points = project_boxes(poses, sizes, views["xyxy"].reshape(-1, 4), ground).reshape(views.shape)
    places_m = offset_m(*origin, points["lat"], points["lon"])
    centres_m = np.stack([places_m.real, places_m.imag], axis=-1)
    half_m = points["size_m"][..., None] / 2
    xyxy_m = np.concatenate([centres_m - half_m, centres_m + half_m], axis=-1)
    return xyxy_m, (points["error_m"] - points["bias_m"]) / SIGMAS_PER_RADIUS
