"""Registers each frame against a keyframe, and starts a new keyframe when the view has moved on."""

import math
from typing import NamedTuple

import numpy as np

from app.registration.homography import magnification, overlap
from app.registration.keyframe_graph import UNREGISTERED, FramePose, Keyframe
from app.registration.optical_flow import FlowFrame, PosedFrame
from app.registration.place_recognition import LEAST_AGREEMENT, PlaceRecognizer, register
from app.registration.stills import links_of_still
from app.registration.thumbnail import Thumbnail
from detector.images import Picture

_LEAST_OVERLAP = 0.7
_MOST_ZOOM = 1.3
_UNSTEADY_WAIT_S = 1.0  # or waves and leaves would make every frame a keyframe


class Registration(NamedTuple):
    frame_pose: FramePose = FramePose()
    new_keyframe: Keyframe | None = None
    thumbnail_jpeg: bytes = b""
    """The new keyframe's thumbnail, if this frame became one."""


class _Flowed(NamedTuple):
    pixels: Picture
    flow: FlowFrame
    pose: np.ndarray | None
    """Its pose by optical flow from the last frame, if that can be measured."""


class Registrar:
    """Aligns frames with their keyframe's own picture, so that a hovering camera never drifts."""

    def __init__(self) -> None:
        self._recognizer = PlaceRecognizer()
        self._current: tuple[Keyframe, Thumbnail] | None = None
        self._keyframe_s = -math.inf
        self._last: PosedFrame | None = None
        self._tried: _Flowed | None = None

    def add_keyframe(self, time_s: float, keyframe: Keyframe, jpeg: bytes) -> None:
        """Makes this the current keyframe. To resume, add each stored one in order, and then call
        `continue_from` with the last frame that was registered."""
        self._current = keyframe, self._recognizer.add(keyframe.id, keyframe.size, jpeg)
        self._keyframe_s = time_s

    def continue_from(self, pixels: Picture, frame_pose: FramePose) -> None:
        self._last = PosedFrame(FlowFrame.of(pixels), frame_pose)

    def can_follow(self, pixels: Picture) -> bool:
        """Returns whether optical flow reaches a frame from the last one, if that was registered.
        Registering the same frame next does not repeat the work."""
        self._tried = self._flowed(pixels)
        return self._tried.pose is not None or not self._can_flow_to(self._tried.flow)

    def register(self, time_s: float, pixels: Picture, *, still: bool = False) -> Registration:
        tried, self._tried = self._tried, None
        if still:
            self._last = None
        _, frame, guess = tried if tried and tried.pixels is pixels else self._flowed(pixels)
        thumbnail = Thumbnail.of(frame.fine, frame.size)
        pose, steady = (None, False) if still else self._align(frame, thumbnail, guess)
        frame_pose = FramePose()
        if self._current and pose is not None:
            frame_pose = FramePose(self._current[0].id, pose)
        has_waited = still or time_s - self._keyframe_s >= _UNSTEADY_WAIT_S
        needs_keyframe = self._has_moved_on(frame_pose, thumbnail) or (has_waited and not steady)
        registration = Registration(frame_pose)
        if needs_keyframe and not thumbnail.is_blank:
            registration = self._start_keyframe(time_s, thumbnail, frame_pose, still)
        self._last = PosedFrame(frame, registration.frame_pose)
        return registration

    def _can_flow_to(self, frame: FlowFrame) -> bool:
        last = self._last
        is_registered = last and last.frame_pose.keyframe_id != UNREGISTERED
        return bool(last and is_registered and last.flow.size == frame.size)

    def _flowed(self, pixels: Picture) -> _Flowed:
        frame = FlowFrame.of(pixels)
        pose = self._last.pose_of(frame) if self._last and self._can_flow_to(frame) else None
        return _Flowed(pixels, frame, pose)

    def _align(
        self, frame: FlowFrame, thumbnail: Thumbnail, guess: np.ndarray | None
    ) -> tuple[np.ndarray | None, bool]:
        """Returns the pose in the current keyframe, and whether that keyframe's picture agrees."""
        if not self._current:
            return None, False
        known, last = self._current[1], self._last
        if last and self._can_flow_to(frame):
            aligned = known.align(thumbnail, last.frame_pose.pose if guess is None else guess)
            if aligned and (guess is not None or aligned[1] >= LEAST_AGREEMENT):
                return aligned[0], aligned[1] >= LEAST_AGREEMENT
        pose = register(known, thumbnail)
        return guess if pose is None else pose, pose is not None

    def _has_moved_on(self, frame_pose: FramePose, thumbnail: Thumbnail) -> bool:
        if not self._current or frame_pose.keyframe_id == UNREGISTERED:
            return False
        size, keyframe_size = thumbnail.size, self._current[0].size
        zoom = magnification(frame_pose.pose, np.divide(size, 2)) * max(size) / max(keyframe_size)
        shared = overlap(frame_pose.pose, size, keyframe_size)
        return bool(shared < _LEAST_OVERLAP or not 1 / _MOST_ZOOM < zoom < _MOST_ZOOM)

    def _start_keyframe(
        self, time_s: float, thumbnail: Thumbnail, frame_pose: FramePose, still: bool
    ) -> Registration:
        links, neighbours = {}, []
        if self._current and frame_pose.keyframe_id != UNREGISTERED:
            links[frame_pose.keyframe_id] = frame_pose.pose
            neighbours = [frame_pose.keyframe_id, *self._current[0].links]
        if not still:
            links |= self._recognizer.recognise(thumbnail, leaving_out=neighbours)
        elif self._current:
            links = links_of_still(thumbnail, self._current[0], self._recognizer)
        keyframe = Keyframe(self._current[0].id + 1 if self._current else 0, thumbnail.size, links)
        jpeg = thumbnail.to_jpeg()
        self.add_keyframe(time_s, keyframe, jpeg)
        return Registration(FramePose(keyframe.id), keyframe, jpeg)
