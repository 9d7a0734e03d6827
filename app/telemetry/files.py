"""Chooses the reader for a file's telemetry.

To add a format, write a reader that returns `samples.Readings`, and give it a row in `_FORMATS`.
The command line, the Attach dialog and dropping a file all follow that table. The steps are in
docs/telemetry.md, under "Adding a format".
"""

import contextlib
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from app.system.threads.progress import OnProgress
from app.telemetry.cues import cues_of
from app.telemetry.flight_logs import read_log
from app.telemetry.mavlink_logs import read_tlog
from app.telemetry.samples import Readings, read_bytes, read_text
from app.telemetry.stills import read_still
from app.telemetry.subtitles import read_cues
from app.telemetry.video_tracks import combined, has_angles, read_video_tracks
from detector.errors import UserError
from detector.images import IMAGE_SUFFIXES

SUBTITLE_SUFFIXES = (".srt", ".ass")
_CAPTIONS = "Turn on Video Subtitles in the aircraft's camera settings, or use its flight log."
_COPY_AGAIN = "Copy it from the card again, or use the flight log."


class _Format(NamedTuple):
    suffixes: Collection[str]
    read: Callable[[Path], Readings]
    remedy_if_empty: str


def _read_subtitles(path: Path) -> Readings:
    return read_cues(cues_of(read_text(path)))


def _read_log(path: Path) -> Readings:
    return read_log(read_text(path), path.name)


def _read_tlog(path: Path) -> Readings:
    return read_tlog(read_bytes(path))


# A file with any other suffix is taken for a video: see `_read_video`.
_FORMATS = (
    _Format(SUBTITLE_SUFFIXES, _read_subtitles, _COPY_AGAIN),
    _Format((".csv",), _read_log, "Choose another flight's log."),
    _Format((".tlog",), _read_tlog, "Choose the ground station's log of this flight."),
    _Format(IMAGE_SUFFIXES, read_still, "Use the original from the card, not an edited copy."),
)
TELEMETRY_SUFFIXES = tuple(s for each in _FORMATS for s in each.suffixes if s not in IMAGE_SUFFIXES)


def read_telemetry(path: Path, progress: OnProgress = lambda share: None) -> Readings:
    """Reads the telemetry of a video, still, subtitle file or log. Raises if it has none."""
    readings, remedy = _read(path, progress)
    if not len(readings.samples):
        lost = f" Left out: {'; '.join(readings.omissions)}." if readings.omissions else ""
        raise UserError(f"{path.name} holds no position, height or gimbal angles.{lost} {remedy}")
    return readings


def own_telemetry(path: Path, progress: OnProgress = lambda share: None) -> Readings:
    """Reads the telemetry that comes with a video or still. Most footage has none, so it may be
    empty, and then its omissions say whether there was any that could not be used."""
    return _read(path, progress)[0]


def _read(path: Path, progress: OnProgress) -> tuple[Readings, str]:
    """Returns the file's readings, and what to tell the operator if they are empty."""
    suffix = path.suffix.lower()
    for each in _FORMATS:
        if suffix in each.suffixes:
            return each.read(path), each.remedy_if_empty
    if suffix in (".txt", ".dat") and path.is_file():
        raise UserError(
            f"{path.name} is not one of {', '.join(TELEMETRY_SUFFIXES)}. DJI's own flight records "
            "cannot be read: export them from Airdata as CSV."
        )
    return _read_video(path, progress)


def _read_video(path: Path, progress: OnProgress) -> tuple[Readings, str]:
    """Reads the first usable subtitle file beside a video, or else the video's own tracks."""
    passed_over = []
    for each in _subtitles_beside(path):
        try:
            readings = _read_subtitles(each)
        except UserError as error:
            passed_over.append(f"{each.name} ({str(error).partition('. ')[0]})")
            continue
        if len(readings.samples):
            if not has_angles(readings):
                with contextlib.suppress(UserError):  # the subtitles of a broken video still count
                    readings = combined(readings, read_video_tracks(path, progress))
            return replace(readings, omissions=(*passed_over, *readings.omissions)), ""
        passed_over.append(f"{each.name} (no position, height or angles)")
    readings = read_video_tracks(path, progress)
    no_subtitles = f"Put its .SRT file beside it (Autel's is .ASS). {_CAPTIONS}"
    remedy = _COPY_AGAIN if passed_over else no_subtitles
    return replace(readings, omissions=(*passed_over, *readings.omissions)), remedy


def _subtitles_beside(video: Path) -> list[Path]:
    """Returns the subtitle files of the video's name, in any letter case, with .SRT before .ASS."""
    wanted = {f"{video.stem}{suffix}".casefold() for suffix in SUBTITLE_SUFFIXES}
    beside = video.parent.glob("*.[sSaA][rRsS][tTsS]") if video.is_file() else ()
    found = [path for path in beside if path.name.casefold() in wanted]
    return sorted(found, key=lambda path: (path.suffix.lower() != ".srt", path.name))
