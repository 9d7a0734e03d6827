"""The plan stage of one pass over a stored flight: its planner, and all it goes by."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from app.analysis.adaptive_planner import AdaptivePlanner, Traffic
from app.analysis.engine import EngineFrame, TrackedFrame
from app.analysis.feedback import Feedback, Horizon
from app.analysis.planning import SKIP, Adaptive, FirstPass, FrameFacts, PassPlanner, Sampling
from app.analysis.scale_choice import ScaleChooser
from app.analysis.surveys.planner import SurveyPlanner
from app.geo.camera_poses import CameraPoses
from app.geo.resolution import pixels_per_metre
from app.geo.terrain import Ground
from app.tracking.tracker import Tracker
from detector.boxes import Detections
from detector.images import Picture
from detector.inference.pyramid import closest_scale
from detector.inference.stills import least_px_per_m

LAG_FRAMES = 12
"""At most this many registered frames may be under way between the planner and the tracker."""


class PassPlanning:
    """One thread plans with it, while another tells it what was tracked. To resume a pass, note
    each stored frame as planned and as tracked."""

    def __init__(
        self,
        planner: PassPlanner,
        classes: tuple[str, ...],
        chooses_scale: bool,
        duration_s: float,
        camera_poses: CameraPoses,
        ground: Ground,
    ) -> None:
        self._camera_poses, self._ground = camera_poses, ground
        self._planner, self._chooses_scale = planner, chooses_scale
        self._horizon = Horizon(LAG_FRAMES)
        self._traffic: Feedback[Traffic] = Feedback(self._horizon)
        is_adaptive = isinstance(planner, Adaptive)
        self._adaptive = AdaptivePlanner(self._traffic, duration_s) if is_adaptive else None
        plans_surveys = is_adaptive and chooses_scale
        self._survey = SurveyPlanner(classes, camera_poses, ground) if plans_surveys else None
        self._scales = ScaleChooser(
            classes, self._horizon, sparse=not isinstance(planner, Sampling)
        )

    @property
    def follows_objects(self) -> bool:
        """Whether the known objects are followed in the registered frames that are not searched."""
        return bool(self._adaptive)

    def frames_to_register(
        self, frames: Iterator[EngineFrame], can_follow: Callable[[Picture], bool]
    ) -> Iterator[tuple[list[EngineFrame], EngineFrame]]:
        """Yields each frame that is worth registering, with the skipped ones before it. It must be
        planned and noted before the next is asked for.

        If the camera turns so suddenly that flow cannot follow it, the step is halved until it can.
        """
        skipped: list[EngineFrame] = []
        put_back: list[EngineFrame] = []
        while frame := put_back.pop() if put_back else next(frames, None):
            planner = self._adaptive
            if planner and frame.convert and not planner.follows(frame.time_s, frame.end_s):
                skipped.append(frame)
                continue
            pixels = frame.convert() if frame.convert else frame.pixels
            while skipped and pixels is not None and not can_follow(pixels):
                middle = len(skipped) // 2
                put_back += [frame, *skipped[:middle:-1]]
                frame, skipped = skipped[middle], skipped[:middle]
                assert frame.convert
                pixels = frame.convert()
            *skipped, frame = (replace(each, convert=None) for each in (*skipped, frame))
            yield skipped, replace(frame, pixels=pixels)
            skipped = []
        if skipped:  # as when a file ends in damage
            *skipped, frame = skipped
            assert frame.convert
            yield skipped, replace(frame, pixels=frame.convert())

    def with_ground_scale(self, frame: EngineFrame) -> EngineFrame:
        pose = self._camera_poses.at(np.array([frame.time_s]))
        return replace(
            frame, ground_scale=partial(pixels_per_metre, pose, frame.size, self._ground)
        )

    def scale_for(self, frame: EngineFrame) -> float:
        """Returns the scale to search a registered frame at, or SKIP. A frame is searched again
        only to look more closely."""
        if self._survey and frame.still:
            return self._survey.plan(frame)
        suggested = 1.0
        if self._chooses_scale:
            px_per_m = least_px_per_m(frame.size, frame.ground_scale)
            suggested = self._scales.suggest(frame.time_s, frame.size, frame.still, px_per_m)
        facts = FrameFacts(
            frame.time_s,
            frame.number,
            frame.size,
            frame.still,
            frame.registration.frame_pose,
            frame.scale,
            suggested,
        )
        scale = self._planner.scale_for(facts)
        if self._adaptive and not frame.still:
            where = frame.size, frame.registration
            return self._adaptive.scale_for(frame.time_s, frame.end_s, *where, scale)
        return scale if scale > frame.scale else SKIP

    def search(
        self,
        frame: EngineFrame,
        scale: float,
        find: Callable[[float], Detections],
        find_unscaled: Callable[[Picture], Detections],
    ) -> Detections:
        """Returns a planned frame's boxes. `find` searches all of it at a scale."""
        if self._survey and frame.still:
            return self._survey.search(frame, find, find_unscaled)
        return find(scale)

    def note_stored(self, frame: EngineFrame) -> None:
        """Takes each frame that a resumed pass had finished, since stills are planned in turn."""
        if self._survey and frame.still:
            self._survey.plan(frame)

    def note_planned(self, frame: EngineFrame, scale: float) -> None:
        self._horizon.note_planned(frame.time_s)
        if isinstance(self._planner, FirstPass):  # it looks no closer, so that settles a close look
            scale = scale if scale < 1 else closest_scale(frame.size)
        self._scales.note_planned(frame.time_s, frame.size, scale)
        if self._adaptive:
            self._adaptive.note_planned(frame.time_s, frame.size, frame.registration, scale)

    def note_found(self, frame: EngineFrame) -> None:
        self._scales.note_found(frame.time_s, frame.size, frame.found)

    def note_tracked(self, tracked: TrackedFrame, tracker: Tracker) -> None:
        frame = tracked.frame
        if frame.scale != SKIP:
            self.note_found(replace(frame, found=_with_track_scores(tracked)))
        elif self._adaptive and frame.pass_id:
            expected = tracker.expected(frame.time_s, frame.registration.frame_pose)
            self._traffic.add(frame.time_s, Traffic.of(expected, tracker.pace))


def _with_track_scores(tracked: TrackedFrame) -> Detections:
    """Returns a frame's boxes with their tracks' scores, so that no speck sets the scale."""
    score_of = dict(tracked.changed_tracks[["id", "score"]].tolist())
    scores = [score_of.get(track_id, 0) for track_id in tracked.track_ids.tolist()]
    return replace(tracked.frame.found, scores=np.array(scores, np.float32))
