"""Decodes a video file from start to end."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from app.video.files import VideoFile
from detector.errors import UserError
from detector.images import Picture


class TimedPicture(NamedTuple):
    time_s: float
    """This is counted from the file's first frame."""
    pixels: Picture


TimedPictures = Iterator[TimedPicture]


def read_file(path: Path, stopped: Callable[[], bool]) -> TimedPictures:
    """Yields every frame with its time, and raises at the end if the file is cut short."""
    with VideoFile(path) as video:
        for frame in video.frames_from(0):
            if stopped():
                return
            yield TimedPicture(frame.time_s, frame.pixels)
        if video.is_cut_short:
            raise UserError(f"The rest of {path.name} is missing or damaged. Copy it again.")
