"""Keeps the latest finds' positions up to date, and says where each one lies in the picture."""

from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from app.geo.position import Position
from app.live.alerts import Alert
from app.live.finds import Find, FindView
from app.live.positions.feed_telemetry import RECENT_S
from app.live.positions.locator import Locator
from app.live.running_count import Mark, RunningCount
from app.registration.homography import move_boxes
from app.telemetry.wgs84 import offset_m

_MOST_FOLLOWED = 100
_NOTICEABLE = 0.25  # as a share of the radius. The figures must hold still to be read out


@dataclass
class _Views:
    placed: FindView
    """The view that gave the find its position."""
    latest: FindView
    count: RunningCount | None
    """The count whose keyframes those views are registered to."""
    box: int = -1
    """The find's box in the last examined frame, or -1."""


class FindFollower:
    """Belongs to the counting thread."""

    def __init__(self, locator: Locator) -> None:
        self._locator = locator
        self._views: dict[Find, _Views] = {}

    def add(self, find: Find, view: FindView, count: RunningCount | None) -> None:
        self._views[find] = _Views(view, view, count)

    def follow(self, count: RunningCount) -> None:
        """Notes which alerts are in the count's latest frame, and how sure the model now is."""
        alerts = [each for each in self._views if isinstance(each, Alert)]
        if not (alerts := [each for each in alerts if each.running_count is count]):
            return
        assert count.latest
        box_of = {track: box for box, track in enumerate(count.latest[1].track_ids.tolist())}
        tracks = count.undismissed_tracks()[["id", "sighting", "score"]].tolist()
        seen = {sighting: (box_of[i], score) for i, sighting, score in tracks if i in box_of}
        for alert, sighting in zip(
            alerts, count.sightings_of(a.track for a in alerts), strict=True
        ):
            views = self._views[alert]
            views.box, score = seen.get(sighting, (-1, 0))
            if views.box >= 0:
                views.latest, alert.score = count.view_of(views.box), max(alert.score, score)

    def locate(self) -> None:
        """Projects each recent find again, and takes a position that is clearly better."""
        now_s = self._locator.now_s()
        recent = {f: v for f, v in self._views.items() if now_s - v.latest.time_s < RECENT_S}
        both = [view for views in recent.values() for view in (views.placed, views.latest)]
        positions = self._locator.locate(both)
        for (find, views), again, latest in zip(
            recent.items(), positions[::2], positions[1::2], strict=True
        ):
            self._improve(find, views, again, latest)
        self._views = dict(list(self._views.items())[-_MOST_FOLLOWED:])

    def _improve(
        self, find: Find, views: _Views, again: Position | None, latest: Position | None
    ) -> None:
        """A position never follows its object away. A track can slip onto a neighbour, and the
        team must be sent to the one in the find's crop."""
        position = find.position
        if position and not again and self._locator.is_frozen(views.placed.time_s):
            position = None
        if again and _is_noticeably_different(again, position):
            position = replace(again, moving=bool(position and position.moving))
        if latest and position and _lies_outside(latest, position):
            position = replace(position, moving=True)
        elif latest and _is_far_better(latest, position):
            find.at += timedelta(seconds=views.latest.time_s - views.placed.time_s)
            position, views.placed = latest, views.latest
        find.position = position
        if not position:
            find.why_unplaced = self._locator.why_unplaced(views.placed.time_s)

    def marks(self, count: RunningCount) -> dict[Find, Mark]:
        """Returns where the finds lie in the count's latest frame. One that the model has lost is
        marked on the ground where it was last seen."""
        assert count.latest
        result, (frame, _, _) = count.latest
        marks = {}
        for find, views in self._views.items():
            time_s, _, xyxy, frame_pose = views.latest
            if views.count is not count or not frame_pose:
                continue
            if views.box >= 0:
                marks[find] = Mark(xyxy, views.box)
            elif result.frame.time_s - time_s < RECENT_S:
                link = count.graph.between(frame_pose, frame.registration.frame_pose)
                if link is not None:
                    marks[find] = Mark(move_boxes(link, xyxy[np.newaxis])[0], -1)
        return marks


def _apart_m(first: Position, second: Position) -> float:
    return float(abs(offset_m(first.lat, first.lon, second.lat, second.lon)))


def _is_noticeably_different(new: Position, old: Position | None) -> bool:
    if not (old and old.error_m and new.error_m):
        return _is_far_better(new, old)
    change_m = max(_apart_m(old, new), abs(new.error_m - old.error_m))
    return change_m > _NOTICEABLE * min(old.error_m, new.error_m)


def _is_far_better(new: Position, old: Position | None) -> bool:
    if not old:
        return True
    return bool(new.error_m and new.error_m < (old.error_m or np.inf) / 2)


def _lies_outside(new: Position, old: Position) -> bool:
    return bool(new.error_m and old.error_m and _apart_m(old, new) > max(old.error_m, new.error_m))
