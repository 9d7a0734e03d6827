"""Receives video from cameras and HDMI capture cards, by the names that the system gives them."""

import contextlib
import itertools
import sys
from collections.abc import Generator, Iterator

import av

from app.video.link.demuxing import QUICK_OPENING, demux_packets
from app.video.link.protocol import SILENT_S, Link, LinkDown, Packet, Stopped

_DRIVER = {"win32": "dshow", "darwin": "avfoundation"}.get(sys.platform, "v4l2")
_HD_SIZES = ("1920x1080", "1280x720")  # left to itself a device gives 640x480
# macOS opens a device only at a rate within 0.01 of one that it offers, and asks for 29.97 if given
# none. A capture card may offer only its signal's rate. The least work comes first.
_SMOOTH_RATES = ("30", "29.97", "25", "24", "23.976", "50", "60", "59.94", "48", "47.952")
_OTHER_RATES = ("20", "15", "100", "120", "119.88", "90", "12.5", "10", "9", "7.5", "5")


def list_cameras() -> dict[str, str]:
    """Maps each camera's name to what FFmpeg opens. A second camera of one name gains a number."""
    cameras: dict[str, str] = {}
    with contextlib.suppress(av.FFmpegError):
        for device in av.enumerate_input_devices(_DRIVER):
            if "video" in device.media_types or not device.media_types:
                name = device.description or device.name
                alike = sum(known.startswith(name) for known in cameras)
                target = f"video={device.name}" if _DRIVER == "dshow" else device.name
                cameras[f"{name} ({alike + 1})" if name in cameras else name] = target
    return cameras


def _modes() -> Iterator[dict[str, str]]:
    """Yields the capture options to try, best first, as FFmpeg cannot ask what a device offers.

    No pixel format is named, since FFmpeg then takes one that the device has.
    """
    # Over USB 2, HD comes at full rate only as JPEG.
    encodings = [{"input_format": "mjpeg"}, {}] if _DRIVER == "v4l2" else [{}]
    hd = [{"video_size": size} | encoding for size in _HD_SIZES for encoding in encodings]
    if _DRIVER == "avfoundation":
        for rates, size in itertools.product((_SMOOTH_RATES, _OTHER_RATES), (*hd, {})):
            yield from (size | {"framerate": rate} for rate in rates)
    else:  # given no rate, these take one that the device has
        yield from (size | {"framerate": "30"} for size in hd)
        yield from (*hd, {"framerate": "30"}, {})


class CameraLink(Link):
    def __init__(self, name: str) -> None:
        self._name = name

    def receive(self, stopped: Stopped) -> Generator[Packet]:
        cameras = list_cameras()  # anew each time, as one that is plugged in again gets a new path
        if (device := cameras.get(self._name)) is None:
            others = f"These are: {', '.join(cameras)}." if cameras else "Check its cable."
            raise LinkDown(f"No camera called {self._name} is plugged in. {others}")
        # DirectShow's own buffer is smaller than one raw 1080p frame.
        opening = QUICK_OPENING | ({"rtbufsize": "64M"} if _DRIVER == "dshow" else {})
        for mode in _modes():
            if stopped():
                return
            try:
                container = av.open(device, "r", _DRIVER, opening | mode, timeout=SILENT_S)
            except av.FFmpegError:
                continue
            with container:
                yield from demux_packets(container, container.streams.video[0], stopped)
            return
        raise LinkDown(
            f"{self._name} cannot be opened. Close other programs that use it, and check that "
            "Skytally is allowed to use cameras."
        )
