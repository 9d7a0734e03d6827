"""Reads the frames of a flight's current examination, without the operator's edits."""

from functools import cached_property
from pathlib import Path
from typing import Self

from app.counting.lines_and_zones import LineOrZone
from app.flight.review.interpolation import frame_between
from app.flight.store.examination import Examination, ExaminedFrame
from app.flight.store.flight import Flight
from app.flight.store.spans import Span, subtract
from app.registration.keyframe_graph import KeyframeGraph
from app.video.files import SAME_TIME_S


class ExaminedFlight:
    """An open flight and the examination that it shows. Each thread needs its own."""

    def __init__(self, folder: Path) -> None:
        self.flight = Flight(folder)
        self.examination: Examination | None = None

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
            self.__dict__.pop("keyframe_graph", None)

    @cached_property
    def keyframe_graph(self) -> KeyframeGraph:
        return self.examination.keyframe_graph() if self.examination else KeyframeGraph()

    def unexamined(self) -> list[Span]:
        """Returns the times that have footage but no result."""
        return subtract(self.flight.recorded, self.examination.spans() if self.examination else [])

    def gaps(self) -> list[Span]:
        """Returns the times that have no video. The pauses between stills are not gaps."""
        segments = self.flight.segments
        if all(each.still for each in segments):
            return []
        return subtract([(segments[0].start_s, segments[-1].end_s)], self.flight.recorded)

    def frame_near(self, time_s: float, within_s: float = SAME_TIME_S) -> ExaminedFrame | None:
        """Returns the nearest examined frame. For a skipped frame, it interpolates one."""
        if not self.examination:
            return None
        frame = self.examination.frame_near(time_s, within_s)
        if frame and not self.keyframe_graph.knows(frame.frame_pose.keyframe_id):
            del self.keyframe_graph  # the frame was examined after the keyframes were read
        if not frame and self.examination.skips_frames:
            return frame_between(self.examination, self.keyframe_graph, time_s)
        return frame

    def carried_to(self, frame: ExaminedFrame, line_or_zone: LineOrZone) -> LineOrZone | None:
        """Returns a line or zone in that frame's pixels, or None if the frame does not show it."""
        drawn_on = self.frame_near(line_or_zone.time_s)
        if not drawn_on:
            return None
        return line_or_zone.carried(
            self.keyframe_graph, drawn_on.frame_pose, frame.frame_pose, frame.time_s
        )
