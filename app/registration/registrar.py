"""Fixes each frame to the ground, and founds a new place whenever the view has changed enough."""

import math
from dataclasses import dataclass

import numpy as np

from app.registration.homography import magnification, project, within
from app.registration.keyframe_graph import NOWHERE, FramePose, Keyframe
from app.registration.optical_flow import FlowFrame, camera_motion
from app.registration.place_recognition import PlaceRecognizer, register
from app.registration.thumbnail import Thumbnail
from detector.images import Picture

_LEAST_OVERLAP = 0.7
_MOST_ZOOM = 1.3
_LEAST_AGREEMENT = 0.4
_UNSTEADY_WAIT_S = 1.0  # waves and leaves would found a place with every frame
_GRID = (np.mgrid[:8, :8].reshape(2, -1).T + 0.5) / 8


@dataclass(frozen=True)
class Registration:
    frame_pose: FramePose
    founded: Keyframe | None = None
    sketch: bytes = b""
    """The new place's, as JPEG."""


class Registrar:
    """A frame is registered against its place's own picture, so a hovering camera never drifts."""

    def __init__(self) -> None:
        self._recognizer = PlaceRecognizer()
        self._place: tuple[Keyframe, Thumbnail] | None = None
        self._founded_s = -math.inf
        self._last: tuple[FlowFrame, FramePose] | None = None

    def remember(self, time_s: float, place: Keyframe, sketch: bytes) -> None:
        """For resuming: each stored place in turn, and then `continue_from`."""
        self._place = place, self._recognizer.add(place.id, place.size, sketch)
        self._founded_s = time_s

    def continue_from(self, pixels: Picture, frame_pose: FramePose) -> None:
        self._last = FlowFrame.of(pixels), frame_pose

    def survey(self, time_s: float, pixels: Picture, *, still: bool = False) -> Registration:
        frame = FlowFrame.of(pixels)
        sketch = Thumbnail.of(frame.fine, frame.size)
        rested = still or time_s - self._founded_s >= _UNSTEADY_WAIT_S
        pose, steady = self._follow(frame, sketch, None if still else self._last)
        frame_pose = (
            FramePose(self._place[0].id, pose) if self._place and pose is not None else FramePose()
        )
        survey = Registration(frame_pose)
        if (self._has_left(frame_pose, sketch) or (rested and not steady)) and not sketch.is_blank:
            survey = self._found(time_s, sketch, frame_pose)
        self._last = frame, survey.frame_pose
        return survey

    def _follow(
        self, frame: FlowFrame, sketch: Thumbnail, last: tuple[FlowFrame, FramePose] | None
    ) -> tuple[np.ndarray | None, bool]:
        """The pose in the present place, and whether that place's picture bears it out."""
        if not self._place:
            return None, False
        known, guess = self._place[1], None
        if last and last[1].place != NOWHERE and last[0].size == frame.size:
            step = camera_motion(frame, last[0])
            guess = None if step is None else last[1].pose @ step
            aligned = known.align(sketch, last[1].pose if guess is None else guess)
            if aligned and (guess is not None or aligned[1] >= _LEAST_AGREEMENT):
                return aligned[0], aligned[1] >= _LEAST_AGREEMENT
        pose = register(known, sketch)
        return guess if pose is None else pose, pose is not None

    def _has_left(self, frame_pose: FramePose, sketch: Thumbnail) -> bool:
        if not self._place or frame_pose.place == NOWHERE:
            return False
        size = self._place[0].size
        zoom = (
            magnification(frame_pose.pose, np.divide(sketch.size, 2)) * max(sketch.size) / max(size)
        )
        overlap = within(project(frame_pose.pose, _GRID * sketch.size), size).mean()
        return bool(overlap < _LEAST_OVERLAP or not 1 / _MOST_ZOOM < zoom < _MOST_ZOOM)

    def _found(self, time_s: float, sketch: Thumbnail, frame_pose: FramePose) -> Registration:
        links, neighbours = {}, []
        if self._place and frame_pose.place != NOWHERE:
            links[frame_pose.place] = frame_pose.pose
            neighbours = [frame_pose.place, *self._place[0].links]
        links |= self._recognizer.recognise(sketch, leaving_out=neighbours)
        place = Keyframe(self._place[0].id + 1 if self._place else 0, sketch.size, links)
        jpeg = sketch.to_jpeg()
        self.remember(time_s, place, jpeg)
        return Registration(FramePose(place.id), place, jpeg)
