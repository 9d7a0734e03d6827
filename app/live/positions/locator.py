"""Locates what a feed sees, by the same code as a stored flight, over its last minute."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from app.analysis.engine import EngineFrame
from app.flight.geolocation.picture_motion import LONGEST_STEP_S, STEP_S, ground_step
from app.flight.geolocation.track_locator import TrackLocator
from app.flight.geolocation.track_views import VIEW
from app.flight.review.map_data import Aircraft, MapData, aircraft_at
from app.flight.review.remarks import readout
from app.geo.camera_poses import CameraPoses, CameraSetup
from app.geo.coverage import Coverage
from app.geo.pose_refinement import PictureMotion, refine_video_poses
from app.geo.position import Position
from app.geo.projection import NoPositionReason
from app.geo.terrain import FlatGround
from app.live.finds import FindView
from app.live.positions.feed_telemetry import RECENT_S, FeedTelemetry
from app.live.positions.flown_ground import FlownGround
from app.live.positions.video_delay import VideoDelay
from app.registration.keyframe_graph import FramePose, KeyframeGraph
from app.telemetry.timeline import Source, Telemetry
from app.telemetry.wgs84 import apart_m

NOT_CARRIED = "this video carries no telemetry"
_UPDATE_EVERY_S, _REFINE_EVERY_S = 0.33, 2.0
_STOPPED_S = 0.2
_NEGLIGIBLE_S = 0.07
_GROUND = FlatGround()


@dataclass(frozen=True)
class Situation:
    """What the map and the badges show, for other threads to read."""

    chart: MapData | None = None
    """The path and the examined ground, with no sightings."""
    aircraft: Aircraft | None = None
    readout: str = ""
    problem: str = NOT_CARRIED
    """Why nothing has a position at the moment, if so."""
    delay: Source | None = None
    """The source in use, if the video's delay against it has to be measured."""


class _Step(NamedTuple):
    """A row of a `PictureMotion`."""

    time_s: float
    size: tuple[int, int]
    came_from: np.ndarray
    turn_deg: float


