"""Drives the engine through one pass over a flight, on several threads."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from app.analysis.engine import Engine, EngineFrame, TrackedFrame
from app.analysis.pass_planning import LAG_FRAMES, PassPlanning
from app.analysis.planning import SKIP, FirstPass, Sampling
from app.flight.ingest.detection_sources import DetectionSource
from app.flight.ingest.pass_frames import decoded_frames
from app.flight.store.examination import Examination, Findings
from app.flight.store.examination_writer import ExaminationWriter, stored_frames
from app.flight.store.flight import Flight
from app.flight.store.footage import Footage
from app.flight.store.pictures import crop_of
from app.registration.keyframe_graph import UNREGISTERED, FramePose
from app.registration.optical_flow import FlowFrame, PosedFrame
from app.registration.registrar import Registration
from app.system.threads.pipelining import overlapped
from app.system.threads.progress import Notify, Progress
from app.video.files import SAME_TIME_S
from detector.boxes import Detections
from detector.errors import Cancelled, UserError
from detector.images import Picture

SAVE_EVERY_S = 1.0
_MOST_PIXELS_UNDER_WAY = 35e6  # which is four frames at 4K
_FIRST_PASS_LOOKS_A_FRAME = 20


class _Step(NamedTuple):
    """A registered frame, with the frames before it that are skipped."""

    skipped: list[EngineFrame]
    frame: EngineFrame
    scale: float


@dataclass
class Pass:
    flight: Flight
    footage: Footage
    revisited: Footage
    """A second reader, for the verifier, since the first belongs to the decoding thread."""
    examination: Examination
    detection_source: DetectionSource
    progress: Progress
    notify: Notify

    def __post_init__(self) -> None:
        method, planners = self.examination.method, self.examination.passes()
        self._id, self._planner = len(planners), planners[-1]
        self._is_first_pass = isinstance(self._planner, FirstPass)
        self._earlier = self.flight.builds_on(self.examination)
        self._engine = Engine(
            len(method.classes),
            method.lowest_score,
            method.verification(_FIRST_PASS_LOOKS_A_FRAME if self._is_first_pass else None),
            lambda time_s: self.revisited.shot_at(time_s).pixels,
            recognises_in_stills=self._is_first_pass,
        )
        self._planning = PassPlanning(
            self._planner,
            method.classes,
            bool(method.calibration),
            self.flight.duration_s,
            self.flight.camera_poses(),
            self.flight.geodata.ground,
        )
        self._writer = ExaminationWriter(self.examination, SAVE_EVERY_S)
        self._last: EngineFrame | None = None
        self._last_registered: EngineFrame | None = None
        self._last_posed: EngineFrame | None = None

    def run(self) -> None:
        self._replay()
        for earlier in self._earlier:
            self._examine(stored_frames(self.flight, earlier, self._last_s))
        if not self._last or self._last.end_s < self.flight.duration_s - SAME_TIME_S:
            self._resume_registration()
            frames = decoded_frames(
                self.flight, self.footage, self._planner, self._last, self.notify
            )
            self._examine([frames])
        self._fill_in_crops()

    @property
    def _last_s(self) -> float:
        return self._last.time_s if self._last else -1

    def _examine(self, batches: Iterable[Iterable[EngineFrame]]) -> None:
        report = self.progress.begin(f"Examining {self.flight.facts.name}")
        # Progress is measured in footage, which leaves out the pauses between files.
        segments = self.flight.segments
        edges_s = np.ravel([(each.start_s, each.end_s) for each in segments])
        footage_s = np.cumsum([(0, each.duration_s) for each in segments])
        try:
            for frames in batches:
                with closing(self._plan_and_detect(frames)) as steps:
                    for skipped, frame, _ in steps:
                        report(np.interp(frame.time_s, edges_s, footage_s) / footage_s[-1])
                        self._writer.add(*map(self._track, (*skipped, self._follow(frame))))
        except (Cancelled, UserError):
            self._writer.save()
            raise
        self._writer.save()

    def _replay(self) -> None:
        """Brings the tracker to where this pass was stopped, from stored results alone."""
        if decoded := self.examination.decoded_spans():
            report = self.progress.begin(f"Resuming {self.flight.facts.name}")
            for page in stored_frames(self.flight, self.examination):
                for frame in page:
                    report(frame.time_s / decoded[-1][1])
                    if frame.pass_id or not self._planning.follows_objects:
                        self._note_planned(frame, frame.scale)
                    self._planning.note_stored(frame)
                    self._track(frame)

    def _follow(self, frame: EngineFrame) -> EngineFrame:
        if not self._planning.follows_objects:
            return frame
        frame, last = replace(frame, pass_id=self._id), self._last_registered
        find = partial(self._find_in_mosaic, self.detection_source.method.lowest_score)
        return self._engine.follow(last, frame, find) if last else frame

    def _find_in_mosaic(self, least_score: float, pixels: Picture) -> Detections:
        assert self.detection_source.find_in_mosaic
        return self.detection_source.find_in_mosaic(pixels, least_score)

    def _track(self, frame: EngineFrame) -> TrackedFrame:
        tracked = self._engine.track(replace(frame, still=True) if self._is_first_pass else frame)
        self._planning.note_tracked(tracked, self._engine.tracker)
        self._last = frame
        if frame.pass_id or not self._planning.follows_objects:
            self._last_registered = frame
        return tracked

    def _resume_registration(self) -> None:
        if last := self._last_registered:
            report = self.progress.begin(f"Resuming {self.flight.facts.name}")
            registrar, frame_pose = self._engine.registrar, last.registration.frame_pose
            for time_s, keyframe in self.examination.keyframes():
                report(time_s / last.end_s)
                registrar.add_keyframe(
                    time_s, keyframe, self.examination.keyframe_thumbnail(keyframe.id)
                )
            pixels = self.footage.shot_at(last.time_s).pixels
            registrar.continue_from(pixels, frame_pose)
            self._last_registered = replace(last, pixels=pixels)

    def _plan_and_detect(self, frames: Iterable[EngineFrame]) -> Generator[_Step]:
        """One thread decodes, registers and plans, while others search."""
        workers = self.detection_source.workers
        depth = workers + 2
        if self._planning.follows_objects:  # searches are then many frames apart
            largest = max(each.size[0] * each.size[1] for each in self.flight.segments)
            depth = max(depth, int(_MOST_PIXELS_UNDER_WAY / largest))
        return overlapped(self._plan(frames), self._detect, workers, min(depth, LAG_FRAMES))

    def _plan(self, frames: Iterable[EngineFrame]) -> Iterator[_Step]:
        can_follow = self._engine.registrar.can_follow
        for skipped, frame in self._planning.frames_to_register(iter(frames), can_follow):
            frame = self._planning.with_ground_scale(self._engine.register(frame))
            scale = self._planning.scale_for(frame)
            if scale != SKIP and frame.pixels is None:
                frame = self._decoded_again(frame)
            self._note_planned(frame, max(scale, frame.scale))
            yield _Step(skipped, frame, scale)

    def _note_planned(self, frame: EngineFrame, scale: float) -> None:
        self._planning.note_planned(frame, scale)
        if frame.registration.frame_pose.keyframe_id != UNREGISTERED or frame.pass_id:
            self._last_posed = frame

    def _decoded_again(self, frame: EngineFrame) -> EngineFrame:
        """Gives an earlier pass's frame its pixels, and a pose if that pass had skipped it."""
        last, registration = self._last_posed, frame.registration
        needs_pose = not frame.pass_id and registration.frame_pose.keyframe_id == UNREGISTERED
        if not (needs_pose and last and last.registration.frame_pose.keyframe_id != UNREGISTERED):
            return replace(frame, pixels=self.footage.shot_at(frame.time_s).pixels)
        before = self.footage.shot_at(last.time_s).pixels if last.pixels is None else last.pixels
        pixels, known = self.footage.shot_at(frame.time_s).pixels, last.registration.frame_pose
        pose = PosedFrame(FlowFrame.of(before), known).pose_of(FlowFrame.of(pixels))
        frame_pose = FramePose(known.keyframe_id, known.pose if pose is None else pose)
        return replace(frame, pixels=pixels, registration=Registration(frame_pose))

    def _detect(self, step: _Step) -> _Step:
        _, frame, scale = step
        if scale == SKIP:
            return step
        source = self.detection_source
        assert frame.pixels is not None
        is_thorough = isinstance(self._planner, Sampling)
        floor = source.method.lowest_score if is_thorough else source.method.candidate_score
        find = partial(source.find, frame.pixels, frame.number, floor)
        found = self._planning.search(frame, scale, find, partial(self._find_in_mosaic, floor))
        return step._replace(frame=frame.with_boxes(found, scale, self._id))

    def _fill_in_crops(self) -> None:
        """Makes the crops of tracks whose best view is in a frame that this pass did not decode."""
        if not self._earlier:
            return
        report = self.progress.begin("Cutting out the sightings")
        previous = self._earlier[-1]
        previous_ids = {_best_view(track): int(track["id"]) for track in previous.tracks()}
        crops = {}
        for track in np.sort(self.examination.tracks(), order="best_s"):
            report(track["best_s"] / self.flight.duration_s)
            if not self.examination.crop(track_id := int(track["id"])):
                crop = previous.crop(previous_ids.get(_best_view(track), 0))
                crops[track_id] = crop or crop_of(
                    self.footage.shot_at(track["best_s"]).pixels, track["best_xyxy"]
                )
        self.examination.save(Findings(crops=crops))


def _best_view(track: np.ndarray) -> tuple[float, ...]:
    return float(track["best_s"]), *track["best_xyxy"].tolist()
