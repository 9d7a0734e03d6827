"""Reads the telemetry of a video, still, subtitle file or flight log."""

from dataclasses import replace
from pathlib import Path

from app.telemetry.cues import cues_of
from app.telemetry.flight_logs import read_log
from app.telemetry.samples import Readings, read_text
from app.telemetry.stills import read_still
from app.telemetry.subtitles import read_cues
from app.video.subtitles import embedded_cues
from detector.errors import UserError
from detector.images import IMAGE_SUFFIXES

SUBTITLE_SUFFIXES = frozenset({".srt", ".ass"})
TELEMETRY_SUFFIXES = SUBTITLE_SUFFIXES | {".csv"}
_CAPTIONS = "Turn on Video Subtitles in the aircraft's camera settings, or use its flight log."
_SPOILT = "Copy it from the card again, or use the flight log."


def read_telemetry(path: Path) -> Readings:
    """Never empty."""
    readings, remedy = _read(path)
    if not len(readings.samples):
        lost = f" Left out: {'; '.join(readings.omissions)}." if readings.omissions else ""
        raise UserError(f"{path.name} holds no position, height or gimbal angles.{lost} {remedy}")
    return readings


def own_telemetry(path: Path) -> Readings:
    """Of a video or still. Most footage has none, so it may be empty, but then its omissions say
    whether there was any that could not be used."""
    readings, _ = _read(path)
    return readings


def _read(path: Path) -> tuple[Readings, str]:
    """With the remedy, should they be empty."""
    suffix = path.suffix.lower()
    if suffix in IMAGE_SUFFIXES:
        return read_still(path), "Use the original from the card, not an edited copy."
    if suffix == ".csv":
        return read_log(read_text(path), path.name), "Choose another flight's log."
    if suffix in SUBTITLE_SUFFIXES:
        return _read_subtitles(path), _SPOILT
    if suffix in (".txt", ".dat") and path.is_file():
        raise UserError(
            f"{path.name} is not an .SRT, an .ASS or a .csv. DJI's own flight records cannot be "
            "read: export them from Airdata as CSV."
        )
    return _read_video(path)


def _read_subtitles(path: Path) -> Readings:
    return read_cues(cues_of(read_text(path)))


def _read_video(path: Path) -> tuple[Readings, str]:
    """From the first subtitle file beside it that holds any, or else from its subtitle track."""
    passed_over = []
    for each in _subtitles_beside(path):
        try:
            readings = _read_subtitles(each)
        except UserError as error:
            passed_over.append(f"{each.name} ({str(error).partition('. ')[0]})")
            continue
        if len(readings.samples):
            return replace(readings, omissions=(*passed_over, *readings.omissions)), ""
        passed_over.append(f"{each.name} (no position, height or angles)")
    readings = read_cues(embedded_cues(path))
    remedy = (
        _SPOILT if passed_over else f"Put its .SRT file beside it (Autel's is .ASS). {_CAPTIONS}"
    )
    return replace(readings, omissions=(*passed_over, *readings.omissions)), remedy


def _subtitles_beside(video: Path) -> list[Path]:
    """In any letter case, with .SRT before .ASS."""
    wanted = {f"{video.stem}{suffix}".casefold() for suffix in SUBTITLE_SUFFIXES}
    beside = video.parent.glob("*.[sSaA][rRsS][tTsS]") if video.is_file() else ()
    return sorted((e for e in beside if e.name.casefold() in wanted), key=_srt_first)


def _srt_first(path: Path) -> tuple[bool, str]:
    return path.suffix.lower() != ".srt", path.name
