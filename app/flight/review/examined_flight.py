"""Reads the frames of a flight's current examination, without the operator's edits."""

from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np

from app.analysis.planning import SKIP
from app.counting.lines_and_zones import LineOrZone
from app.counting.pins import PinnedPlane
from app.flight.review.interpolation import InterpolatedFrames
from app.flight.store.examination import Examination, ExaminedFrame
from app.flight.store.flight import Flight
from app.flight.store.spans import Span, subtract
from app.registration.keyframe_graph import FramePose, KeyframeGraph
from app.video.files import SAME_TIME_S

_PLANES_KEPT = 256


class ExaminedFlight:
    """An open flight and the examination that it shows. Each thread needs its own."""

    def __init__(self, folder: Path) -> None:
        self.flight = Flight(folder)
        self.examination: Examination | None = None
        self._interpolated: InterpolatedFrames | None = None
        self._poses: dict[float, FramePose] = {}
        self._planes: dict[tuple[int, float], tuple[PinnedPlane, np.ndarray | None]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.flight.close()

    def reload(self) -> None:
        """Reads what other threads have saved. It must also be called once after opening."""
        self.flight.reload()
        before, self.examination = self.examination, self.flight.shown_examination()
        if not (before and before.is_final and before == self.examination):
            self._interpolated = InterpolatedFrames(self.examination) if self.examination else None
            self._poses, self._planes = {}, {}

    @property
    def _frames(self) -> InterpolatedFrames | None:
        if self._interpolated and self.examination:
            self._interpolated.read_from(self.examination)
        return self._interpolated

    @property
    def keyframe_graph(self) -> KeyframeGraph:
        return self._frames.graph if self._frames else KeyframeGraph()

    def unexamined(self) -> list[Span]:
        """Returns the times that have footage but no result."""
        return subtract(self.flight.recorded, self.examination.spans() if self.examination else [])

    def gaps(self) -> list[Span]:
        """Returns the times that have no video. The pauses between stills are not gaps."""
        segments = self.flight.segments
        if self.flight.only_stills:
            return []
        return subtract([(segments[0].start_s, segments[-1].end_s)], self.flight.recorded)

    def frame_near(self, time_s: float, within_s: float = SAME_TIME_S) -> ExaminedFrame | None:
        """Returns the frame at that time, with interpolated boxes if it was not searched."""
        return self._frames.near(time_s, within_s) if self._frames else None

    def every_frame(self, from_s: float, to_s: float) -> Iterator[ExaminedFrame]:
        """Yields what `frame_near` gives for each frame of a range, but far more quickly."""
        return self._frames.between(from_s, to_s) if self._frames else iter(())

    def searched_near(self, time_s: float, within_s: float) -> list[ExaminedFrame]:
        """Returns the searched frames around a time, nearest first. Only they have the detector's
        box for every object. Where they are far apart, it looks further than `within_s`."""
        if not self.examination:
            return []
        within_s = max(within_s, self.examination.bridge_s / 2)
        frames = self.examination.frames(time_s - within_s, time_s + within_s)
        searched = [frame for frame in frames if frame.scale != SKIP]
        return sorted(searched, key=lambda frame: abs(frame.time_s - time_s))

    def carried_to(self, frame: ExaminedFrame, line_or_zone: LineOrZone) -> LineOrZone | None:
        """Returns a line or zone in that frame's pixels, or None if the frame does not show it."""
        back = self.to_shape(line_or_zone, frame.time_s, frame.frame_pose)
        return None if back is None else line_or_zone.moved(np.linalg.inv(back), frame.time_s)

    def to_shape(self, shape: LineOrZone, time_s: float, pose: FramePose) -> np.ndarray | None:
        """Returns the homography from the pixels of a frame, at that time and with that pose, to
        those of a line or zone. It is None if nothing relates them."""
        if not shape.pins:
            drawn_on = self.pose_at(shape.time_s)
            return self.keyframe_graph.between(pose, drawn_on) if drawn_on else None
        plane, from_plane = self._pinned_plane(shape)
        to_plane = plane.from_frame(time_s, pose)
        return None if to_plane is None or from_plane is None else from_plane @ to_plane

    def shape_to_plane(self, shape: LineOrZone) -> np.ndarray:
        """Returns the homography from a line's or zone's pixels to the plane of its pins."""
        from_plane = self._pinned_plane(shape)[1] if shape.pins else None
        return np.eye(3) if from_plane is None else np.linalg.inv(from_plane)

    def pose_at(self, time_s: float) -> FramePose | None:
        """Returns the pose of the frame at that time, if it has one."""
        if time_s not in self._poses:
            # Reading a stored frame is far quicker than interpolating one.
            stored = self.examination.frame_near(time_s) if self.examination else None
            if not (frame := stored or self.frame_near(time_s)):
                return None
            if self._frames:
                self._frames.update_graph([frame])
            self._poses[time_s] = frame.frame_pose
        return self._poses[time_s]

    def _pinned_plane(self, shape: LineOrZone) -> tuple[PinnedPlane, np.ndarray | None]:
        """Returns a shape's plane, and the homography from that to the shape's pixels."""
        key = id(shape.pins), shape.time_s  # hashing the pins would take longer than using them
        if key not in self._planes:
            if len(self._planes) > _PLANES_KEPT:
                self._planes.clear()
            plane = PinnedPlane(shape.pins, self.keyframe_graph, self.pose_at)
            drawn_on = self.pose_at(shape.time_s)
            to_plane = plane.from_frame(shape.time_s, drawn_on) if drawn_on else None
            self._planes[key] = plane, None if to_plane is None else np.linalg.inv(to_plane)
        return self._planes[key]
