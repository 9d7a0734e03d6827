"""Cameras and HDMI capture cards, by the names that the system gives them."""

import contextlib
import sys
from collections.abc import Generator

import av

from app.video.link.demuxing import QUICK_OPENING, pieces_of
from app.video.link.protocol import SILENT_S, Link, LinkDown, Piece, Stopped

_DRIVER = {"win32": "dshow", "darwin": "avfoundation"}.get(sys.platform, "v4l2")
# Left to itself a device gives 640x480. Over USB 2, HD comes at full rate only as JPEG.
_JPEG = {"input_format": "mjpeg"} if _DRIVER == "v4l2" else {}
_MODES = [
    *(
        {"video_size": size, "framerate": "30"} | extra
        for size in ("1920x1080", "1280x720")
        for extra in ([_JPEG, {}] if _JPEG else [{}])
    ),
    {"framerate": "30"},  # macOS asks for 29.97 otherwise, which few cameras offer
    {},
]
# DirectShow's own buffer is smaller than one raw 1080p frame.
_OPENING = QUICK_OPENING | ({"rtbufsize": "64M"} if _DRIVER == "dshow" else {})


def list_cameras() -> dict[str, str]:
    """What to open, by name. The second of two alike gains a number."""
    cameras: dict[str, str] = {}
    with contextlib.suppress(av.FFmpegError):
        for device in av.enumerate_input_devices(_DRIVER):
            if "video" in device.media_types or not device.media_types:
                name = device.description or device.name
                alike = sum(known.startswith(name) for known in cameras)
                target = f"video={device.name}" if _DRIVER == "dshow" else device.name
                cameras[f"{name} ({alike + 1})" if name in cameras else name] = target
    return cameras


class CameraLink(Link):
    def __init__(self, name: str) -> None:
        self._name = name

    def receive(self, stopped: Stopped) -> Generator[Piece]:
        cameras = list_cameras()  # anew each time, as one that is plugged in again gets a new path
        if self._name not in cameras:
            others = f"These are: {', '.join(cameras)}." if cameras else "Check its cable."
            raise LinkDown(f"No camera called {self._name} is plugged in. {others}")
        for mode in _MODES:
            try:
                container = av.open(
                    cameras[self._name], "r", _DRIVER, _OPENING | mode, timeout=SILENT_S
                )
            except av.FFmpegError:
                continue
            with container:
                yield from pieces_of(container, container.streams.video[0], stopped)
            return
        raise LinkDown(
            f"{self._name} cannot be opened. Close other programs that use it, and check that "
            "Skytally is allowed to use cameras."
        )
