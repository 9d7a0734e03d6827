"""Finds a graphics chip that decodes video."""

import contextlib
import functools

import av
from av.codec.hwaccel import HWAccel, hwdevices_available

_KINDS = ("cuda", "videotoolbox", "d3d11va", "vaapi")


@functools.cache
def hardware_decoder() -> HWAccel | None:
    """Returns the first hardware decoder that opens. FFmpeg does in software what it cannot."""
    for kind in [kind for kind in _KINDS if kind in hwdevices_available()]:
        with contextlib.suppress(av.FFmpegError, NotImplementedError):
            if av.CodecContext.create("h264", "r", HWAccel(kind)).is_hwaccel:
                return HWAccel(kind)
    return None
