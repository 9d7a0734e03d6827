"""One feed's running count: its sightings, zones and verdicts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import msgspec
import numpy as np

from app.analysis.engine import Engine, EngineFrame, TrackedFrame
from app.counting.lines_and_zones import LineOrZone
from app.flight.store.edits import Standing
from app.flight.store.examination import Method
from app.live.feeds.recorder import Recorder
from app.live.finds import Find, FindView
from app.live.linking import LiveLinker
from app.live.records import FlowHints, Frame, Result, View
from app.registration.keyframe_graph import FramePose
from app.tracking.box_filter import BoxFilter
from app.tracking.tracks import group_tracks
from detector.boxes import Detections

_FRAME_S = 0.03  # how long a live frame is taken to last
_TRACKS_GROUPED_A_SECOND = 10_000
_MOST_LOOKS_A_FRAME = 12  # the verifier's other crops wait, so that the count keeps up
_SETTLING_FRAMES = 3  # before which no track can have become a sighting


class Mark(NamedTuple):
    """Where a find lies in an examined frame."""

    xyxy: np.ndarray
    box: int
    """Which of the frame's boxes it is, or -1."""


@dataclass(frozen=True)
class CountState:
    """The running count as it stood after a frame, for other threads to read."""

    frame: Frame
    frame_pose: FramePose
    classes: tuple[str, ...]
    class_ids: np.ndarray
    scores: np.ndarray
    """Each sighting's score, which is infinity if confirmed and minus infinity if dismissed."""
    zones: tuple[LineOrZone, ...]
    """The zones, in the frame's pixels."""
    running_count: "RunningCount"
    found: Detections | None
    """The frame's boxes; None while too few frames have been seen to judge them."""
    box_rows: np.ndarray
    """The sighting of each of those boxes, or -1."""
    marks: Mapping[Find, Mark] = field(default_factory=dict)

    def ancestors_in(self, view: View) -> np.ndarray | None:
        """Returns which of this frame's boxes each of the view's continues, if that is known."""
        return next((each.indices for each in view.lineage if each.found is self.found), None)

    def label(self, view: View, box_filter: BoxFilter) -> tuple[View, Detections]:
        """Returns the view with one box for each sighting, which has that sighting's class and
        score, and the candidates: boxes that pass the filter but do not count yet. A view that this
        snapshot knows nothing of, as at a feed's start or with a new model, stays as it is."""
        if (ancestors := self.ancestors_in(view)) is None:
            return view, Detections.empty()
        # Each array is given a last entry, which an index of -1 (none) then picks.
        boxes, rows = view.detections, np.append(self.box_rows, -1)[ancestors]
        scores = np.append(self.scores, 0)[rows]
        # A sighting may have a class that only the last model knew.
        known = [view.classes.index(n) if n in view.classes else -1 for n in self.classes]
        class_ids = np.append(np.array(known, int)[self.class_ids], -1)[rows]
        class_ids = np.where(class_ids < 0, boxes.class_ids, class_ids)
        firsts = np.unique(rows, return_index=True)[1]
        firsts = firsts[(rows[firsts] >= 0) & (scores[firsts] > -np.inf)]
        firsts = firsts[np.argsort(-scores[firsts], kind="stable")]
        sightings = Detections(boxes.xyxy, class_ids, scores.clip(0, 1).astype(np.float32))[firsts]
        undecided = np.isfinite(scores) & (scores < box_filter.threshold)
        if self.running_count.method.calibration:
            undecided &= scores == 0  # the verifier has turned the others down
        return replace(view, detections=sightings), box_filter.apply(boxes[undecided], view.classes)

    def count(self, box_filter: BoxFilter) -> dict[str, int]:
        counted = box_filter.passes(self.scores, self.class_ids, self.classes)
        counts = np.bincount(self.class_ids[counted], minlength=len(self.classes))
        return dict(zip(self.classes, counts.tolist(), strict=True))


