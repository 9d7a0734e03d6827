"""Reads video files with exact seeking: a seek gives the same frame as decoding from 0."""

import contextlib
import itertools
from collections.abc import Callable, Generator, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple, Self, SupportsFloat

import av
import numpy as np
from av.codec.hwaccel import HWAccel

from app.video.colours import ColourTags
from app.video.containers import (
    USUAL_FRAME_S,
    hardware_decoder,
    not_video_message,
    open_file,
    video_stream,
)
from app.video.pictures import FrameConverter, upright_size
from detector.errors import Cancelled, UserError
from detector.images import Picture

SAME_TIME_S = 0.0004
"""Two times this close belong to the same frame. MKV stores only whole milliseconds."""
_DECODE_AHEAD_S = 1.5  # to a frame this near, decoding is quicker than seeking
_MOST_SOFTWARE_PX2 = 1920 * 1088  # up to this, copying from a chip would cost what it saves
_GAP_S = 0.5
_LONGEST_KEYFRAME_INTERVAL_S = 30.0
NO_PIXELS = np.zeros((0, 0, 3), np.uint8)


class VideoFrame(NamedTuple):
    time_s: float
    """This is counted from the file's first frame."""
    end_s: float
    """This is when the next frame is shown, unless frames are missing after this one."""
    pixels: Picture
    is_last: bool
    convert: Callable[[], Picture] | None = None
    """If it has NO_PIXELS yet, this makes them. Call it in the thread that reads the file."""


class _DecodedFrame(NamedTuple):
    time_s: float
    frame: av.VideoFrame
    after_loss: bool
    """This is true if the frames just before this one could not be decoded."""
    pixel_aspect: SupportsFloat | None


