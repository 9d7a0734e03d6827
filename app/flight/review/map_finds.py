"""Gives positions to the finds that were added on the map, and matches them to the model's."""

from collections.abc import Sequence

import numpy as np

from app.flight.geolocation.locate import Geolocation
from app.flight.review.anchoring import TrackSearch
from app.flight.review.drawn import DrawnBox
from app.geo.position_fusion import ESTIMATE
from app.telemetry.wgs84 import offset_m
from detector.labels.synonyms import usual_name


def stated_estimates(drawn: Sequence[DrawnBox]) -> dict[int, np.ndarray]:
    """Returns an ESTIMATE for each find that has a position of its own, by its track id."""
    estimates = {}
    for box in drawn:
        if (find := box.added) and find.position:
            estimate = estimates[box.track] = np.zeros((), ESTIMATE)
            estimate["lat"], estimate["lon"] = find.position
            estimate["error_m"], estimate["time_s"] = find.error_m, find.time_s
    return estimates


def joins_with_model(
    drawn: Sequence[DrawnBox], search: TrackSearch | None, geolocation: Geolocation | None
) -> np.ndarray:
    """Pairs each find on the map with the nearest track that may be the same object: one of its
    class that reaches the model's threshold, stood still, and lies within both radii."""
    on_map = [box for box in drawn if box.is_only_on_map]
    pairs = []
    if on_map and search and geolocation:
        method = search.examination.method
        _, rows, stored_rows = np.intersect1d(
            search.tracks["id"], geolocation.track_ids, return_indices=True
        )
        tracks, estimates = search.tracks[rows], geolocation.estimates[stored_rows]
        classes = np.array([usual_name(name) for name in method.classes])[tracks["class_id"]]
        is_usable = (tracks["score"] >= method.threshold) & ~estimates["moving"]
        for box in on_map:
            assert box.added and box.added.position
            apart_m = np.abs(offset_m(*box.added.position, estimates["lat"], estimates["lon"]))
            is_alike = is_usable & (classes == usual_name(box.anchor.class_name))
            near = np.flatnonzero(
                is_alike & (apart_m <= np.minimum(estimates["error_m"], box.added.error_m))
            )
            if len(near):
                pairs.append((box.track, tracks["id"][near[apart_m[near].argmin()]]))
    return np.array(pairs, int).reshape(-1, 2)
