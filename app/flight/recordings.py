"""Finds the videos and stills in what the operator chose, and reads when each was taken."""

import contextlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

from app.flight.segments import Segment, describe_video, fingerprint_of
from app.flight.telemetry_files import read_telemetry
from app.geo.samples import Readings, thinned
from detector.errors import UserError
from detector.images import IMAGE_SUFFIXES, files_under, size_and_orientation, time_taken

VIDEO_SUFFIXES = frozenset({".mp4", ".mov", ".m4v", ".mkv", ".avi", ".ts", ".mts", ".webm", ".flv"})
MAX_FILES = 20_000
STILL_S = 0.1
"""How long a still lasts on the flight's clock."""
_DJI_NAME = re.compile(r"DJI_(\d{14})?_?\d{4}(?:_(\d{3}))?(?:_([A-Z]))?", re.IGNORECASE)
_UNSET_CLOCK_UNTIL = 2005


@dataclass(frozen=True)
class Recording:
    segment: Segment
    """Not yet placed on a flight's clock."""
    started: datetime | None
    readings: Readings | None = field(default=None, compare=False)

    @property
    def path(self) -> Path:
        return Path(self.segment.path)

    @property
    def camera(self) -> tuple[object, ...]:
        """An aircraft's wide, zoom and thermal cameras record at the same time."""
        name = _DJI_NAME.match(self.path.name)
        still = self.segment.still
        return still, name[3] if name else None, None if still else self.segment.size


def footage_under(source: Path) -> list[Path]:
    if not source.exists():
        raise UserError(f"There is no file or folder at {source}. Check the name.")
    paths = files_under(source, VIDEO_SUFFIXES | IMAGE_SUFFIXES) if source.is_dir() else [source]
    if not paths:
        raise UserError(f"{source} holds no videos or pictures. Choose the card's DCIM folder.")
    if len(paths) > MAX_FILES:
        raise UserError(f"{source} holds over {MAX_FILES} files. Choose a folder within it.")
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))


def read_recordings(
    paths: Sequence[Path],
    on_problem: Callable[[str], None],
    progress: Callable[[float], None] = lambda share: None,
) -> list[Recording]:
    """One bad file does not cost the rest of a card. A copy of another file is left out, and so are
    subtitles, which are read with their videos."""
    paths = [path for path in paths if path.suffix.lower() != ".srt"] or paths
    recordings: dict[str, Recording] = {}
    problems = []
    for done, path in enumerate(paths):
        progress(done / len(paths))
        try:
            recording = _read(path.absolute())
            recordings.setdefault(recording.segment.fingerprint, recording)
        except UserError as error:
            problems.append(str(error))
    if not recordings:
        raise UserError(problems[0])
    for problem in problems:
        on_problem(problem)
    return list(recordings.values())


def _read(path: Path) -> Recording:
    readings = None
    with contextlib.suppress(UserError):  # most footage has none, and is counted all the same
        readings = read_telemetry(path)
        readings = replace(readings, samples=thinned(readings.samples))
    if path.suffix.lower() in IMAGE_SUFFIXES:
        size, started = size_and_orientation(path)[0], time_taken(path)
        segment = Segment(
            start_s=0,
            duration_s=STILL_S,
            frame_s=STILL_S,
            size=size,
            codec="",
            path=str(path),
            fingerprint=fingerprint_of(path),
        )
    else:
        segment, _, tags = describe_video(path)
        started = _video_clock(path, tags.get("creation_time", ""), readings)
    started = started if started and started.year > _UNSET_CLOCK_UNTIL else None
    return Recording(segment, started, readings)


def _video_clock(path: Path, creation_time: str, readings: Readings | None) -> datetime | None:
    """The tag is in UTC. DJI's names and subtitles are in local time, which gives the zone."""
    tagged = named = None
    if readings and (clock_s := readings.zero_clock_s) and 0 < clock_s < 1e10:
        named = datetime.fromtimestamp(clock_s, UTC).replace(tzinfo=None)
    with contextlib.suppress(ValueError):
        tagged = datetime.fromisoformat(creation_time)
        tagged = tagged if tagged.tzinfo else tagged.replace(tzinfo=UTC)
    if (name := _DJI_NAME.match(path.name)) and name[1]:
        with contextlib.suppress(ValueError):
            named = datetime.strptime(name[1], "%Y%m%d%H%M%S")
    if not tagged or tagged.year <= _UNSET_CLOCK_UNTIL:
        return named.astimezone() if named and named.year > _UNSET_CLOCK_UNTIL else None
    if named:
        quarters = (named.replace(tzinfo=UTC) - tagged) / timedelta(minutes=15)
        if abs(quarters) <= 14 * 4 and abs(quarters - round(quarters)) < 0.05:
            return tagged.astimezone(timezone(round(quarters) * timedelta(minutes=15)))
    return tagged.astimezone()
