"""Reduces frames to tiny grey pictures, by which one moment can be found in two recordings."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from app.video.containers import not_video_message, open_file, video_stream
from app.video.files import VideoFile
from app.video.pictures import FrameConverter
from detector.images import Picture

_SIZE = (96, 54)
_STEP_S, _LONGEST_STEP_S = 0.5, 2.6


def frame_signature(pixels: Picture) -> np.ndarray:
    """Shrinks the frame's middle at 16:9, which is what a live feed shows of a taller recording."""
    height, width, _ = pixels.shape
    spare, stride = max(height - width * 9 // 16, 0) // 2, max(width // 640, 1)
    middle = np.ascontiguousarray(pixels[spare : height - spare : stride, ::stride])
    return cv2.resize(cv2.cvtColor(middle, cv2.COLOR_RGB2GRAY), _SIZE, interpolation=cv2.INTER_AREA)


def frame_signatures(path: Path) -> Iterator[tuple[float, np.ndarray]]:
    """Yields a time and signature every second or two, from keyframes alone if there are enough."""
    with VideoFile(path) as video:
        origin_s, duration_s, due_s = video.origin_s or 0, video.duration_s, -1.0
    convert = FrameConverter()
    with open_file(path) as container, contextlib.suppress(av.FFmpegError):
        stream = video_stream(container, not_video_message(path))
        stream.codec_context.thread_type = "AUTO"
        keys_only = sum(e.is_keyframe for e in stream.index_entries) * _LONGEST_STEP_S > duration_s
        for packet in container.demux(stream):
            if keys_only and packet.size and not packet.is_keyframe:
                continue
            with contextlib.suppress(av.FFmpegError):  # later packets recover
                for frame in stream.decode(packet):
                    if frame.time is not None and (time_s := frame.time - origin_s) >= due_s:
                        due_s = time_s + _STEP_S
                        yield time_s, frame_signature(convert(frame, stream.sample_aspect_ratio))
