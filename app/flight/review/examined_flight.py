"""Reads the frames of a flight's current examination, without the operator's edits."""

from collections.abc import Iterator
from pathlib import Path
from typing import Self

from app.analysis.planning import SKIP
from app.counting.lines_and_zones import LineOrZone
from app.flight.review.interpolation import InterpolatedFrames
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
        self._interpolated: InterpolatedFrames | None = None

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
        drawn_on = self.frame_near(line_or_zone.time_s)
        if not drawn_on:
            return None
        return line_or_zone.carried(
            self.keyframe_graph, drawn_on.frame_pose, frame.frame_pose, frame.time_s
        )
