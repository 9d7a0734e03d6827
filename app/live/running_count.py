"""One feed's running count: its sightings, zones and verdicts."""

from dataclasses import dataclass, replace

import msgspec
import numpy as np

from app.analysis.engine import Engine, FrameResult
from app.counting.lines_and_zones import LineOrZone
from app.flight.store.edits import Anchor, Standing
from app.flight.store.examination import Method
from app.flight.store.pictures import crop_of
from app.live.alerts import ALERT_CROP_PX, Alert, AlertRules, Watch
from app.live.feeds.recorder import Recorder
from app.live.records import Followed, Frame, View
from app.registration.keyframe_graph import FramePose
from app.tracking.box_filter import BoxFilter
from app.tracking.record_table import Table
from app.tracking.tracks import TRACK, group_tracks
from detector.boxes import Detections

_TRACKS_GROUPED_A_SECOND = 10_000
_SETTLING_FRAMES = 3  # before which no track can have become a sighting


@dataclass(frozen=True)
class Snapshot:
    """The tally after a frame, for other threads to read."""

    frame: Frame
    frame_pose: FramePose
    classes: tuple[str, ...]
    class_ids: np.ndarray
    merits: np.ndarray
    """Each sighting's score, or an infinity for a verdict."""
    zones: tuple[LineOrZone, ...]
    """In the frame's pixels."""
    tally: "RunningCount"
    found: Detections | None
    """The frame's result; None while too few frames have been seen to judge its boxes."""
    box_rows: np.ndarray
    """The sighting of each of those boxes, or -1."""

    def label(self, view: View, box_filter: BoxFilter) -> tuple[View, Detections]:
        """The view with one box for each sighting, which has that sighting's class and score, and
        the candidates: boxes that pass the filter by themselves, but do not count yet. A view that
        this snapshot knows nothing of, as at a feed's start or with a new model, stays as it is."""
        ancestors = next((each for each in view.lineage if each.found is self.found), None)
        if not ancestors:
            return view, Detections.empty()
        boxes, rows = view.detections, np.append(self.box_rows, -1)[ancestors.indices]
        merits = np.append(self.merits, 0)[rows]
        # A sighting may have a class that only the last model knew.
        known = [view.classes.index(n) if n in view.classes else -1 for n in self.classes]
        class_ids = np.append(np.array(known, int)[self.class_ids], -1)[rows]
        class_ids = np.where(class_ids < 0, boxes.class_ids, class_ids)
        firsts = np.unique(rows, return_index=True)[1]
        firsts = firsts[(rows[firsts] >= 0) & (merits[firsts] > -np.inf)]
        firsts = firsts[np.argsort(-merits[firsts], kind="stable")]
        sightings = Detections(boxes.xyxy, class_ids, merits.clip(0, 1).astype(np.float32))[firsts]
        undecided = np.isfinite(merits) & (merits < box_filter.threshold)
        return replace(view, detections=sightings), box_filter.apply(boxes[undecided], view.classes)

    def count(self, box_filter: BoxFilter) -> dict[str, int]:
        counted = box_filter.passes(self.merits, self.class_ids, self.classes)
        counts = np.bincount(self.class_ids[counted], minlength=len(self.classes))
        return dict(zip(self.classes, counts.tolist(), strict=True))


