"""Reads packets from anything that FFmpeg opens, and re-encodes other codecs as H.264."""

import contextlib
import time
from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from typing import SupportsFloat

import av
from av.container import InputContainer
from av.stream import Stream
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from av.video.stream import VideoStream

from app.video.colours import colour_table_for, source_colorspace
from app.video.link.nals import CODECS, read_avcc, split_at_start_codes, split_by_lengths
from app.video.link.protocol import SILENT_S, KlvData, Packet, Stopped
from app.video.pictures import FrameConverter, square_pixel_size
from app.video.writer import tag_as_hd

QUICK_OPENING = {"analyzeduration": "100000", "fpsprobesize": "0"}
"""These options cut probing short, so that sound that never comes cannot hold up the picture."""
_ENCODING = {"preset": "ultrafast", "tune": "zerolatency", "crf": "21", "g": "30"}
_MOST_KLV_A_FRAME = 64


def demux_packets(
    container: InputContainer, stream: VideoStream, stopped: Stopped
) -> Iterator[Packet]:
    """Yields a video stream's packets as NAL units, each with the data that came before it. It
    ends quietly when the link breaks."""
    klv: deque[KlvData] = deque(maxlen=_MOST_KLV_A_FRAME)
    # Each RTSP track has a clock of its own, which a sender may report seconds out.
    shares_clock = container.format.name != "rtsp"

    def video_packets() -> Iterator[av.Packet]:
        for packet in _packets(container, [stream, *container.streams.data]):
            if stopped():
                return
            if packet.stream and packet.stream.index == stream.index:
                yield packet
            else:
                pts_s = _seconds(packet, packet.pts) if shares_clock else None
                klv.append(KlvData(bytes(packet), pts_s))

    for packet in _as_nals(stream, video_packets()):
        yield packet._replace(klv=tuple(klv))
        klv.clear()


def _as_nals(stream: VideoStream, packets: Iterator[av.Packet]) -> Iterator[Packet]:
    codec, extradata = stream.codec_context.name, stream.codec_context.extradata or b""
    is_avcc = extradata.startswith(b"\1")
    copied = codec == "h264" or (codec in CODECS and not is_avcc)
    # Each NAL unit follows a length prefix of this many bytes, or if that is 0 a start code.
    parameter_sets, prefix = split_at_start_codes(extradata), 0
    if is_avcc:
        parameter_sets, prefix = read_avcc(extradata)
    encoder = _Encoder()
    if copied:
        yield Packet(parameter_sets, codec=codec)
    with contextlib.suppress(av.FFmpegError):
        for packet in packets:
            if not copied:
                with contextlib.suppress(av.FFmpegError):  # later pictures recover
                    for frame in stream.decode(packet):
                        yield from encoder.encode(frame, stream.codec_context.sample_aspect_ratio)
            elif packet.size:
                if packet.has_sidedata("new_extradata") and prefix:
                    parameter_sets, prefix = read_avcc(bytes(packet.get_sidedata("new_extradata")))
                    yield Packet(parameter_sets)
                data = bytes(packet)
                nals = split_by_lengths(data, prefix) if prefix else split_at_start_codes(data)
                yield Packet(
                    nals, _seconds(packet, packet.pts), _seconds(packet, packet.dts), codec
                )


def _seconds(packet: av.Packet, ticks: int | None) -> float | None:
    return None if ticks is None else float(ticks * (packet.time_base or 0))


def _packets(container: InputContainer, streams: list[Stream]) -> Iterator[av.Packet]:
    """Yields FFmpeg's packets, retrying for macOS's cameras, which do not wait between frames."""
    heard_s = time.monotonic()
    while time.monotonic() - heard_s < SILENT_S:
        try:
            for packet in container.demux(tuple(streams)):
                heard_s = time.monotonic()
                yield packet
            return
        except av.error.BlockingIOError:
            time.sleep(0.005)


class _Encoder:
    """Encodes any frames as H.264 in BT.709, with square pixels."""

    def __init__(self) -> None:
        self._codec: av.VideoCodecContext | None = None
        self._reformatter = VideoReformatter()
        self._convert = FrameConverter()
        self._count = 0

    def encode(self, frame: av.VideoFrame, pixel_aspect: SupportsFloat | None) -> Iterator[Packet]:
        time_s = frame.time
        if colour_table_for(frame):
            frame = av.VideoFrame.from_ndarray(self._convert(frame, pixel_aspect), "rgb24")
            pixel_aspect = None
        width, height = square_pixel_size(frame, pixel_aspect)
        size = width // 2 * 2, height // 2 * 2
        if not self._codec or (self._codec.width, self._codec.height) != size:
            self._codec = av.CodecContext.create("libx264", "w")
            self._codec.width, self._codec.height = size
            self._codec.pix_fmt, self._codec.time_base = "yuv420p", Fraction(1, 30)
            self._codec.options = dict(_ENCODING)
            tag_as_hd(self._codec)
        frame = self._reformatter.reformat(
            frame,
            *size,
            "yuv420p",
            src_colorspace=source_colorspace(frame),
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
        )
        self._count += 1
        frame.pts, frame.time_base = self._count, Fraction(1, 30)
        frame.pict_type = av.video.frame.PictureType.NONE  # or each JPEG would be a keyframe
        for packet in self._codec.encode(frame):
            yield Packet(split_at_start_codes(bytes(packet)), time_s)
