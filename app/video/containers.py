"""Opens files and streams with PyAV, and finds the video in them."""

import contextlib
import errno
import functools
from io import RawIOBase
from pathlib import Path
from typing import Any

import av
from av.codec.hwaccel import HWAccel, hwdevices_available
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from detector.errors import UserError

USUAL_FRAME_S = 1 / 30
_HARDWARE_KINDS = ("cuda", "videotoolbox", "d3d11va", "vaapi")
_TEXT_ART_CODECS = {"ansi", "bintext", "xbin", "idf"}  # FFmpeg plays text files as video
# Cameras write tags that are not UTF-8. PyAV 19 always reads them this way and has no such
# argument, while 18, the last for Python 3.11, would refuse the whole file.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "surrogateescape"} if av.__version__.startswith("18.") else {}
)


@functools.cache
def hardware_decoder() -> HWAccel | None:
    """Returns the first hardware decoder that opens. FFmpeg does in software what it cannot."""
    for kind in [kind for kind in _HARDWARE_KINDS if kind in hwdevices_available()]:
        with contextlib.suppress(av.FFmpegError, NotImplementedError):
            if av.CodecContext.create("h264", "r", HWAccel(kind)).is_hwaccel:
                return HWAccel(kind)
    return None


def open_container(source: str | RawIOBase, options: dict[str, str], **more: Any) -> InputContainer:
    """Opens a file or stream to read, with FFmpeg's `options` and more arguments of `av.open`."""
    return av.open(source, "r", container_options=options, **more, **_LENIENT_TAGS)


def open_file(path: Path, hardware: HWAccel | None = None) -> InputContainer:
    if not path.is_file():
        what = "is a folder" if path.is_dir() else "does not exist"
        raise UserError(f"{path} {what}. Choose a video file.")
    try:
        # A playlist dressed as a video must not make the app contact a host.
        return open_container(f"file:{path}", {"protocol_whitelist": "file"}, hwaccel=hardware)
    except av.FFmpegError as error:
        if error.errno == errno.EACCES:
            raise UserError(f"{path} cannot be opened. Check its permissions.") from None
        raise UserError(not_video_message(path)) from None


def not_video_message(path: Path) -> str:
    return f"{path.name} is not a video, or is too damaged to play. Choose another file."


def video_stream(container: InputContainer, message: str) -> VideoStream:
    for stream in container.streams.video:
        is_cover = stream.disposition & Disposition.attached_pic
        if stream.codec_context and stream.name not in _TEXT_ART_CODECS and not is_cover:
            return stream
    raise UserError(message)
