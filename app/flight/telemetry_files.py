"""Reads the telemetry of a video, still, subtitle file or flight log."""

from pathlib import Path

from app.geo.airdata import read_log
from app.geo.samples import Readings, read_text
from app.geo.stills import read_still
from app.geo.subtitles import cues_of, read_cues
from app.video.subtitles import embedded_cues
from detector.errors import UserError
from detector.images import IMAGE_SUFFIXES

TELEMETRY_SUFFIXES = frozenset({".srt", ".csv"})
_CAPTIONS = "Turn on Video Subtitles in the aircraft's camera settings, or use its flight log."
_SPOILT = "Copy it from the card again, or use the flight log."


def read_telemetry(path: Path) -> Readings:
    """Never empty."""
    suffix = path.suffix.lower()
    if suffix in IMAGE_SUFFIXES:
        readings, remedy = read_still(path), "Use the original from the card, not an edited copy."
    elif suffix == ".csv":
        readings, remedy = read_log(read_text(path), path.name), "Choose another flight's log."
    elif suffix == ".srt":
        readings, remedy = _read_srt(path), _SPOILT
    elif suffix in (".txt", ".dat") and path.is_file():
        raise UserError(
            f"{path.name} is not an .SRT or a .csv. DJI's own flight records cannot be read: "
            "export them from Airdata as CSV."
        )
    else:
        readings, remedy = _read_video(path)
    if not len(readings.samples):
        raise UserError(f"{path.name} holds no position, height or gimbal angles. {remedy}")
    return readings


def _read_srt(path: Path) -> Readings:
    return read_cues(cues_of(read_text(path)))


def _read_video(path: Path) -> tuple[Readings, str]:
    """With the remedy, should they be empty."""
    wanted, remedy = f"{path.stem}.srt".casefold(), f"Put its .SRT file beside it. {_CAPTIONS}"
    for each in sorted(path.parent.glob("*.[sS][rR][tT]")) if path.is_file() else ():
        if each.name.casefold() == wanted:
            if len((readings := _read_srt(each)).samples):
                return readings, ""
            remedy = f"Nor does {each.name}. {_SPOILT}"
    return read_cues(embedded_cues(path)), remedy
