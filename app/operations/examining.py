"""Examines a flight in passes, each of which adds to the ones before it.

A pass is written as a new examination. It takes over the poses and boxes of the earlier passes,
detects in the frames that its planner adds, and tracks through all of them in time order. The
earlier result stays on show until the new one is whole.
"""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from app.analysis.engine import Engine, EngineFrame, TrackedFrame, plan
from app.analysis.planning import EVERY_FRAME, SKIP, PassPlanner
from app.analysis.scale_choice import ScaleChooser
from app.flight.ingest.detection_sources import DetectionSource
from app.flight.review.new_finds import tracks_seen_live
from app.flight.store.examination import Examination, Findings
from app.flight.store.examination_writer import ExaminationWriter, stored_frames
from app.flight.store.flight import Flight
from app.flight.store.footage import Footage
from app.flight.store.pictures import crop_of
from app.flight.store.spans import clock_text, subtract
from app.geo.resolution import pixels_per_metre
from app.system.threads.pipelining import overlapped
from app.system.threads.progress import Notify, Progress
from app.tracking.box_filter import LOWEST_SCORE
from app.video.files import SAME_TIME_S
from detector.errors import Cancelled, UserError
from detector.inference.stills import least_px_per_m

SAVE_EVERY_S = 1.0
_FRAMES_IN_FLIGHT = 8  # more than are ever planned but not yet tracked


def examine(
    flight: Flight,
    detection_source: DetectionSource,
    progress: Progress,
    notify: Notify,
    *,
    again: bool = False,
    planner: PassPlanner | None = None,
) -> None:
    """Makes a pass over the flight, or resumes the last one if it had this planner. With `again`
    it starts afresh instead of adding to a finished examination, as after mending a file."""
    planner = planner or EVERY_FRAME
    with (
        flight.examining(detection_source.method, again=again, planner=planner) as examination,
        flight.footage() as footage,
        flight.footage() as revisited,
    ):
        if examination.finished:
            return
        _Pass(flight, footage, revisited, examination, detection_source, progress, notify).run()
        _refuse_if_less_than_shown(flight, examination)
        examination.finish(_seen_live(flight, examination, progress))
        recorded = [span for each in flight.segments if not each.still for span in each.recorded]
        for start_s, end_s in subtract(recorded, examination.decoded_spans())[:3]:
            notify(
                f"{flight.segment_at(start_s).name} is damaged, so {clock_text(start_s, 1)} to "
                f"{clock_text(end_s, 1)} was not examined. Mend it, and examine it again."
            )


def lowest_score_for(flight: Flight) -> float:
    """Returns a score low enough for the operator's threshold, and to resume a stopped run."""
    stopped = [each.method.lowest_score for each in flight.examinations()[-1:] if not each.finished]
    return min(LOWEST_SCORE, flight.facts.threshold or LOWEST_SCORE, *stopped)


