"""Describes each file of a flight, and finds it again by its content."""

import bisect
import contextlib
import hashlib
import math
import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from app.flight.store.spans import Span, subtract
from app.video.files import SAME_TIME_S, VideoFile
from detector.errors import UserError

SEAM_S = 0.25
"""A shorter pause between two recorded files is not an outage: the first is made to fill it."""
_SAMPLE_BYTES = 1 << 16


class MissingFootage(UserError):
    """A segment's file is not where it was."""


class Segment(msgspec.Struct, frozen=True, kw_only=True):
    """One video file or still, placed on the flight's clock."""

    start_s: float
    duration_s: float
    frame_s: float
    """How long its first frame lasts."""
    size: tuple[int, int]
    """Its width and height once it is turned upright."""
    codec: str
    """The name of its video codec, which is empty for a still."""
    path: str
    relative_path: str = ""
    """Its path from the flight's folder, so that the two can move together."""
    fingerprint: str
    cut_short: bool = False
    few_keyframes: bool = False
    outages: tuple[Span, ...] = ()
    """The times, from its own start, at which a live link stalled without breaking."""

    @property
    def end_s(self) -> float:
        return round(self.start_s + self.duration_s, 6)

    @property
    def recorded(self) -> list[Span]:
        """The times for which it has pictures."""
        outages = [(self.start_s + from_s, self.start_s + to_s) for from_s, to_s in self.outages]
        return subtract([(self.start_s, self.end_s)], outages)

    @property
    def still(self) -> bool:
        return not self.codec

    @property
    def name(self) -> str:
        return self.path.replace("\\", "/").rpartition("/")[2]  # it may be from another system

    def at(self, path: Path, folder: Path) -> "Segment":
        """Returns a copy that points at another path."""
        path, relative = path.absolute(), ""
        with contextlib.suppress(ValueError):  # Windows has no path from one drive to another
            relative = Path(os.path.relpath(path, folder.absolute())).as_posix()
        return msgspec.structs.replace(self, path=str(path), relative_path=relative)

    def is_present(self, folder: Path) -> bool:
        with contextlib.suppress(MissingFootage):
            return bool(self.locate(folder))
        return False

    def locate(self, folder: Path) -> Path:
        """Returns its file, checked by content, since every card has a DJI_0001.MP4."""
        for path in (folder / self.relative_path, Path(self.path), folder / self.name):
            # One that is still being recorded has no fingerprint yet.
            if fingerprint_of(path) == self.fingerprint if self.fingerprint else path.is_file():
                return path
        button = "Find the photographs" if self.still else "Find the video"
        raise MissingFootage(
            f"{self.name} is no longer at {self.path}. Put it back, or show the flight where it "
            f"is now, with {button}.",
            command_hint="`skytally analyze FILE --out FLIGHT` does that too.",
        )


def segment_at(segments: Sequence[Segment], time_s: float) -> Segment:
    """Returns the segment that covers a time or, in a gap, the one that follows."""
    index = bisect.bisect(segments, time_s + SAME_TIME_S, key=lambda each: each.end_s)
    return segments[min(index, len(segments) - 1)]


def describe_video(path: Path, outage_s: float = math.inf) -> tuple[Segment, float, dict[str, str]]:
    """Returns a video as a segment that starts at 0, its first frame's timestamp, and its tags."""
    with VideoFile(path) as video:
        _, frame_s, pixels, *_ = video.frame_at(0)
        segment = Segment(
            start_s=0,
            duration_s=video.duration_s,
            frame_s=frame_s,
            size=(pixels.shape[1], pixels.shape[0]),
            codec=video.codec,
            path=str(path),
            fingerprint=fingerprint_of(path),
            cut_short=video.is_cut_short,
            few_keyframes=video.has_few_keyframes,
            outages=tuple(video.pauses(outage_s)) if outage_s < math.inf else (),
        )
        return segment, video.origin_s or 0, video.tags


def fingerprint_of(path: Path) -> str:
    """Returns a file's size and a hash of its start, middle and end, or "" if it is unreadable."""
    try:
        if not path.is_file():
            return ""
        size, digest = path.stat().st_size, hashlib.sha256()
        with path.open("rb") as file:
            for offset in (0, size // 2, max(size - _SAMPLE_BYTES, 0)):
                file.seek(offset)
                digest.update(file.read(_SAMPLE_BYTES))
    except OSError:
        return ""
    return f"{size}-{digest.hexdigest()[:32]}"
