"""The stages that every frame goes through, whether it is live, recorded or a still.

    register -> plan -> detect -> track and link

Each stage is a call, and the caller decides which thread makes it: `operations.examining` for
stored flights, and the workers in `live` for feeds. Live's planner needs no pose, so there a frame
is registered while the next is being detected. Positions and counts follow from the stored tracks.

Nothing verifies tracks yet. That stage belongs in `Engine.track`, which has the frame and the
tracks that changed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import cv2
import numpy as np

from app.analysis.planning import SKIP, FrameFacts, Planner
from app.registration.keyframe_graph import KeyframeGraph
from app.registration.registrar import Registrar, Registration
from app.tracking.observations import Observation, colours_of
from app.tracking.tracker import Tracker
from app.tracking.tracks import TRACK
from detector.boxes import Detections
from detector.images import Picture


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
    registration: Registration = field(default_factory=Registration)
    found: Detections = field(default_factory=Detections.empty)
    colours: np.ndarray = field(default_factory=lambda: np.zeros((0, 3), np.uint8))
    scale: float = SKIP
    pass_id: int = 0
    """The pass that found the boxes, counted from 1."""

    def with_boxes(self, found: Detections, scale: float = 1, pass_id: int = 1) -> "EngineFrame":
        """Returns the frame with these boxes, and their colours, in place of any that it had."""
        assert self.pixels is not None
        colours = colours_of(self.pixels, found.xyxy)
        return replace(self, found=found, colours=colours, scale=scale, pass_id=pass_id)


class TrackedFrame(NamedTuple):
    frame: EngineFrame
    track_ids: np.ndarray
    """The track of each of the frame's boxes."""
    changed_tracks: np.ndarray
    """A TRACK record for each track that is in view or has just ended."""


class Engine:
    """Holds what the stages remember from frame to frame. `register` and `track` share no state,
    so each may have a thread of its own, but each needs its frames in time order."""

    def __init__(self, class_count: int, lowest_score: float) -> None:
        self.registrar = Registrar()
        self.keyframe_graph = KeyframeGraph()
        self.tracker = Tracker(class_count, lowest_score, self.keyframe_graph)

    def register(self, frame: EngineFrame) -> EngineFrame:
        """Finds where the frame lies on the ground. One without pixels keeps its stored pose."""
        if frame.pixels is None:
            return frame
        registration = self.registrar.register(frame.time_s, frame.pixels, still=frame.still)
        return replace(frame, registration=registration)

    def track(self, frame: EngineFrame, flow_hints: np.ndarray | None = None) -> TrackedFrame:
        """Gives each box a track, and links the tracks of one object into a sighting. Skipped
        frames must come here too, since any frame may be a keyframe."""
        frame_pose, new_keyframe, _ = frame.registration
        if new_keyframe:
            self.keyframe_graph.add(new_keyframe)
        if frame.scale == SKIP:
            return TrackedFrame(frame, np.zeros(0, int), np.zeros(0, TRACK))
        observation = Observation(
            frame.time_s, frame.size, frame_pose, frame.found, frame.colours, frame.still
        )
        track_ids = self.tracker.update(observation, flow_hints)
        return TrackedFrame(frame, track_ids, self.tracker.take_tracks())


def plan(planner: Planner, frame: EngineFrame) -> float:
    """Returns the scale to examine a registered frame at, or SKIP. A frame is examined again only
    to look more closely, so the order of passes does not change the result."""
    frame_pose = frame.registration.frame_pose
    facts = FrameFacts(frame.time_s, frame.number, frame.size, frame.still, frame_pose, frame.scale)
    scale = planner.scale_for(facts)
    return scale if scale > frame.scale else SKIP


def detect(
    pictures: Sequence[Picture],
    scales: Sequence[float],
    predict: Callable[[list[Picture]], Sequence[Detections]],
) -> list[Detections]:
    """Runs `predict` on the pictures at those scales, and returns boxes in their own pixels."""
    resized = list(map(_resized, pictures, scales))
    results = []
    for found, source, given in zip(predict(resized), pictures, resized, strict=True):
        to_source = np.divide(source.shape[1::-1], given.shape[1::-1], dtype=np.float32)
        results.append(replace(found, xyxy=found.xyxy * np.tile(to_source, 2)))
    return results


def _resized(pixels: Picture, scale: float) -> Picture:
    if scale == 1:
        return pixels
    size = [max(round(side * scale), 1) for side in pixels.shape[1::-1]]
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, size, interpolation=interpolation), np.uint8)
