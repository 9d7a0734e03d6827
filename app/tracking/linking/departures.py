"""Takes back a landmark's link where other links show that its object had gone on from there.

The tracker knows only that a track ended on a spot, and takes the next to stand there for the same.
In a queue under a tree, the first has often come out further on and driven away.
"""

from collections import defaultdict

import numpy as np

from app.registration.homography import centres, sides
from app.registration.keyframe_graph import KeyframeGraph
from app.tracking.linking.linker import joined_sightings
from app.tracking.linking.motion import in_keyframe
from app.tracking.linking.summaries import TrackSummaries

_GONE_LENGTHS = 3.0


def without_stale_landmarks(
    tracks: np.ndarray, links: np.ndarray, summaries: TrackSummaries, graph: KeyframeGraph
) -> tuple[np.ndarray, np.ndarray]:
    """Takes TRACK records as the tracker grouped them, and their LINK records. Returns both, with a
    new group begun by each track that stands on a spot which its object had left."""
    tracks, links = tracks.copy(), links.copy()
    order = np.argsort(tracks["first_s"], kind="stable")
    objects = defaultdict(list)
    for row, sighting in zip(order.tolist(), joined_sightings(tracks, links)[order], strict=True):
        objects[sighting].append(row)
    for rows in objects.values():
        for index in range(1, len(rows)):
            before, track = tracks[rows[index - 1]], tracks[rows[index]]
            track_id, group = int(track["id"]), int(track["sighting"])
            if group in (track_id, before["sighting"]) or before["last_s"] > track["first_s"]:
                continue
            if _are_far_apart(summaries.of(np.array([before["id"], track_id])), graph):
                later = [row for row in rows[index:] if tracks["sighting"][row] == group]
                tracks["sighting"][later] = track_id
                of_landmark = np.isin(links["first"], tracks["id"][later])
                links["second"][of_landmark & (links["second"] == group)] = track_id
    return tracks, links[links["first"] != links["second"]]


def _are_far_apart(pair: np.ndarray, graph: KeyframeGraph) -> bool:
    """Returns whether the first of two SUMMARY records ends far from where the second begins."""
    if len(pair) < 2:
        return False
    views = np.array([pair["tail"][0, 1], pair["head"][1, 0]])
    xyxy = in_keyframe(views, int(views["keyframe"][1]), graph)
    return bool(np.linalg.norm(np.subtract(*centres(xyxy))) > _GONE_LENGTHS * sides(xyxy).max())
