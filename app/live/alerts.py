"""Decides when to call the operator: once for a new sighting, and once when one enters a zone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

import numpy as np

from app.counting.lines_and_zones import LineOrZone
from app.flight.store.edits import Anchor
from app.registration.homography import centres
from app.tracking.box_filter import BoxFilter
from detector.labels.synonyms import usual_name

if TYPE_CHECKING:
    from app.live.running_count import RunningCount

ALERT_CROP_PX = 300


@dataclass(frozen=True)
class Watch:
    """What the operator wants to be called for."""

    box_filter: BoxFilter
    classes: frozenset[str] = frozenset()
    """By their usual names."""


@dataclass(frozen=True, eq=False)
class Alert:
    feed_id: int
    track: int
    anchor: Anchor
    score: float
    zone: str
    """Empty for a new sighting."""
    crop: bytes
    tally: "RunningCount"
    """Whose track it is. A new recording starts a new one."""
    at: datetime = field(default_factory=datetime.now)


class AlertRules:
    def __init__(self) -> None:
        # Ids of tracks and of sightings, since a track may learn only later which it belongs to.
        self.dismissed: set[int] = set()
        self._told: dict[str, set[int]] = {"": set()}

    def due(
        self,
        watch: Watch,
        classes: Sequence[str],
        tracks: np.ndarray,
        boxes: dict[int, np.ndarray],
        zones: Sequence[LineOrZone],
    ) -> Iterator[tuple[np.ndarray, str]]:
        """Tracks in view, each with the zone that it entered or with nothing. `boxes` has those in
        this frame by id, and `zones` are in its pixels."""
        present = tracks[np.isin(tracks["id"], list(boxes))]
        wanted = [self.dismissed.isdisjoint(each) for each in present[["id", "sighting"]].tolist()]
        present = present[np.array(wanted, bool)]
        shown = present[watch.box_filter.passes(present["score"], present["class_id"], classes)]
        chosen = np.array([usual_name(name) in watch.classes for name in classes], bool)
        yield from self._untold(shown[chosen[shown["class_id"]]], "")
        for zone in zones:
            known = zone.name in self._told
            candidates = shown if known else present
            points = centres(np.array([boxes[i] for i in candidates["id"].tolist()]).reshape(-1, 4))
            inside = list(self._untold(candidates[zone.depth(points) > 0], zone.name))
            yield from inside if known else ()  # what was there when it was drawn has not entered

    def forget_zones(self) -> None:
        self._told = {"": self._told[""]}

    def _untold(self, candidates: np.ndarray, zone: str) -> Iterator[tuple[np.ndarray, str]]:
        told = self._told.setdefault(zone, set())
        for track in candidates:
            if told.isdisjoint(ids := (int(track["id"]), int(track["sighting"]))):
                yield track, zone
            told.update(ids)
