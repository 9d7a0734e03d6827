"""Takes pieces from anything that FFmpeg opens. What is not H.264 or H.265 is encoded."""

import contextlib
import time
from collections.abc import Iterator
from fractions import Fraction
from typing import SupportsFloat

import av
from av.container import InputContainer
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from av.video.stream import VideoStream

from app.video.colours import colour_table_for, source_colorspace
from app.video.link.nals import CODECS, read_avcc, split_at_start_codes, split_by_lengths
from app.video.link.protocol import SILENT_S, Piece, Stopped
from app.video.pictures import Converter, square_pixel_size
from app.video.writer import tag_as_hd

QUICK_OPENING = {"analyzeduration": "100000", "fpsprobesize": "0"}
"""Also keeps sound that is announced but never sent from holding up the picture."""
_ENCODING = {"preset": "ultrafast", "tune": "zerolatency", "crf": "21", "g": "30"}


def pieces_of(container: InputContainer, stream: VideoStream, stopped: Stopped) -> Iterator[Piece]:
    """Ends quietly when the link breaks."""
    codec, record = stream.codec_context.name, stream.codec_context.extradata or b""
    has_lengths = record.startswith(b"\1")
    copied = codec == "h264" or (codec in CODECS and not has_lengths)
    sets, width = read_avcc(record) if has_lengths else (split_at_start_codes(record), 0)
    encoder = _Encoder()
    if copied:
        yield Piece(sets, codec=codec)
    with contextlib.suppress(av.FFmpegError):
        for packet in _packets(container, stream):
            if stopped():
                return
            if not copied:
                with contextlib.suppress(av.FFmpegError):  # later pictures recover
                    for frame in stream.decode(packet):
                        yield from encoder.encode(frame, stream.codec_context.sample_aspect_ratio)
            elif packet.size:
                if packet.has_sidedata("new_extradata") and width:
                    sets, width = read_avcc(bytes(packet.get_sidedata("new_extradata")))
                    yield Piece(sets)
                data, tick = bytes(packet), packet.time_base or 0
                pts_s, dts_s = (
                    None if t is None else float(t * tick) for t in (packet.pts, packet.dts)
                )
                nals = split_by_lengths(data, width) if width else split_at_start_codes(data)
                yield Piece(nals, pts_s, dts_s, codec)


def _packets(container: InputContainer, stream: VideoStream) -> Iterator[av.Packet]:
    """macOS's cameras say "not yet" between frames rather than wait."""
    heard_s = time.monotonic()
    while time.monotonic() - heard_s < SILENT_S:
        try:
            for packet in container.demux(stream):
                heard_s = time.monotonic()
                yield packet
            return
        except av.error.BlockingIOError:
            time.sleep(0.005)


class _Encoder:
    """Gives BT.709 with square pixels, whatever it is given."""

    def __init__(self) -> None:
        self._codec: av.VideoCodecContext | None = None
        self._reformatter = VideoReformatter()
        self._convert = Converter()
        self._count = 0

    def encode(self, frame: av.VideoFrame, pixel_aspect: SupportsFloat | None) -> Iterator[Piece]:
        time_s = frame.time
        if colour_table_for(frame):
            frame = av.VideoFrame.from_ndarray(self._convert(frame, pixel_aspect), "rgb24")
            pixel_aspect = None
        width, height = square_pixel_size(frame, pixel_aspect)
        size = width & ~1, height & ~1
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
            yield Piece(split_at_start_codes(bytes(packet)), time_s)
