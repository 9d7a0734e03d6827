"""Finds the videos and stills in what the operator chose, and reads when each was taken."""

import contextlib
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

from app.flight.store.segments import Segment, describe_video, fingerprint_of
from app.system.threads.progress import OnProgress, part_of
from app.telemetry.files import SUBTITLE_SUFFIXES, own_telemetry
from app.telemetry.omissions import omission_note
from app.telemetry.samples import Readings, thinned
from detector.errors import UserError
from detector.images import (
    IMAGE_SUFFIXES,
    files_under,
    size_and_orientation,
    time_taken,
    without_raw_copies,
)

VIDEO_SUFFIXES = frozenset({".mp4", ".mov", ".m4v", ".mkv", ".avi", ".ts", ".mts", ".webm", ".flv"})
MAX_FILES = 20_000
STILL_S = 0.1
"""A still lasts this long on the flight's clock."""
SPLIT_FILE_S = 2.0
"""The clocks of a split recording's files can be this far apart, as they keep whole seconds."""
_CLOCK_SLACK_SHARE = 0.03
_SLOWEST_MOTION = 12  # 240 frames a second played at 24, with room for whole-second clocks
_OUTLASTING_S = 2.5
_MOST_NOTES = 3
_DJI_NAME = re.compile(r"DJI_(\d{14})?_?\d{4}(?:_(\d{3}))?(?:_([A-Z]))?", re.IGNORECASE)
_UNSET_CLOCK_UNTIL = 2005


@dataclass(frozen=True)
class Recording:
    """One video or still that was chosen for import, with its start time and telemetry."""

    segment: Segment
    """Its start on a flight's clock is not set yet."""
    started: datetime | None
    readings: Readings | None = field(default=None, compare=False)
    omissions: tuple[str, ...] = ()
    """These say what its telemetry holds that could not be used."""
    rate: float = 1.0
    """The true seconds in each second of the video, as far as its telemetry tells."""

    @property
    def true_duration_s(self) -> float:
        return self.segment.duration_s * self.rate

    @property
    def path(self) -> Path:
        return Path(self.segment.path)

    @property
    def camera(self) -> tuple[object, ...]:
        """Returns a key that tells apart an aircraft's cameras, which record at the same time."""
        still = self.segment.still
        return still, self.lens, None if still else self.segment.size

    @property
    def lens(self) -> str | None:
        """Returns the letter by which DJI's file names tell wide, zoom and thermal apart."""
        name = _DJI_NAME.match(self.path.name)
        return name[3] if name else None


def footage_under(source: Path) -> list[Path]:
    """Returns a folder's videos and stills in natural order, or the one file that was given."""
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
    progress: OnProgress = lambda share: None,
    *,
    on_note: Callable[[str], None] | None = None,
) -> list[Recording]:
    """Reads each video and still, skipping copies and subtitle files. An unreadable file is told to
    `on_problem`, and the rest are still read. `on_note`, or else `on_problem`, is told what falls
    short in the files that were read."""
    paths = [path for path in paths if path.suffix.lower() not in SUBTITLE_SUFFIXES] or paths
    paths = without_raw_copies(paths)
    recordings: dict[str, Recording] = {}
    problems = []
    for done, path in enumerate(paths):
        own_share = part_of(progress, done / len(paths), (done + 1) / len(paths))
        own_share(0)
        try:
            recording = _read(path.absolute(), own_share)
            recordings.setdefault(recording.segment.fingerprint, recording)
        except UserError as error:
            problems.append(str(error))
    if problems and not recordings:
        raise UserError(problems[0])
    for problem in problems:
        on_problem(problem)
    found = list(recordings.values())
    for note in (*omission_notes(found), *_slow_motion_notes(found)):
        (on_note or on_problem)(note)
    return found


def in_order(recordings: Sequence[Recording]) -> list[Recording]:
    """Sorts recordings by time. Those with no clock come last, in the order given."""
    timed = sorted((e for e in recordings if e.started), key=lambda e: (e.started, e.path.name))
    return timed + [each for each in recordings if not each.started]


def slow_motion(recordings: Sequence[Recording]) -> dict[Recording, Recording]:
    """Finds videos in slow motion of an unknown rate, which would still be playing when their
    camera began its next, and maps each to that next one. Files with about the same time are parts
    of one recording, or copies."""
    lenses, found = defaultdict(list), {}
    for each in in_order(recordings):
        if each.started and not each.segment.still:
            lenses[each.lens].append((each, each.started))
    for videos in lenses.values():
        for (video, started), (following, followed) in itertools.pairwise(videos):
            plays_s, passed_s = video.true_duration_s, (followed - started).total_seconds()
            slack_s = max(SPLIT_FILE_S, _CLOCK_SLACK_SHARE * plays_s)
            if plays_s / _SLOWEST_MOTION <= passed_s < plays_s - slack_s:
                found[video] = following
    return found


def omission_notes(recordings: Sequence[Recording]) -> list[str]:
    """Sums up the telemetry that was left out, in a few sentences however many files there are."""
    alike = defaultdict(list)
    for each in recordings:
        if each.omissions:
            alike[each.omissions].append(each.path.name)
    notes = [
        omission_note(f"the telemetry of {_and_others(names)}", omissions)
        for omissions, names in alike.items()
    ]
    if len(notes) <= _MOST_NOTES:
        return notes
    unlisted = list(alike.values())[_MOST_NOTES - 1 :]
    rest = _and_others([name for names in unlisted for name in names])
    return [
        *notes[: _MOST_NOTES - 1],
        f"Some telemetry of {rest} was left out too.",
    ]


def _slow_motion_notes(recordings: Sequence[Recording]) -> list[str]:
    if not (names := [each.path.name for each in slow_motion(recordings)]):
        return []
    return [
        f"{_and_others(names)} would still be playing when the next file began, as in slow motion. "
        "Times of day and speeds within such a file are not true. The other files keep their times."
    ]


def _and_others(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1} more"


def _read(path: Path, progress: OnProgress) -> Recording:
    if path.suffix.lower() in IMAGE_SUFFIXES:
        size, started = size_and_orientation(path)[0], time_taken(path)
        readings = own_telemetry(path)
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
        readings = own_telemetry(path, progress)
        started = _video_clock(path, tags.get("creation_time", ""), readings)
    started = started if started and started.year > _UNSET_CLOCK_UNTIL else None
    times_s, omissions = readings.samples["time_s"], readings.omissions
    if not len(times_s):
        return Recording(segment, started, None, omissions)
    if times_s[-1] > segment.duration_s + _OUTLASTING_S:
        late = int((times_s > segment.duration_s).sum())
        omissions += (f"{late} of {len(times_s)} cues (after the video's end)",)
    kept = replace(readings, samples=thinned(readings.samples))
    return Recording(segment, started, kept, omissions, readings.rate)


def _video_clock(path: Path, creation_time: str, readings: Readings) -> datetime | None:
    """Returns when a video began. Its tag is in UTC; DJI's names and subtitles give the zone."""
    tagged = named = None
    if (clock_s := readings.zero_clock_s) and 0 < clock_s < 1e10:
        named = datetime.fromtimestamp(clock_s, UTC).replace(tzinfo=None)
        if readings.in_utc and named.year > _UNSET_CLOCK_UNTIL:
            return named.replace(tzinfo=UTC).astimezone()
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
