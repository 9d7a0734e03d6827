"""Decides when to call the operator: once for a new sighting, and once when one enters a zone."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from app.flight.store.edits import Anchor
from app.flight.store.pictures import crop_of
from app.live.finds import Find, FindView
from app.live.running_count import RunningCount
from app.registration.homography import centres
from app.tracking.box_filter import BoxFilter
from detector.labels.synonyms import usual_name
from detector.verification.relevance_feedback import APPEARANCE_LENGTH

CROP_PX = 300


@dataclass(frozen=True)
class Watch:
    """What the operator wants to be called for."""

    box_filter: BoxFilter
    classes: frozenset[str] = frozenset()
    """The classes that raise alerts, by their usual names."""


@dataclass(eq=False, kw_only=True)
class Alert(Find):
    track: int
    anchor: Anchor
    view: FindView
    """The view that raised it. The anchor is the same view, on the flight's clock."""
    score: float
    """This rises if the model grows surer."""
    appearance: np.ndarray = field(default_factory=lambda: np.zeros(APPEARANCE_LENGTH, np.float32))
    """A unit vector from the verifier, or zeros if that did not look."""
    zone: str
    """The zone that was entered, or empty for a new sighting."""
    running_count: RunningCount
    """The count that the track belongs to. A new recording starts a new one."""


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
        alerts = []
        for track, zone in self._due(watch, boxes):
            view = self._count.view_of(track_ids.tolist().index(track["id"]))
            class_name = self._count.method.classes[track["class_id"]]
            alert = Alert(
                feed_id=result.frame.feed_id,
                class_name=class_name,
                crop=crop_of(result.frame.pixels, view.xyxy, CROP_PX),
                track=int(track["id"]),
                anchor=Anchor(frame.time_s, tuple(view.xyxy.tolist()), class_name),
                view=view,
                score=float(track["score"]),
                appearance=self._count.linker.appearance(int(track["id"])),
                zone=zone,
                running_count=self._count,
            )
            alerts.append(alert)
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
