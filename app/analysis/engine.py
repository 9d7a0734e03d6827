"""The stages that every frame goes through, whether it is live, recorded or a still.

    register -> plan -> detect or follow -> track and link -> verify

Each stage is a call, and the caller decides which thread makes it: `operations.examination_pass`
for stored flights, and the workers in `live` for feeds. The detect stage is `Predictor.predict`.
Live's planner needs no pose, so there a frame is registered while the next is being detected.
Positions and counts follow from the stored tracks.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from app.analysis.following import FindInMosaic, Seen, followed_boxes, with_missed_boxes
from app.analysis.planning import SKIP
from app.analysis.verifying import TrackVerification
from app.registration.homography import centres
from app.registration.keyframe_graph import FramePose, KeyframeGraph
from app.registration.registrar import Registrar, Registration
from app.tracking.observations import Observation, colours_of
from app.tracking.tracker import Tracker
from app.tracking.tracks import TRACK
from detector.boxes import Detections
from detector.images import Picture
from detector.inference.stills import GroundScale, unknown_scale
from detector.verification.verifier import Judgement


@dataclass(frozen=True)
class EngineFrame:
    """A frame, with whatever the stages or an earlier pass have found out about it so far."""

    time_s: float
    end_s: float
    number: int
    size: tuple[int, int]
    pixels: Picture | None
    """None for a frame from an earlier pass that does not need to be decoded again."""
    still: bool = False
    convert: Callable[[], Picture] | None = None
    """Makes the pixels of a frame that has just been decoded, if the planner wants them."""
    ground_scale: GroundScale = unknown_scale
    registration: Registration = field(default_factory=Registration)
    found: Detections = field(default_factory=Detections.empty)
    colours: np.ndarray = field(default_factory=lambda: np.zeros((0, 3), np.uint8))
    judgements: Mapping[int, Judgement] = field(default_factory=dict)
    """The verifier's answers for some of the boxes, by their rows."""
    scale: float = SKIP
    pass_id: int = 0
    """The pass that found the boxes, counted from 1. It is 0 for a frame that was skipped."""

    def with_boxes(self, found: Detections, scale: float = 1, pass_id: int = 1) -> "EngineFrame":
        """Returns the frame with these boxes, and their colours, in place of any that it had."""
        assert self.pixels is not None
        colours = colours_of(self.pixels, found.xyxy)
        return replace(
            self, found=found, colours=colours, judgements={}, scale=scale, pass_id=pass_id
        )


class TrackedFrame(NamedTuple):
    frame: EngineFrame
    track_ids: np.ndarray
    """The track of each of the frame's boxes."""
    changed_tracks: np.ndarray
    """A TRACK record for each track that is in view or has just ended."""


class Engine:
    """Holds what the stages remember from frame to frame. `register` and `track` share no state,
    so each may have a thread of its own, but each needs its frames in time order."""

    def __init__(
        self,
        class_count: int,
        lowest_score: float,
        verification: TrackVerification | None = None,
        pixels_at: Callable[[float], Picture] | None = None,
        recognises_in_stills: bool = False,
    ) -> None:
        """`pixels_at` decodes a stored frame, in case a new pass wants another box of it judged.
        The boxes of stills are usually left to be matched once all of them have been examined."""
        self._recognises_in_stills = recognises_in_stills
        self.registrar = Registrar()
        self.keyframe_graph = KeyframeGraph()
        self.tracker = Tracker(class_count, lowest_score, self.keyframe_graph)
        self._verification, self._pixels_at = verification, pixels_at

    def register(self, frame: EngineFrame) -> EngineFrame:
        """Finds where the frame lies on the ground. One without pixels keeps its stored pose."""
        if frame.pixels is None:
            return frame
        registration = self.registrar.register(frame.time_s, frame.pixels, still=frame.still)
        return replace(frame, registration=registration)

    def follow(self, last: EngineFrame, frame: EngineFrame, find: FindInMosaic) -> EngineFrame:
        """Gives a frame boxes for the known objects that it has none for. `last` is the frame that
        was tracked before it."""
        assert last.pixels is not None and frame.pixels is not None
        if last.still or frame.still or last.size != frame.size:
            return frame
        frame_pose = self._pose_in_graph(frame)
        if self.keyframe_graph.between(last.registration.frame_pose, frame_pose) is None:
            return frame  # a cut: no box is better than a box on the wrong thing
        expected = self.tracker.expected(frame.time_s, frame_pose)
        step = Seen(last.time_s, last.pixels, last.found), frame.time_s, frame.pixels, expected
        if frame.scale == SKIP:
            found = followed_boxes(*step, find)
        else:
            found = with_missed_boxes(*step, frame.found, frame.scale)
        return frame.with_boxes(found, frame.scale, frame.pass_id)

    def track(self, frame: EngineFrame, flow_hints: np.ndarray | None = None) -> TrackedFrame:
        """Gives each box a track, links the tracks of one object into a sighting, and verifies
        them. Skipped frames must come here too, since any frame may be a keyframe."""
        frame_pose = self._pose_in_graph(frame)
        if not frame.pass_id:
            return TrackedFrame(frame, np.zeros(0, int), np.zeros(0, TRACK))
        if frame.still and not self._recognises_in_stills:
            frame_pose = FramePose()
        seen = Observation(
            frame.time_s,
            frame.size,
            frame_pose,
            frame.found,
            frame.colours,
            frame.still,
            frame.scale != SKIP,
        )
        track_ids = self.tracker.update(seen, flow_hints)
        changed = self.tracker.take_tracks()
        if verification := self._verification:
            in_view = self.tracker.tracks_in_view()
            rows = verification.due_boxes(seen, track_ids, in_view)
            frame = self._with_judgements(frame, rows)
            verification.add(seen, track_ids, rows, [frame.judgements[row] for row in rows])
            changed = verification.applied_to(changed, in_view)
            verification.keep_only(in_view["id"])
        return TrackedFrame(frame, track_ids, changed)

    def change_model(self, class_count: int, verification: TrackVerification | None) -> None:
        """Goes on with the same tracks, and what the verifier made of them, under another model.
        Its classes must begin with the last one's."""
        self.tracker.widen(class_count)
        if self._verification and verification:
            self._verification.verifier = verification.verifier
        else:
            self._verification = verification

    def tracks_in_view(self) -> np.ndarray:
        tracks = self.tracker.tracks_in_view()
        return self._verification.applied_to(tracks, tracks) if self._verification else tracks

    def _pose_in_graph(self, frame: EngineFrame) -> FramePose:
        frame_pose, new_keyframe, _ = frame.registration
        if new_keyframe and not self.keyframe_graph.knows(new_keyframe.id):
            self.keyframe_graph.add(new_keyframe)
        return frame_pose

    def _with_judgements(self, frame: EngineFrame, rows: Sequence[int] | np.ndarray) -> EngineFrame:
        """Has the verifier judge those of these boxes that no earlier pass had it judge."""
        missing = np.setdiff1d(rows, list(frame.judgements)).astype(int)
        if not len(missing):
            return frame
        pixels = frame.pixels
        if pixels is None:
            assert self._pixels_at
            pixels = self._pixels_at(frame.time_s)
        assert self._verification
        px_per_m = frame.ground_scale(centres(frame.found.xyxy[missing]))
        new = self._verification.verifier.judge(pixels, frame.found, missing, px_per_m)
        judgements = {**frame.judgements, **dict(zip(missing.tolist(), new, strict=True))}
        return replace(frame, judgements=judgements)