class VideoFile:
    """An open video file that decodes the frame at any time. Use it from one thread only."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.origin_s: float | None = None
        """This is the first frame's timestamp, or None if the frames have no timestamps."""
        self.makes_pixels_square = True
        """If set to False, frames come at `stored_size`."""
        self._convert = FrameConverter()
        self._pixel_aspects: dict[tuple[int, int], SupportsFloat | None] = {}
        self._open()
        first = self._current.frame
        self.stored_size = upright_size(first, None)
        """This is the first frame's size when upright, before its pixels are made square."""
        self.size = upright_size(first, self._current.pixel_aspect)
        """This is the first frame's size when upright and with square pixels."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._frames.close()  # it refers back to this object, which would keep its frames alive
        self._container.close()

    @property
    def codec(self) -> str:
        return self._stream.codec_context.name

    @property
    def tags(self) -> dict[str, str]:
        """Returns the container's metadata, with bytes that are not UTF-8 replaced."""
        return {
            name: value.encode(errors="surrogateescape").decode(errors="replace")
            for name, value in self._container.metadata.items()
        }

    @cached_property
    def duration_s(self) -> float:
        """Measures the duration from the last packets, since the header may overstate it."""
        with open_file(self.path) as container:
            stream = container.streams[self._stream.index]
            start_s = self._header_duration_s if self.origin_s is not None else 0
            back_s, spans = 1.0, list[tuple[float, float]]()
            while not spans:
                if self.origin_s is not None:
                    self._seek(container, start_s - back_s)
                with contextlib.suppress(av.FFmpegError):
                    for packet in filter(lambda packet: packet.size, container.demux(stream)):
                        pts = packet.dts if packet.pts is None else packet.pts
                        time_s = sum(spans[-1]) if spans else 0
                        if self.origin_s is not None and pts is not None:
                            time_s = float(pts * (stream.time_base or 0)) - self.origin_s
                        spans.append((time_s, self._frame_duration_s(packet.duration)))
                if back_s > start_s:
                    break
                back_s *= 4
        return round(sum(max(spans, default=(0, USUAL_FRAME_S))), 6)

    @property
    def has_few_keyframes(self) -> bool:
        """Says whether keyframes are so far apart that a seek may have to decode a long way."""
        time_base, index = self._stream.time_base or 0, self._stream.index_entries
        times_s = [float(entry.timestamp * time_base) for entry in index if entry.is_keyframe]
        if not 0 < len(times_s) < len(index):  # only an index of every frame can tell
            return False
        intervals = itertools.pairwise([*times_s, times_s[0] + self.duration_s])
        return any(end_s - start_s > _LONGEST_KEYFRAME_INTERVAL_S for start_s, end_s in intervals)

    def pauses(self, least_s: float) -> list[tuple[float, float]]:
        """Returns the start and end of each gap of over `least_s` between an MP4's frames."""
        time_base, ticks = self._stream.time_base, [e.timestamp for e in self._stream.index_entries]
        times_s = [float((each - ticks[0]) * (time_base or 0)) for each in ticks]
        steps = itertools.pairwise(times_s)
        return [(round(a + USUAL_FRAME_S, 6), round(b, 6)) for a, b in steps if b - a > least_s]

    @property
    def is_cut_short(self) -> bool:
        # Without a length of its own, the video may simply end before the sound does.
        missing_s = self._header_duration_s - self.duration_s
        return missing_s > (_GAP_S if self._stream.duration else 2.0 + (self.origin_s or 0))

    def frame_at(self, time_s: float, cancelled: Callable[[], bool] = lambda: False) -> VideoFrame:
        """Returns the frame that a player would show at that time."""
        time_s = max(time_s, 0) + SAME_TIME_S
        behind_s = time_s - self._current.time_s
        if behind_s < 0 or (behind_s > _DECODE_AHEAD_S and self.origin_s is not None):
            self._seek_before(time_s)
        while self._next and self._next.time_s <= time_s:
            if cancelled():
                raise Cancelled
            self._step()
        return self._converted_frame()

    def frames_from(self, time_s: float, *, deferred: bool = False) -> Iterator[VideoFrame]:
        """Yields the frames from that time on. If `deferred`, it saves converting each to RGB until
        that is asked for, except for the first, the last and any whose size is new."""
        yield self.frame_at(time_s)
        while self._next:
            before, after = self._current.frame, self._next.frame
            self._step()
            is_alike = (before.width, before.height) == (after.width, after.height)
            yield self._converted_frame(deferred=deferred and is_alike and bool(self._next))

    def keyframe_before(self, time_s: float) -> VideoFrame:
        """Returns the frame at which a seek to that time lands, which is quick to decode."""
        self._seek_before(max(time_s, 0) + SAME_TIME_S)
        return self._converted_frame()

    @property
    def _header_duration_s(self) -> float:
        if self._stream.duration and self._stream.time_base:
            return float(self._stream.duration * self._stream.time_base)
        return (self._container.duration or 0) / av.time_base

    def _frame_duration_s(self, ticks: int | None) -> float:
        """Converts a frame's duration to seconds. Even a stream with no timestamps has these."""
        return float((ticks or 0) * (self._stream.time_base or 0)) or USUAL_FRAME_S

    def _open(self) -> None:
        self._open_with(None)
        area_px2 = self._current.frame.height * self._current.frame.width
        if area_px2 > _MOST_SOFTWARE_PX2 and (hardware := hardware_decoder()):
            self.close()
            try:
                self._open_with(hardware)
            except (UserError, RuntimeError):  # the chip opens, but not for this kind of video
                self._open_with(None)

    def _open_with(self, hardware: HWAccel | None) -> None:
        self._container = open_file(self.path, hardware)
        try:
            self._stream = video_stream(self._container, not_video_message(self.path))
            self._stream.codec_context.thread_type = "AUTO"
            self._colour_tags = ColourTags.of(self._stream.codec_context)  # decoding resets them
            if not self._restart():
                raise UserError(not_video_message(self.path))
        except UserError:
            self._container.close()
            raise

    def _seek_before(self, time_s: float) -> None:
        """Seeks to a frame at or before that time, and backs off while the seek lands late."""
        back_s = 0.0
        while self.origin_s is not None and back_s < time_s - SAME_TIME_S:
            self._seek(self._container, time_s - back_s)
            if self._restart() and self._current.time_s <= time_s:
                return
            back_s = 3 * back_s + 0.5
        self.close()
        self._open()

    def _seek(self, container: av.container.InputContainer, time_s: float) -> None:
        stream = container.streams[self._stream.index]
        pts = ((self.origin_s or 0) + max(time_s, 0)) / (stream.time_base or 1)
        with contextlib.suppress(av.FFmpegError):  # the caller checks where it landed
            container.seek(int(pts), stream=stream)

    def _restart(self) -> bool:
        self._frames = self._decode()
        self._next = next(self._frames, None)
        found = self._next is not None
        if found:
            self._step()
        return found

    def _step(self) -> None:
        assert self._next
        self._current, self._next = self._next, next(self._frames, None)

    def _converted_frame(self, *, deferred: bool = False) -> VideoFrame:
        time_s, frame, _, pixel_aspect = self._current
        end_s = round(time_s + self._frame_duration_s(frame.duration), 6)
        if self._next and not (self._next.after_loss and self._next.time_s > end_s + _GAP_S):
            end_s = self._next.time_s
        convert = partial(self._convert, frame, pixel_aspect if self.makes_pixels_square else None)
        if deferred:
            return VideoFrame(time_s, end_s, NO_PIXELS, False, convert)
        return VideoFrame(time_s, end_s, convert(), not self._next)

    def _pixel_aspect(self, frame: av.VideoFrame) -> SupportsFloat | None:
        """Returns the frame's pixel aspect ratio. The container's overrules the codec's, but only
        describes the file's first size. It is remembered for each size, since the decoder runs
        ahead of the frames that it returns."""
        source = self._stream.codec_context if self._pixel_aspects else self._stream
        size = frame.width, frame.height
        return self._pixel_aspects.setdefault(size, source.sample_aspect_ratio)

    def _decode(self) -> Generator[_DecodedFrame]:
        last_s: float | None = None
        pending_pts: list[int] = []
        for frame in self._undamaged_frames(pending_pts):
            pts = frame.best_effort_timestamp
            if pts is None or not self._stream.time_base:
                duration_s = self._frame_duration_s(frame.duration)
                time_s = 0.0 if last_s is None else round(last_s + duration_s, 6)
            else:
                clock_s = float(pts * self._stream.time_base)
                self.origin_s = clock_s if self.origin_s is None else self.origin_s
                time_s = round(clock_s - self.origin_s, 6)
            if last_s is not None and time_s < last_s - 2 * _GAP_S:
                raise UserError(
                    f"The clock in {self.path.name} jumps back after {last_s:.0f} s, as when "
                    "recordings are joined. Use the separate files."
                )
            if last_s is None or time_s > last_s + 2 * SAME_TIME_S:
                last_s = time_s
                after_loss = pts is not None and any(each < pts for each in pending_pts)
                pending_pts[:] = [each for each in pending_pts if pts is not None and each > pts]
                self._colour_tags.fill_in(frame)
                yield _DecodedFrame(time_s, frame, after_loss, self._pixel_aspect(frame))

    def _undamaged_frames(self, pending_pts: list[int]) -> Iterator[av.VideoFrame]:
        with contextlib.suppress(av.FFmpegError):  # the rest of the file cannot be read
            for packet in self._container.demux(self._stream):
                if packet.pts is not None:
                    pending_pts.append(packet.pts)
                with contextlib.suppress(av.FFmpegError):  # later packets recover
                    yield from self._stream.decode(packet)
