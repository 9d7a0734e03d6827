"""Opens files and streams with PyAV, and finds the video in them."""

import errno
from pathlib import Path

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from detector.errors import UserError

USUAL_FRAME_S = 1 / 30
_TEXT_ART_CODECS = {"ansi", "bintext", "xbin", "idf"}  # FFmpeg plays text files as video


def open_container(
    name: str,
    options: dict[str, str],
    timeout: tuple[float, float] | None = None,
    hardware: HWAccel | None = None,
) -> InputContainer:
    return av.open(
        name,
        "r",
        container_options=options,
        timeout=timeout,
        metadata_errors="replace",
        hwaccel=hardware,
    )


def open_file(path: Path, hardware: HWAccel | None = None) -> InputContainer:
    if not path.is_file():
        what = "is a folder" if path.is_dir() else "does not exist"
        raise UserError(f"{path} {what}. Choose a video file.")
    try:
        # A playlist dressed as a video must not make the app contact a host.
        return open_container(f"file:{path}", {"protocol_whitelist": "file"}, hardware=hardware)
    except av.FFmpegError as error:
        if error.errno == errno.EACCES:
            raise UserError(f"{path} cannot be opened. Check its permissions.") from None
        raise UserError(not_video(path)) from None


def not_video(path: Path) -> str:
    return f"{path.name} is not a video, or is too damaged to play. Choose another file."


def video_stream(container: InputContainer, message: str) -> VideoStream:
    for stream in container.streams.video:
        is_cover = stream.disposition & Disposition.attached_pic
        if stream.codec_context and stream.name not in _TEXT_ART_CODECS and not is_cover:
            return stream
    raise UserError(message)
