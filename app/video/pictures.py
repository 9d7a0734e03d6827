"""Turns a decoded frame into upright BT.709 RGB with square pixels."""

from typing import SupportsFloat

import numpy as np
from av import VideoFrame
from av.video.reformatter import Interpolation, VideoReformatter

from app.video.colours import colour_table_for, source_colorspace
from detector.errors import UserError
from detector.images import Picture

MAX_SIDE_PX = 8192
_NEARLY_SQUARE = 1.01  # resizing tools leave such shapes behind, and stretching would only blur
_MOST_STRETCH = 4.0  # no camera or standard goes so far, so the tag is taken to be damaged


def square_pixel_size(frame: VideoFrame, pixel_aspect: SupportsFloat | None) -> tuple[int, int]:
    """Returns the frame's size once its pixels are square, before any rotation.

    `pixel_aspect` is a stored pixel's width over its height. One side grows and neither shrinks, so
    small objects lose no detail.
    """
    aspect = float(pixel_aspect or 1)
    if _NEARLY_SQUARE < aspect <= _MOST_STRETCH:
        return 2 * round(frame.width * aspect / 2), frame.height
    if _NEARLY_SQUARE < 1 / aspect <= _MOST_STRETCH:
        return frame.width, 2 * round(frame.height / aspect / 2)
    return frame.width, frame.height


def upright_size(frame: VideoFrame, pixel_aspect: SupportsFloat | None) -> tuple[int, int]:
    """Returns the size of the picture that a `FrameConverter` makes of the frame."""
    width, height = square_pixel_size(frame, pixel_aspect)
    return (height, width) if _quarter_turns(frame) % 2 else (width, height)


def _quarter_turns(frame: VideoFrame) -> int:
    """Returns how many anticlockwise quarter turns make the frame upright."""
    return round(frame.rotation / 90)


class FrameConverter:
    """Converts decoded frames to pictures, reusing FFmpeg's tables. Use it from one thread only."""

    def __init__(self) -> None:
        self._reformatter, self._to_eight_bits = VideoReformatter(), VideoReformatter()

    def __call__(self, frame: VideoFrame, pixel_aspect: SupportsFloat | None = None) -> Picture:
        width, height = square_pixel_size(frame, pixel_aspect)
        if max(width, height) > MAX_SIDE_PX:
            raise UserError(
                f"The video is {width}x{height}, and Skytally takes up to "
                f"{MAX_SIDE_PX} pixels a side. Record at 8K or less."
            )
        is_stretched = (width, height) != (frame.width, frame.height)
        interpolation = Interpolation.BICUBIC if is_stretched else Interpolation.BILINEAR
        source = frame
        if colour_table := colour_table_for(frame):
            # FFmpeg's quicker way comes out a level or two dark, which HDR's curves would magnify.
            interpolation |= Interpolation.FULL_CHR_H_INT
        elif frame.format.name == "yuv420p10le":  # two steps take under half the time of one
            source = self._to_eight_bits.reformat(frame, format="yuv420p", threads=1)
        pixels = self._reformatter.reformat(
            source,
            width,
            height,
            "rgba" if colour_table else "rgb24",
            src_colorspace=source_colorspace(frame),
            interpolation=interpolation,
            threads=1,
        ).to_ndarray()
        if colour_table:
            pixels = colour_table.convert(pixels)
        return np.ascontiguousarray(np.rot90(pixels, _quarter_turns(frame)), np.uint8)
