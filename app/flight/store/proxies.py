"""Finds or makes proxies: small copies of video that is too slow to scrub through."""

import contextlib
from pathlib import Path

from app.flight.store.segments import Segment
from app.system.threads.progress import OnProgress
from app.video.files import VideoFile
from app.video.writer import fitted, writing_video
from detector.errors import UserError

_HEAVY_ABOVE_PX = 1920 * 1200
_PROXY_SIDES_PX = (1280, 720)
_SAME_LENGTH_S = 0.5


def is_heavy(segment: Segment) -> bool:
    """Returns whether a segment decodes or seeks too slowly to be played without a proxy."""
    cost = segment.size[0] * segment.size[1] * (1 if segment.codec == "h264" else 2)
    slow = cost > _HEAVY_ABOVE_PX or segment.few_keyframes
    return slow and not segment.still and bool(segment.fingerprint)


def find_proxy(folder: Path, segment: Segment) -> Path | None:
    """Returns a heavy segment's proxy, if it has one: one made here, or the card's LRF file."""
    if not is_heavy(segment):
        return None
    if (made := _made_proxy(folder, segment)).is_file():
        return made
    with contextlib.suppress(UserError):  # without one, the video itself is shown
        source = segment.locate(folder)
        for path in filter(Path.is_file, map(source.with_suffix, (".LRF", ".lrf"))):
            with VideoFile(path) as video:
                height, width, _ = video.frame_at(0).pixels.shape
                same_shape = abs(width / height - segment.size[0] / segment.size[1]) < 0.02
                if same_shape and abs(video.duration_s - segment.duration_s) < _SAME_LENGTH_S:
                    return path
    return None


def make_proxy(folder: Path, segment: Segment, progress: OnProgress) -> None:
    """Writes a proxy with the same frames at the same times, so that boxes fit it exactly."""
    size = fitted(segment.size, *_PROXY_SIDES_PX)
    target = _made_proxy(folder, segment)
    with (
        VideoFile(segment.locate(folder)) as video,
        writing_video(target, size, 1 / segment.frame_s, proxy=True) as writer,
    ):
        for frame in video.frames_from(0):
            writer.add_picture(frame.pixels, frame.time_s, frame.end_s)
            progress(frame.time_s / segment.duration_s)
        segment.locate(folder)  # a card that was pulled out looks like the end of its file


def _made_proxy(folder: Path, segment: Segment) -> Path:
    return folder / "proxies" / f"{round(segment.start_s * 1000)}.mp4"