@dataclass
class _Pass:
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
        self._earlier = self.flight.builds_on(self.examination)
        self._engine = Engine(
            len(method.classes),
            method.lowest_score,
            method.verification(),
            lambda time_s: self.revisited.shot_at(time_s).pixels,
        )
        self._scales = ScaleChooser(method.classes, _FRAMES_IN_FLIGHT)
        self._camera_poses, self._ground = self.flight.camera_poses(), self.flight.geodata.ground
        self._writer = ExaminationWriter(self.examination, SAVE_EVERY_S)
        self._last: EngineFrame | None = None

    def run(self) -> None:
        self._replay()
        for earlier in self._earlier:
            self._examine(stored_frames(self.flight, earlier, self._last_s))
        if not self._last or self._last.end_s < self.flight.duration_s - SAME_TIME_S:
            self._resume_registration()
            self._examine([self._decode(self._last_s, self._last.number if self._last else 0)])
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
                with closing(self._register_plan_and_detect(frames)) as detected:
                    for frame in detected:
                        report(np.interp(frame.time_s, edges_s, footage_s) / footage_s[-1])
                        self._writer.add(self._track(frame))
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
                    self._scales.note_planned(frame.time_s, frame.size, frame.scale)
                    self._track(frame)

    def _track(self, frame: EngineFrame) -> TrackedFrame:
        self._scales.note_found(frame.number, frame.time_s, frame.size, frame.found)
        self._last = frame
        return self._engine.track(frame)

    def _resume_registration(self) -> None:
        if last := self._last:
            report = self.progress.begin(f"Resuming {self.flight.facts.name}")
            registrar, frame_pose = self._engine.registrar, last.registration.frame_pose
            for time_s, keyframe in self.examination.keyframes():
                report(time_s / last.end_s)
                registrar.add_keyframe(
                    time_s, keyframe, self.examination.keyframe_thumbnail(keyframe.id)
                )
            registrar.continue_from(self.footage.shot_at(last.time_s).pixels, frame_pose)

    def _decode(self, after_s: float, number: int) -> Iterator[EngineFrame]:
        for segment in self.flight.segments:
            if segment.end_s <= after_s + SAME_TIME_S:
                continue
            segment.locate(self.flight.folder)
            try:
                for shot in self.footage.shots_of(segment, after_s):
                    if shot.time_s > after_s + SAME_TIME_S:
                        number += 1
                        yield EngineFrame(
                            shot.time_s, shot.end_s, number, shot.size, shot.pixels, segment.still
                        )
            except UserError as error:  # a damaged file must not cost the rest of the flight
                segment.locate(self.flight.folder)  # but a card that was pulled out stops the pass
                self.notify(str(error))

    def _register_plan_and_detect(self, frames: Iterable[EngineFrame]) -> Generator[EngineFrame]:
        """Yields the frames in order. Decoding, registration and detection run side by side."""
        with closing(overlapped(iter(frames), self._engine.register, 1)) as registered:
            planned = map(self._plan, registered)
            yield from overlapped(planned, self._detect, self.detection_source.workers)

    def _plan(self, frame: EngineFrame) -> tuple[EngineFrame, float]:
        suggested_scale = 1.0
        if self.examination.method.calibration:
            pose = self._camera_poses.at(np.array([frame.time_s]))
            ground_scale = partial(pixels_per_metre, pose, frame.size, self._ground)
            frame = replace(frame, ground_scale=ground_scale)
            px_per_m = least_px_per_m(frame.size, ground_scale)
            suggested_scale = self._scales.suggest(
                frame.number, frame.time_s, frame.size, frame.still, px_per_m
            )
        scale = plan(self._planner, frame, suggested_scale)
        self._scales.note_planned(frame.time_s, frame.size, max(scale, frame.scale))
        if scale != SKIP and frame.pixels is None:
            frame = replace(frame, pixels=self.footage.shot_at(frame.time_s).pixels)
        return frame, scale

    def _detect(self, planned: tuple[EngineFrame, float]) -> EngineFrame:
        frame, scale = planned
        if scale == SKIP:
            return frame
        source = self.detection_source
        assert frame.pixels is not None
        found = source.find(frame.pixels, frame.number, source.method.lowest_score, scale)
        return frame.with_boxes(found, scale, self._id)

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


def _refuse_if_less_than_shown(flight: Flight, examination: Examination) -> None:
    """A failing card reads as a damaged file, and that must not cost what was found before."""
    shown = flight.shown_examination()
    if shown and shown.is_final and (lost := subtract(shown.spans(), examination.decoded_spans())):
        examination.delete()
        start_s, end_s = lost[0]
        raise UserError(
            f"{flight.segment_at(start_s).name} could not be read from {clock_text(start_s, 1)} to "
            f"{clock_text(end_s, 1)}, though it could before, so the earlier results are kept. "
            "Check the card, or copy the file from it again."
        )


def _seen_live(flight: Flight, examination: Examination, progress: Progress) -> list[int] | None:
    live = next((each for each in flight.examinations() if each.method.live), None)
    if not live:
        return None
    operators_threshold = flight.facts.threshold if flight.facts.examination == live.id else None
    threshold = operators_threshold or live.method.threshold
    return tracks_seen_live(examination, live, threshold, progress.begin("Picking out new finds"))