class RunningCount:
    """For one thread. Its times are the flight's, if there is a recording."""

    def __init__(self, method: Method, recorder: Recorder | None = None) -> None:
        self.method, self.recorder = method, recorder
        self.zero_s = recorder.zero_s if recorder else 0
        self.zones: list[tuple[LineOrZone, FramePose]] = []
        self.rules = AlertRules()
        self._counter = Engine(len(method.classes), method.lowest_score)
        self._tracks = Table(TRACK)
        self._grouped: tuple[float, np.ndarray, np.ndarray] | None = None
        self._rows_of_tracks = np.zeros(0, int)  # as they were last grouped
        self._frames_seen = 0
        self._verdicts: dict[int, tuple[Standing, str]] = {}
        self._last: tuple[Followed, FrameResult] | None = None

    def adopt(self, method: Method) -> bool:
        """Another model goes on with the same count. Says whether that changed anything."""
        names = self.method.name.split(", then ")
        classes = tuple(dict.fromkeys((*self.method.classes, *method.classes)))
        if (names[-1], classes) == (method.name, self.method.classes):
            return False
        self._counter.tracker.widen(len(classes))
        name = ", then ".join([*names, method.name][-4:])
        self.method = msgspec.structs.replace(method, name=name, classes=classes)
        return True

    def see(self, followed: Followed) -> tuple[FrameResult, np.ndarray] | None:
        """Also gives the tracks that changed. None for a frame that is not newer than the last."""
        result, last = followed.result, self._last
        time_s = round(result.frame.time_s - self.zero_s, 6)
        if time_s < 0 or (last and time_s <= last[1].seen.time_s):
            return None
        own_ids = np.array([self.method.classes.index(name) for name in result.classes])
        found = result.detections
        found = Detections(found.xyxy, own_ids[found.class_ids], found.scores)
        centres = (
            followed.centres if last and followed.earlier == last[0].result.frame.number else None
        )
        counted = self._counter.see(time_s, result.frame.pixels, found, followed=centres)
        self._last, changed = (followed, counted), self._counter.tracker.take_tracks()
        self._frames_seen += 1
        self._tracks.put(changed["id"], changed)
        return counted, changed

    def decide(self, track: int, standing: Standing, class_name: str) -> None:
        self._verdicts[track], self._grouped = (standing, class_name), None
        ids = {track, int(self._tracks.rows["sighting"][self._tracks.row_of[track]])}
        dismissed = self.rules.dismissed
        self.rules.dismissed = dismissed | ids if standing == "dismissed" else dismissed - ids

    def snapshot(self) -> Snapshot | None:
        if not self._last:
            return None
        frame, seen = self._last[0].result.frame, self._last[1].seen
        # Grouping takes longer as the flight goes on, so it is done less often.
        stale_s = len(self._tracks.rows) / _TRACKS_GROUPED_A_SECOND
        if not self._grouped or seen.time_s - self._grouped[0] >= stale_s:
            sightings, rows = group_tracks(self._tracks.rows)
            for track, (standing, class_name) in self._verdicts.items():
                row = rows[self._tracks.row_of[track]]
                sightings["score"][row] = np.inf if standing == "confirmed" else -np.inf
                sightings["class_id"][row] = self.method.classes.index(class_name)
            self._grouped = seen.time_s, sightings["class_id"].copy(), sightings["score"].copy()
            self._rows_of_tracks = rows
        zones = self._zones_in_view()
        settled = self._frames_seen >= _SETTLING_FRAMES
        return Snapshot(
            frame,
            seen.frame_pose,
            self.method.classes,
            *self._grouped[1:],
            zones,
            self,
            self._last[0].result.detections if settled else None,
            self._sighting_rows(self._last[1].track_ids),
        )

    def alerts(self, watch: Watch) -> list[Alert]:
        assert self._last
        frame, (seen, track_ids, _) = self._last[0].result.frame, self._last[1]
        boxes, classes = (
            dict(zip(track_ids.tolist(), seen.found.xyxy, strict=True)),
            self.method.classes,
        )
        tracks = self._counter.tracker.tracks_in_view()
        alerts = []
        for track, zone in self.rules.due(watch, classes, tracks, boxes, self._zones_in_view()):
            box = boxes[track_id := int(track["id"])]
            anchor = Anchor(seen.time_s, tuple(box.tolist()), classes[track["class_id"]])
            crop = crop_of(frame.pixels, box, ALERT_CROP_PX)
            alerts.append(
                Alert(frame.feed_id, track_id, anchor, float(track["score"]), zone, crop, self)
            )
        return alerts

    def _sighting_rows(self, track_ids: np.ndarray) -> np.ndarray:
        """-1 for a track that was not a sighting when they were last grouped."""
        unknown = len(self._rows_of_tracks)
        places = [self._tracks.row_of.get(each, unknown) for each in track_ids.tolist()]
        return np.append(self._rows_of_tracks, -1)[np.array(places, int).clip(max=unknown)]

    def _zones_in_view(self) -> tuple[LineOrZone, ...]:
        assert self._last
        seen, ground = self._last[1].seen, self._counter.ground
        moved = (
            zone.carried(ground, frame_pose, seen.frame_pose, seen.time_s)
            for zone, frame_pose in self.zones
        )
        return tuple(filter(None, moved))
