"""Decodes a live stream from wherever it is joined."""

from typing import NamedTuple

import av
import numpy as np

from app.video.link.clock import TICK, TimestampedUnit
from app.video.link.nals import AccessUnit
from app.video.pictures import FrameConverter
from detector.images import Picture

# Begun without a keyframe, the picture fills in bit by bit (intra refresh), which takes this long.
_SHORTEST_REFRESH_S, _LONGEST_REFRESH_S = 2.0, 12.0
_BLANK_SHARE = 0.1


class LivePicture(NamedTuple):
    time_s: float
    arrived_s: float
    pixels: Picture
    damaged: bool


def new_decoder(codec: str) -> av.VideoCodecContext:
    decoder = av.CodecContext.create(codec, "r")
    assert isinstance(decoder, av.VideoCodecContext)
    # Frame threads each add a frame of delay, and slice threads stop damage from being noticed.
    decoder.thread_count = 1
    return decoder


def picture_size(access_unit: AccessUnit) -> tuple[int, int] | None:
    """Returns the frame's stored size, or None if a recording cannot start at this access unit."""
    try:
        decoder = new_decoder(access_unit.codec)
        frames = decoder.decode(av.Packet(access_unit.startable_data)) + decoder.decode(None)
    except av.FFmpegError:
        return None
    return (frames[0].width, frames[0].height) if frames else None


class LiveDecoder:
    """Decodes one feed's access units, and marks damaged frames. Use it from one thread only."""

    def __init__(self) -> None:
        self._convert = FrameConverter()
        self._decoder: av.VideoCodecContext | None = None
        self._arrivals: dict[int, float] = {}
        self._refresh_start_s: float | None = None

    def restart(self) -> None:
        """Starts decoding afresh, as is needed after access units have been skipped."""
        self._decoder = None

    def decode(self, unit: TimestampedUnit) -> list[LivePicture]:
        access_unit = unit.access_unit
        if not unit.is_continuous:
            self.restart()
        if starting := self._decoder is None:
            if not access_unit.can_start:
                return []
            self._refresh_start_s = unit.pts_s
        self._decoder = self._decoder or new_decoder(access_unit.codec)
        if access_unit.keyframe:
            self._refresh_start_s = None
        packet = av.Packet(access_unit.startable_data if starting else access_unit.data)
        packet.pts = pts = round(unit.pts_s / TICK)
        self._arrivals = dict([*self._arrivals.items(), (pts, unit.arrived_s)][-32:])
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:  # damaged: later pictures recover
            if starting:
                self.restart()
            return []
        pixel_aspect = self._decoder.sample_aspect_ratio
        return [self._picture(frame, self._convert(frame, pixel_aspect), unit) for frame in frames]

    def _picture(self, frame: av.VideoFrame, pixels: Picture, unit: TimestampedUnit) -> LivePicture:
        time_s = float((frame.pts or 0) * TICK)
        if self._refresh_start_s is not None:
            # What has not been sent yet is mid-grey.
            is_blank = (np.abs(pixels[::16, ::16].astype(int) - 129) < 8).all(axis=2)
            needed_s = _LONGEST_REFRESH_S if is_blank.mean() > _BLANK_SHARE else _SHORTEST_REFRESH_S
            if time_s - self._refresh_start_s > needed_s:
                self._refresh_start_s = None
        damaged = frame.is_corrupt or self._refresh_start_s is not None
        arrived_s = self._arrivals.get(frame.pts or 0, unit.arrived_s)
        return LivePicture(time_s, arrived_s, pixels, damaged)
