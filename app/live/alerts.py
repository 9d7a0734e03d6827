"""Decides when to call the operator: once for a new sighting, and once when one enters a zone."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from app.flight.store.edits import Anchor
from app.flight.store.pictures import crop_of
from app.live.running_count import RunningCount
from app.registration.homography import centres
from app.tracking.box_filter import BoxFilter
from detector.labels.synonyms import usual_name

_CROP_PX = 300


@dataclass(frozen=True)
class Watch:
    """What the operator wants to be called for."""

    box_filter: BoxFilter
    classes: frozenset[str] = frozenset()
    """The classes that raise alerts, by their usual names."""


@dataclass(frozen=True, eq=False)
class Alert:
    feed_id: int
    track: int
    anchor: Anchor
    score: float
    zone: str
    """The zone that was entered, or empty for a new sighting."""
    crop: bytes
    running_count: RunningCount
    """The count that the track belongs to. A new recording starts a new one."""
    at: datetime = field(default_factory=datetime.now)


class AlertRules:
    """Remembers which of one running count's objects have raised an alert."""

    def __init__(self, running_count: RunningCount) -> None:
        self._count = running_count
        # Tracks rather than sightings, since a track that is unlinked again must raise its own.
        self._alerted: dict[str, set[int]] = {"": set()}

    def new_alerts(self, watch: Watch) -> list[Alert]:
        """Returns the alerts that the count's latest frame raises."""
        assert self._count.latest
        result, (frame, track_ids, _) = self._count.latest
        boxes = dict(zip(track_ids.tolist(), frame.found.xyxy, strict=True))
        feed_id, pixels, alerts = result.frame.feed_id, result.frame.pixels, []
        for track, zone in self._due(watch, boxes):
            track_id, score = int(track["id"]), float(track["score"])
            class_name = self._count.method.classes[track["class_id"]]
            anchor = Anchor(frame.time_s, tuple(boxes[track_id].tolist()), class_name)
            crop = crop_of(pixels, boxes[track_id], _CROP_PX)
            alerts.append(Alert(feed_id, track_id, anchor, score, zone, crop, self._count))
        return alerts

    def forget_zones(self) -> None:
        self._alerted = {"": self._alerted[""]}

    def _due(self, watch: Watch, boxes: dict[int, np.ndarray]) -> Iterator[tuple[np.ndarray, str]]:
        tracks, classes = self._count.undismissed_tracks(), self._count.method.classes
        present = tracks[np.isin(tracks["id"], list(boxes))]
        shown = present[watch.box_filter.passes(present["score"], present["class_id"], classes)]
        is_watched = np.array([usual_name(name) in watch.classes for name in classes], bool)
        yield from self._not_yet_alerted(shown[is_watched[shown["class_id"]]], "")
        for zone in self._count.zones_in_view():
            just_drawn = zone.name not in self._alerted
            candidates = present if just_drawn else shown
            points = centres(np.array([boxes[i] for i in candidates["id"].tolist()]).reshape(-1, 4))
            inside = list(self._not_yet_alerted(candidates[zone.depth(points) > 0], zone.name))
            if not just_drawn:  # what was there when it was drawn has not entered
                yield from inside

    def _not_yet_alerted(self, tracks: np.ndarray, zone: str) -> Iterator[tuple[np.ndarray, str]]:
        alerted = self._alerted.setdefault(zone, set())
        tracks = tracks[np.array([each not in alerted for each in tracks["id"].tolist()], bool)]
        sightings = set(self._count.sightings_of(alerted)) if len(tracks) else set()
        for track in tracks:
            if track["sighting"] not in sightings:
                alerted.add(int(track["id"]))
                sightings.add(int(track["sighting"]))
                yield track, zone