class Locator:
    """Any thread may read it, but only the counting thread may call `add_frame` and `update`.
    All its times are the feed's."""

    def __init__(self, telemetry: FeedTelemetry, now_s: Callable[[], float]) -> None:
        self.situation = Situation()
        self.now_s = now_s
        self._telemetry, self._flown = telemetry, FlownGround()
        self._delays: dict[Source, VideoDelay] = {}
        self._refined = CameraPoses(Telemetry([]), CameraSetup())
        self._steps: deque[_Step] = deque(maxlen=round(RECENT_S / STEP_S))
        self._last_frame: tuple[KeyframeGraph, FramePose] | None = None
        self._updated_for: object = None
        self._refined_s = -np.inf
        self._connections = 0

    @property
    def coverage(self) -> Coverage | None:
        """The ground that has been searched so far, or None until there is a position."""
        return self._flown.coverage

    def camera_poses(self) -> CameraPoses:
        now_s = self.now_s()
        return self._camera_poses(self._telemetry.around(now_s), now_s)

    def locate(self, views: Sequence[FindView]) -> list[Position | None]:
        if not views or self._telemetry.newest_s is None:
            return [None] * len(views)
        records = np.zeros(len(views), VIEW)
        records["time_s"], records["size"], records["xyxy"], _ = zip(*views, strict=True)
        camera_poses = self.camera_poses()
        locator = TrackLocator(camera_poses, _GROUND)
        estimates = locator.project_boxes(records)
        # Just after telemetry begins, it cannot yet show how much an error in timing would matter.
        early, late = camera_poses.mistimed(records["time_s"])
        allows_for_timing = np.isfinite(early["lat"]) | np.isfinite(late["lat"])
        # Past its last sample, telemetry stands still. The aircraft may have flown on as before.
        overrun_s = records["time_s"] - camera_poses.telemetry.times_s.max(initial=-np.inf)
        if (overrun := np.isfinite(estimates["error_m"]) & (overrun_s > _NEGLIGIBLE_S)).any():
            records["time_s"][overrun] -= 2 * overrun_s[overrun]
            flown_m = apart_m(locator.project_boxes(records[overrun]), estimates[overrun])
            estimates["error_m"][overrun] += np.nan_to_num(np.abs(flown_m))
        return [
            Position.of(estimate) if is_known else None
            for estimate, is_known in zip(estimates, allows_for_timing, strict=True)
        ]

    def why_unplaced(self, time_s: float) -> str:
        """Returns why what was seen at that time has no position."""
        newest_s, trouble = self._telemetry.newest_s, self._telemetry.trouble
        if trouble or newest_s is None:
            return trouble or NOT_CARRIED
        if time_s - newest_s > _STOPPED_S:
            return f"no telemetry for {math.ceil(time_s - newest_s)} s"
        if self.is_frozen(time_s):
            return "the telemetry repeats an old position"
        return NoPositionReason.FIX.text

    def is_frozen(self, time_s: float) -> bool:
        """Returns whether the sender has turned out to be repeating an old sample at that time."""
        return bool(self._refined.is_frozen(np.array(time_s)))

    def add_frame(
        self, time_s: float, frame: EngineFrame, graph: KeyframeGraph, input_scale: float
    ) -> None:
        """Takes a frame whose ground has been searched. `input_scale` is the model's."""
        since_s = time_s - self._steps[-1].time_s if self._steps else np.inf
        if since_s < STEP_S:
            return
        size, frame_pose = frame.size, frame.registration.frame_pose
        self._flown.add_searched(time_s, size, frame.scale * input_scale)
        last, self._last_frame = self._last_frame, (graph, frame_pose)
        is_next = last and last[0] is graph and since_s <= LONGEST_STEP_S
        before = last[1] if last and is_next else FramePose()
        self._steps.append(_Step(time_s, size, *ground_step(graph, before, frame_pose, size)))

    def update(self) -> bool:
        """Renews the situation, unless that was done only a moment ago. Returns whether it did."""
        now_s, newest_s = self.now_s(), self._telemetry.newest_s
        state = now_s // _UPDATE_EVERY_S, newest_s is None, self._telemetry.trouble
        if state == self._updated_for:
            return False
        self._updated_for, parts = state, self._telemetry.around(now_s)
        if newest_s is None:
            self.situation = Situation(problem=self.why_unplaced(now_s))
            return True
        self._note_delays([source for source, _ in parts])
        if parts and len(self._steps) > 1 and now_s - self._refined_s >= _REFINE_EVERY_S:
            self._refined_s = now_s
            self._refine(parts, now_s)
        self.situation = self._situation(parts, now_s)
        return True

    def telemetry_to_store(self) -> list[tuple[Source, np.ndarray]]:
        """Returns the recent samples, with their sources aligned for the whole flight."""
        return [
            (self._delays[source].throughout() if source in self._delays else source, samples)
            for source, samples in self._telemetry.around(self.now_s())
        ]

    def _camera_poses(self, parts: list[tuple[Source, np.ndarray]], now_s: float) -> CameraPoses:
        aligned = [(self._aligned(source, now_s), samples) for source, samples in parts]
        return replace(self._refined, telemetry=Telemetry(aligned))

    def _aligned(self, source: Source, now_s: float) -> Source:
        return delay.aligned(now_s) if (delay := self._delays.get(source)) else source

    def _note_delays(self, sources: list[Source]) -> None:
        if self._connections != self._telemetry.connections:
            self._connections = self._telemetry.connections
            for delay in self._delays.values():
                delay.forget()
        for source in sources:
            if source.doubt_s and source not in self._delays:
                self._delays[source] = VideoDelay(source)

    def _refine(self, parts: list[tuple[Source, np.ndarray]], now_s: float) -> None:
        motion = PictureMotion(*map(np.array, zip(*self._steps, strict=True)))
        for source, samples in parts:
            if source in self._delays:
                self._delays[source].measure(samples, motion)
        telemetry = self._camera_poses(parts, now_s).telemetry
        unrefined = CameraPoses(telemetry, CameraSetup(), frozen_s=self._refined.frozen_s)
        refined = refine_video_poses(unrefined, motion, _GROUND)
        if not len(refined.yaw_checks):  # in a long hover, the last check carries on
            kept = self._refined.yaw_checks[-1:]
            kept = kept[kept["time_s"] < motion.times_s[0]]
            refined = replace(refined, refinements=np.concatenate([kept, refined.refinements]))
        self._refined = refined

    def _situation(self, parts: list[tuple[Source, np.ndarray]], now_s: float) -> Situation:
        camera_poses = self._camera_poses(parts, now_s)
        # A moment ago, the telemetry is known on both sides of the frame.
        pose = camera_poses.at(np.array([now_s - _UPDATE_EVERY_S]).clip(min=0))
        self._flown.update(camera_poses, pose)
        if not (chart := self._flown.chart) or np.isnan(pose["lat"][0]):
            return Situation(chart, problem=self.why_unplaced(now_s))
        size = self._steps[-1].size if self._steps else (16, 9)
        aircraft = aircraft_at(chart.origin, pose, size, _GROUND)
        leading = parts[0][0]
        delay = self._aligned(leading, now_s) if leading.is_log else None
        return Situation(chart, aircraft, readout(camera_poses.telemetry, pose), "", delay)
