"""Decodes a flight's frames by flight time, from whichever of its files holds them."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from app.flight.store.proxies import find_proxy
from app.flight.store.segments import SEAM_S, Segment, segment_at
from app.video.files import SAME_TIME_S, VideoFile, VideoFrame
from detector.errors import UserError
from detector.images import Picture, read_picture

_OVERRUN_S = 1.0


@dataclass(frozen=True)
class Shot:
    """One decoded frame or still, with the flight times at which it starts and ends."""

    time_s: float
    end_s: float
    pixels: Picture
    segment: Segment
    from_proxy: bool = False
    convert: Callable[[], Picture] | None = None

    @property
    def size(self) -> tuple[int, int]:
        """The size that boxes are measured in: the source's, even if the pixels are a proxy's."""
        is_source = self.pixels.size and not self.from_proxy
        return self.pixels.shape[1::-1] if is_source else self.segment.size


class Footage(AbstractContextManager["Footage"]):
    """Reads a flight's frames, keeping one file open. Each thread needs its own."""

    def __init__(self, folder: Path, segments: Sequence[Segment], *, proxies: bool = False) -> None:
        self.segments = segments
        self._folder = folder
        self._proxies = proxies
        self._open: tuple[Segment, VideoFile, bool] | None = None

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._open:
            self._open[1].close()
            self._open = None

    def shot_at(self, time_s: float, cancelled: Callable[[], bool] = lambda: False) -> Shot:
        """Returns the frame that is on screen at that time."""
        segment = segment_at(self.segments, time_s)
        if segment.still:
            pixels = read_picture(segment.locate(self._folder))
            return Shot(segment.start_s, segment.end_s, pixels, segment)
        video, is_proxy = self._video(segment)
        inside_s = min(time_s - segment.start_s, segment.duration_s - 2 * SAME_TIME_S)
        frame = video.frame_at(inside_s, cancelled)
        self._check_end(frame, segment)
        return _on_flight_clock(frame, segment, is_proxy)

    def shot_before(self, shot: Shot) -> Shot:
        index = self.segments.index(shot.segment)
        starts_segment = shot.time_s < shot.segment.start_s + SAME_TIME_S
        edge_s = self.segments[index - 1].end_s if index and starts_segment else shot.time_s
        return self.shot_at(edge_s - 2 * SAME_TIME_S)

    def shot_after(self, shot: Shot) -> Shot:
        """Returns the next frame, or the same one at the end of the flight."""
        for segment in self.segments[self.segments.index(shot.segment) :][:2]:
            for each in self.shots_of(segment, shot.time_s):
                if each.time_s > shot.time_s + SAME_TIME_S:
                    return each
        return shot

    def shots_of(
        self, segment: Segment, from_s: float = 0, *, deferred: bool = False
    ) -> Iterator[Shot]:
        """Yields a segment's frames, starting with the one that is on screen at that time. If
        `deferred`, most have `convert` in place of their pixels."""
        if segment.still:
            yield self.shot_at(segment.start_s)
            return
        video, is_proxy = self._video(segment)
        for frame in video.frames_from(from_s - segment.start_s, deferred=deferred):
            self._check_end(frame, segment)
            if frame.time_s < segment.duration_s - SAME_TIME_S:
                yield _on_flight_clock(frame, segment, is_proxy)
            elif frame.time_s > segment.duration_s + _OVERRUN_S and not is_proxy:
                raise UserError(
                    f"{segment.name} runs on past its own end, as when recordings are joined. "
                    "Use the separate files."
                )

    def keyframe_before(self, time_s: float) -> Shot:
        """Returns a video's keyframe at or before that time, which is quick to decode."""
        segment = segment_at(self.segments, time_s)
        video, is_proxy = self._video(segment)
        return _on_flight_clock(video.keyframe_before(time_s - segment.start_s), segment, is_proxy)

    def keyframes_of(self, segment: Segment, step_s: float) -> Iterator[Shot]:
        """Yields a segment's keyframes, about that far apart, without decoding the rest."""
        if segment.still:
            yield self.shot_at(segment.start_s)
            return
        video, is_proxy = self._video(segment)
        last_s = -math.inf
        for time_s in np.arange(0, segment.duration_s, step_s).tolist():
            if (frame := video.keyframe_before(time_s)).time_s > last_s:
                last_s = frame.time_s
                yield _on_flight_clock(frame, segment, is_proxy)

    def true_size(self, segment: Segment) -> tuple[int, int]:
        """Returns a segment's size with square pixels. In an old flight, its `size` can differ."""
        if segment.still or (video := self._video(segment)[0]).makes_pixels_square:
            return segment.size
        return video.size

    def in_true_shape(self, pixels: Picture, segment: Segment) -> Picture:
        """Stretches a picture to square pixels, if it is from an old flight that needs it."""
        if (size := self.true_size(segment)) == segment.size:
            return pixels
        return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC), np.uint8)

    def _check_end(self, frame: VideoFrame, segment: Segment) -> None:
        """Raises if the file has gone, since a card that was pulled out looks like its end."""
        if frame.is_last:
            segment.locate(self._folder)

    def _video(self, segment: Segment) -> tuple[VideoFile, bool]:
        if not self._open or self._open[0] != segment:
            self.close()
            proxy = find_proxy(self._folder, segment) if self._proxies else None
            video = VideoFile(proxy or segment.locate(self._folder))
            # An old flight's boxes are in an anamorphic video's stored pixels, so those are kept.
            if video.size != segment.size == video.stored_size:
                video.makes_pixels_square = False
            self._open = segment, video, bool(proxy)
        return self._open[1:]


def _on_flight_clock(frame: VideoFrame, segment: Segment, from_proxy: bool) -> Shot:
    time_s, end_s = (round(segment.start_s + each, 6) for each in frame[:2])
    if frame.is_last and segment.end_s - end_s < SEAM_S:
        end_s = segment.end_s
    ends_s = [end_s, *(stop_s for _, stop_s in segment.recorded if stop_s > time_s)]
    return Shot(time_s, min(ends_s), frame.pixels, segment, from_proxy, frame.convert)
