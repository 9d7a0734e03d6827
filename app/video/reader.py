"""Decodes files and RTSP streams through PyAV.

A container is opened, read and closed by one thread: closing it from another crashes the
process. FFmpeg's error text can hold a password, so it is never passed on.
"""

import errno
from collections.abc import Callable, Iterator
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from app.video.addresses import without_secrets
from app.video.pictures import Converter
from detector.errors import UserError
from detector.images import Picture

OPEN_TIMEOUT_S = 6.0
READ_TIMEOUT_S = 3.0  # a stalled RTSP read takes twice this
_RTSP_OPTIONS = {"rtsp_transport": "tcp", "analyzeduration": "100000", "fpsprobesize": "0"}
_TEXT_ART_CODECS = {"ansi", "bintext", "xbin", "idf"}  # FFmpeg plays text files as video
_USUAL_FRAME_S = 1 / 30

TimedPictures = Iterator[tuple[float, Picture]]
"""Seconds from the first frame, and the picture."""


def read_file(path: Path, stopped: Callable[[], bool]) -> TimedPictures:
    if not path.is_file():
        what = "is a folder" if path.is_dir() else "does not exist"
        raise UserError(f"{path} {what}. Choose a video file.")
    not_video = f"{path.name} is not a video, or is too damaged to play. Choose another file."
    shown = False
    try:
        # A playlist dressed as a video must not make the app contact a host.
        with av.open(f"file:{path}", container_options={"protocol_whitelist": "file"}) as container:
            stream = _video_stream(container, not_video)
            stream.thread_type = "AUTO"
            for timed in _decode(container, stream, stopped):
                shown = True
                yield timed
    except av.FFmpegError as error:
        if shown:
            raise UserError(f"The rest of {path.name} cannot be read. Copy it again.") from None
        if error.errno == errno.EACCES:
            raise UserError(f"{path} cannot be opened. Check its permissions.") from None
    if not shown and not stopped():
        raise UserError(not_video)


def read_rtsp(address: str, stopped: Callable[[], bool]) -> TimedPictures:
    name = without_secrets(address)
    timeout = (OPEN_TIMEOUT_S, READ_TIMEOUT_S)
    try:
        container = av.open(address, container_options=_RTSP_OPTIONS, timeout=timeout)
    except av.FFmpegError as error:
        raise UserError(f"Cannot connect to {name}: {_why_not(error)}") from None
    try:
        with container:
            stream = _video_stream(container, f"{name} sends no video. Check the address.")
            stream.thread_type = "SLICE"  # frame threads would each add a frame of delay
            yield from _decode(container, stream, stopped)
    except av.FFmpegError:
        pass  # a link that breaks and one that closes mean the same to the operator
    if not stopped():
        raise UserError(f"The connection to {name} was lost. Check the link, then reconnect.")


def _why_not(error: av.FFmpegError) -> str:
    if isinstance(error, av.error.HTTPUnauthorizedError | av.error.HTTPForbiddenError):
        return "the user name or password was refused. Check both."
    if isinstance(error, av.error.HTTPNotFoundError | av.error.HTTPBadRequestError):
        return "nothing is streaming at that address. Start the stream on the controller."
    if isinstance(error, ConnectionRefusedError):
        return "the connection was refused. Check the port, and that streaming is switched on."
    return "no stream answered. Check the address, and that both are on the same network."


def _video_stream(container: InputContainer, message: str) -> VideoStream:
    for stream in container.streams.video:
        is_cover = stream.disposition & Disposition.attached_pic
        if stream.codec_context and stream.name not in _TEXT_ART_CODECS and not is_cover:
            return stream
    raise UserError(message)


def _decode(
    container: InputContainer, stream: VideoStream, stopped: Callable[[], bool]
) -> TimedPictures:
    convert = Converter()
    first_s = None
    time_s = -_USUAL_FRAME_S
    for packet in container.demux(stream):
        if stopped():
            return
        try:
            frames = stream.decode(packet)
        except av.FFmpegError:
            continue  # joined between keyframes, or damaged: later packets recover
        for frame in frames:
            if frame.pts is None:
                time_s += _USUAL_FRAME_S
            else:
                first_s = frame.time if first_s is None else first_s
                time_s = frame.time - first_s
            yield time_s, convert(frame)
