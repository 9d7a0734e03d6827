"""Chooses the few boxes (views) of each track from which its position is computed."""

from collections.abc import Sequence

import numpy as np

from app.flight.geolocation.picture_motion import FRAME_POSE, pose_records
from app.flight.store.examination import BOX, ExaminedFrame
from app.flight.store.flight import Flight
from app.tracking.observations import CARRIED

VIEW = np.dtype(
    [
        ("row", "i8"),  # of its track
        ("time_s", "f8"),
        ("size", "i4", 2),
        ("xyxy", "f4", 4),
        ("colour", "f4", 3),
        *FRAME_POSE.descr,  # of its frame
    ]
)
_MOST_VIEWS = 16
_MUCH_FAINTER = 1.8


def are_faint(scores: np.ndarray, owners: np.ndarray, threshold: float) -> np.ndarray:
    """Returns which scores are below the threshold, and far below the best of the same owner."""
    best = np.zeros(owners.max(initial=-1) + 1)
    np.maximum.at(best, owners, scores)
    return scores < np.minimum(threshold, best[owners] / _MUCH_FAINTER)


def clearest_views(flight: Flight, tracks: np.ndarray) -> np.ndarray:
    """Returns a VIEW of each track's best box."""
    views = np.zeros(len(tracks), VIEW)
    views["row"], views["time_s"] = np.arange(len(tracks)), tracks["best_s"]
    views["xyxy"] = tracks["best_xyxy"]
    sizes = [flight.segment_at(time_s).size for time_s in tracks["best_s"].tolist()]
    views["size"] = np.reshape(sizes, (-1, 2))
    return views


def sampled_views(
    frames: Sequence[ExaminedFrame], tracks: np.ndarray, threshold: float = 0
) -> np.ndarray:
    """Returns VIEW records that are spread evenly over each track, in order of track. With a
    `threshold`, faint boxes are left out."""
    if not (frames and len(tracks)):
        return np.zeros(0, VIEW)
    boxes = np.concatenate([frame.boxes.view(np.uint8) for frame in frames]).view(BOX)  # quickest
    frame_of = np.repeat(np.arange(len(frames)), [len(frame.boxes) for frame in frames])
    rows = np.searchsorted(tracks["id"], boxes["track"]).clip(max=len(tracks) - 1)
    kept = np.flatnonzero(tracks["id"][rows] == boxes["track"])
    scores = boxes["score"][kept]
    # A carried box has no score, but it is a fair position.
    kept = kept[(scores == CARRIED) | ~are_faint(scores, rows[kept], threshold)]
    kept = kept[np.argsort(rows[kept], kind="stable")]
    _, starts, counts = np.unique(rows[kept], return_index=True, return_counts=True)
    spread = starts[:, None] + np.linspace(0, counts - 1, _MOST_VIEWS, axis=1).round().astype(int)
    kept = kept[spread[np.diff(spread, prepend=-1) > 0]]
    views = np.zeros(len(kept), VIEW)
    views["row"] = rows[kept]
    views["xyxy"], views["colour"] = boxes["xyxy"][kept], boxes["colour"][kept]
    views["time_s"] = np.array([frame.time_s for frame in frames])[frame_of[kept]]
    views["size"] = np.array([frame.size for frame in frames])[frame_of[kept]]
    poses = pose_records(frame.frame_pose for frame in frames).take(frame_of[kept])
    views["keyframe_id"], views["pose"] = poses["keyframe_id"], poses["pose"]
    return views
