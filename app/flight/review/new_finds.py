"""Finds which of a full examination's tracks the operator has already been shown live."""

from collections.abc import Callable

import numpy as np

from app.flight.review.interpolation import InterpolatedFrames
from app.flight.store.examination import Examination
from app.tracking.tracks import group_tracks
from detector.boxes import ious

_SAME_OBJECT_IOU = 0.4


def tracks_seen_live(
    full: Examination, live: Examination, threshold: float, progress: Callable[[float], None]
) -> list[int]:
    tracks = live.tracks()
    sightings, rows = group_tracks(tracks)
    shown = tracks["id"][sightings["score"][rows] >= threshold]
    seen: set[int] = set()
    end_s = max((end_s for _, end_s in live.spans()), default=1)
    full_frames = InterpolatedFrames(full)
    for frame in live.frames():
        progress(frame.time_s / end_s)
        if again := full_frames.near(frame.time_s):
            counted = frame.boxes["xyxy"][np.isin(frame.boxes["track"], shown)]
            overlaps = ious(counted, again.boxes["xyxy"])
            if overlaps.size:
                best = overlaps.argmax(axis=1)[overlaps.max(axis=1) >= _SAME_OBJECT_IOU]
                seen.update(again.boxes["track"][best].tolist())
    return sorted(seen)
