"""Splits a subtitle file, SubRip (.SRT) or Advanced SubStation (.ASS), into its timed cues."""

import math
import re
from collections.abc import Iterator

Cue = tuple[float, str]
"""A cue is its start in seconds, which is NaN if that is damaged, and its text."""

_TIME = r"(\d{1,3}):(\d\d):(\d\d)[,.](\d{1,3})"
_SRT_START = re.compile(rf"(?<!\d){_TIME}\s{{0,9}}--+>")
_ASS_START = re.compile(rf"\s*dialogue\s*:[^,]{{0,20}},\s*{_TIME}\s*,", re.IGNORECASE)
_ASS_EVENT = re.compile(r"^[ \t]*dialogue[ \t]*:", re.IGNORECASE | re.MULTILINE)
_POSITION = re.compile(r"latitude\s*:|\bgps\s*\(", re.IGNORECASE)
_LOST_CUE = (math.nan, "?")


def cues_of(subtitles: str) -> Iterator[Cue]:
    """Yields the cues in the file's order. The text itself shows which format it is in."""
    subtitles = re.sub(r"\r\n?", "\n", subtitles)
    return _ass_cues(subtitles) if _ASS_EVENT.search(subtitles) else _srt_cues(subtitles)


def _srt_cues(subtitles: str) -> Iterator[Cue]:
    """Finds cues by their time lines, so that a damaged one does not hide the next."""
    starts = list(_SRT_START.finditer(subtitles))
    ends = [start.start() for start in starts] + [len(subtitles)]
    yield from _lost_cues(subtitles[: ends[0]], readable=0)
    for start, end in zip(starts, ends[1:], strict=True):
        text = subtitles[start.end() : end]
        # What follows a second time line, too damaged to read, is another cue's.
        yield _seconds(start), text.partition("-->")[0]
        yield from _lost_cues(text, readable=1)


def _lost_cues(text: str, readable: int) -> list[Cue]:
    """Returns a placeholder for each cue within the text whose time line cannot be read."""
    positions = _POSITION.findall(text)
    repeated = positions.count(positions[0]) - readable if positions else 0
    return [_LOST_CUE] * max(text.count("-->"), repeated)


def _ass_cues(subtitles: str) -> Iterator[Cue]:
    for line in subtitles.splitlines(keepends=True):
        if start := _ASS_START.match(line):
            yield _seconds(start), line[start.end() :]
        elif _ASS_EVENT.match(line) or _POSITION.search(line):
            yield _LOST_CUE


def _seconds(time: re.Match[str]) -> float:
    return int(time[1]) * 3600 + int(time[2]) * 60 + float(f"{time[3]}.{time[4]}")