class RunningCount:
    """Runs a feed's results through the engine, in one thread. If there is a recording, its times
    and frame numbers are that flight's."""

    def __init__(self, method: Method, recorder: Recorder | None = None) -> None:
        self.method, self.recorder = method, recorder
        self.zero_s = recorder.zero_s if recorder else 0
        self.zones: list[tuple[LineOrZone, FramePose]] = []
        self.latest: tuple[Result, TrackedFrame] | None = None
        self._engine = Engine(
            len(method.classes), method.lowest_score, method.verification(_MOST_LOOKS_A_FRAME)
        )
        self.graph = self._engine.keyframe_graph
        self.linker = LiveLinker(method.threshold, self.graph)
        self._grouped: tuple[float, np.ndarray, np.ndarray] | None = None
        self._rows_of_tracks = np.zeros(0, int)  # as they were last grouped
        self._frames_seen = 0
        self._verdicts: dict[int, tuple[Standing, str]] = {}

    def adopt(self, method: Method) -> bool:
        """Goes on with the same count under this model. Returns whether that changed anything."""
        names = self.method.name.split(", then ")
        classes = tuple(dict.fromkeys((*self.method.classes, *method.classes)))
        if (names[-1], classes) == (method.name, self.method.classes):
            return False
        name = ", then ".join([*names, method.name][-4:])
        terms = f"{self.method.licence or ''}; {method.licence or ''}".split("; ")
        licence = "; ".join(filter(None, dict.fromkeys(terms)))
        self.method = msgspec.structs.replace(method, name=name, licence=licence, classes=classes)
        self._engine.change_model(len(classes), self.method.verification(_MOST_LOOKS_A_FRAME))
        return True

    def add(self, result: Result, hints: FlowHints | None = None) -> TrackedFrame | None:
        """Registers and tracks a result. Returns None if its frame is not newer than the last."""
        time_s, pixels = round(result.frame.time_s - self.zero_s, 6), result.frame.pixels
        if time_s < 0 or (self.latest and time_s <= self.latest[1].frame.time_s):
            return None
        own_ids = np.array([self.method.classes.index(name) for name in result.classes])
        found = replace(result.detections, class_ids=own_ids[result.detections.class_ids])
        last_number = self.latest[0].frame.number if self.latest else None
        centres = hints.centres if hints and hints.from_number == last_number else None
        number = result.frame.number + 1 - (self.recorder.frames_before if self.recorder else 0)
        frame = EngineFrame(time_s, time_s + _FRAME_S, number, pixels.shape[1::-1], pixels)
        frame = self._engine.register(frame).with_boxes(found, result.scale)
        tracked = self._engine.track(frame, centres)
        tracked = tracked._replace(changed_tracks=self.linker.add(tracked, self.method.classes))
        self.latest = result, tracked
        self._frames_seen += 1
        return tracked

    def decide(self, track: int, standing: Standing, class_name: str) -> None:
        self._verdicts.pop(track, None)  # so that they stay in the order in which they were given
        self._verdicts[track], self._grouped = (standing, class_name), None

    def sightings_of(self, track_ids: Iterable[int]) -> list[int]:
        """Returns the sighting that each track is in now. A new track's can still change."""
        return self.linker.tracks(self.linker.rows_of(track_ids))["sighting"].tolist()

    def undismissed_tracks(self) -> np.ndarray:
        """Returns the tracks in view, except those of objects that the operator has dismissed."""
        tracks = self._engine.tracks_in_view()
        tracks["sighting"] = self.sightings_of(tracks["id"].tolist())
        verdicts = self._verdicts_with_confirmations_last()
        standings = (standing for standing, _ in verdicts.values())
        latest = dict(zip(self.sightings_of(verdicts), standings, strict=True))
        dismissed = [each for each in latest if latest[each] == "dismissed"]
        return tracks[~np.isin(tracks["sighting"], dismissed)]

    def view_of(self, box: int) -> FindView:
        """Returns one of the latest frame's boxes."""
        assert self.latest
        result, (frame, _, _) = self.latest
        xyxy, frame_pose = frame.found.xyxy[box].copy(), frame.registration.frame_pose
        return FindView(result.frame.time_s, frame.size, xyxy, frame_pose)

    def zones_in_view(self) -> tuple[LineOrZone, ...]:
        """Returns the zones in the pixels of the latest frame."""
        assert self.latest
        frame = self.latest[1].frame
        moved = (
            zone.carried(self.graph, drawn_at, frame.registration.frame_pose, frame.time_s)
            for zone, drawn_at in self.zones
        )
        return tuple(filter(None, moved))

    def snapshot(self) -> CountState | None:
        if not self.latest:
            return None
        result, (frame, track_ids, _) = self.latest
        # Grouping takes longer as the flight goes on, so it is done less often.
        stale_s = self.linker.track_count / _TRACKS_GROUPED_A_SECOND
        if not self._grouped or frame.time_s - self._grouped[0] >= stale_s:
            sightings, rows = group_tracks(self.linker.tracks())
            for track, (standing, class_name) in self._verdicts_with_confirmations_last().items():
                (row,) = rows[self.linker.rows_of([track])]
                sightings["score"][row] = np.inf if standing == "confirmed" else -np.inf
                sightings["class_id"][row] = self.method.classes.index(class_name)
            self._grouped = frame.time_s, sightings["class_id"].copy(), sightings["score"].copy()
            self._rows_of_tracks = rows
        return CountState(
            result.frame,
            frame.registration.frame_pose,
            self.method.classes,
            *self._grouped[1:],
            self.zones_in_view(),
            self,
            result.detections if self._frames_seen >= _SETTLING_FRAMES else None,
            self._sighting_rows(track_ids),
        )

    def _verdicts_with_confirmations_last(self) -> dict[int, tuple[Standing, str]]:
        """Returns the verdicts with confirmations last, since the last of a sighting's holds.
        Dismissing a second alert for someone who was confirmed must not take them out."""
        return dict(sorted(self._verdicts.items(), key=lambda each: each[1][0] == "confirmed"))

    def _sighting_rows(self, track_ids: np.ndarray) -> np.ndarray:
        """Returns each track's sighting, or -1 if it had none when they were last grouped."""
        rows = self.linker.rows_of(track_ids.tolist()).clip(max=len(self._rows_of_tracks))
        return np.append(self._rows_of_tracks, -1)[rows]
