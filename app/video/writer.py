"""Writes H.264 in MP4 the way that ordinary players want it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
from av.container import OutputContainer
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from app.video.sound import SAMPLE_RATE, Sound
from detector.atomic import replacing
from detector.images import Picture

_TICK = Fraction(1, 90_000)
_BT709 = 1  # FFmpeg's number for its primaries, transfer and matrix alike
_OPTIONS = {
    "h264_nvenc": {"preset": "p5", "rc": "vbr", "cq": "21", "b": "0", "bf": "0"},
    "libx264": {"preset": "veryfast", "crf": "19", "bf": "0"},
}
_FOR_SCRUBBING = {"preset": "ultrafast", "tune": "fastdecode", "crf": "25", "g": "6", "bf": "0"}


def fitted(size: tuple[int, int], longest_px: int, shortest_px: int) -> tuple[int, int]:
    """Shrinks a size to fit if need be, and makes it even, as H.264's colour planes require."""
    scale = min(longest_px / max(size), shortest_px / min(size), 1)
    width, height = (2 * math.ceil(round(side * scale) / 2) for side in size)
    return max(width, 2), max(height, 2)


def tag_as_hd(codec: av.VideoCodecContext) -> None:
    codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
    codec.color_range = ColorRange.MPEG


def choose_encoder(size: tuple[int, int]) -> str:
    """Returns NVENC if it opens, or else libx264. FFmpeg lists NVENC even where no GPU has it."""
    try:
        trial = av.CodecContext.create("h264_nvenc", "w")
        trial.width, trial.height = size
        trial.pix_fmt, trial.time_base = "yuv420p", _TICK
        trial.options = dict(_OPTIONS["h264_nvenc"])
        trial.open()
    except (av.FFmpegError, ValueError):  # the second where FFmpeg was built without it
        return "libx264"
    return "h264_nvenc"


class VideoWriter:
    def __init__(
        self, output: OutputContainer, size: tuple[int, int], rate: float, sound: bool, proxy: bool
    ) -> None:
        encoder = "libx264" if proxy else choose_encoder(size)
        options = dict(_FOR_SCRUBBING if proxy else _OPTIONS[encoder])
        stream = output.add_stream(encoder, Fraction(rate).limit_denominator(1001), options)
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.width, codec.height = size
        codec.pix_fmt, codec.time_base = "yuv420p", _TICK
        tag_as_hd(codec)
        self._output, self._video, self._size = output, stream, size
        self._sound = output.add_stream("aac", SAMPLE_RATE, layout="stereo") if sound else None
        self._reformatter = VideoReformatter()
        self._durations: dict[int, int] = {}
        self._samples = 0

    def add_picture(self, pixels: Picture, time_s: float, end_s: float) -> None:
        frame = self._reformatter.reformat(
            av.VideoFrame.from_ndarray(pixels, "rgb24"),
            *self._size,
            "yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
        )
        pts = round(time_s / _TICK)
        frame.pts, frame.time_base = pts, _TICK
        self._durations[pts] = round(end_s / _TICK) - pts
        self._mux_video(frame)

    def add_sound_until(self, time_s: float, source: Sound) -> None:
        if self._sound and (count := round(time_s * SAMPLE_RATE) - self._samples) > 0:
            frame = av.AudioFrame.from_ndarray(source.read(count), "fltp", "stereo")
            frame.sample_rate, frame.pts = SAMPLE_RATE, self._samples
            self._samples += count
            self._output.mux(self._sound.encode(frame))

    def flush(self) -> None:
        self._mux_video(None)
        if self._sound:
            self._output.mux(self._sound.encode(None))

    def _mux_video(self, frame: av.VideoFrame | None) -> None:
        for packet in self._video.encode(frame):
            packet.duration = self._durations.pop(packet.pts or 0)  # or the last frame is lost
            self._output.mux(packet)


@contextmanager
def writing_video(
    path: Path,
    size: tuple[int, int],
    rate: float,
    *,
    sound: bool = False,
    proxy: bool = False,
    tags: dict[str, str] | None = None,
) -> Iterator[VideoWriter]:
    """Opens an MP4 with only these `tags`. Frames keep their times; `rate` guides the encoder."""
    with (
        replacing(path) as partial,
        av.open(f"file:{partial}", "w", "mp4", {"movflags": "+faststart"}) as output,
    ):
        output.metadata.update(tags or {})
        writer = VideoWriter(output, size, rate, sound, proxy)
        yield writer
        writer.flush()
