"""Describes, in the operator's words, what a telemetry reader found in a file and could not use."""

from collections import Counter
from collections.abc import Iterable

FIELD_WORDS = {
    "lat": "position",
    "lon": "position",
    "height_m": "height",
    "altitude_m": "altitude",
    "speed_m_s": "speed",
    "heading_deg": "heading",
    "pitch_deg": "gimbal pitch",
    "yaw_deg": "gimbal yaw",
    "roll_deg": "gimbal roll",
    "focal_35mm": "focal length",
    "zoom": "zoom",
}
_WORDS_IN_NAMES = {
    "lat": ("latitude",),
    "height_m": ("alt", "height", "ascent", "baro"),
    "heading_deg": ("heading", "yaw"),
    "pitch_deg": ("pitch", "tilt"),
    "yaw_deg": ("yaw",),
    "focal_35mm": ("focal",),
}
_MOST_NAMES = 6


def omission_note(file_name: str, phrases: Iterable[str]) -> str:
    return f"Left out of {file_name}: {'; '.join(phrases)}."


class Omissions:
    """Collects the omissions of one file. What a file never had, such as a GPS fix, is not one."""

    def __init__(self, unit: str = "", total: int = 1) -> None:
        """Takes the file's `total` of some `unit`, such as 600 rows. A still has no unit."""
        self._unit, self._total = unit, total
        self._counts: Counter[tuple[str, str]] = Counter()
        self._others: list[str] = []

    def drop_readings(self, reason: str, count: int = 1) -> None:
        """Notes that whole cues or rows were left out."""
        self._counts["", reason] += count

    def drop_values(self, what: str, reason: str, count: int = 1) -> None:
        """Notes that one value was left out of cues or rows that were otherwise kept."""
        self._counts[what, reason] += count

    def drop_unknown_fields(self, names: Iterable[str], missing_fields: Iterable[str]) -> None:
        """Lists those of the unread `names` that look as if they hold a missing field."""
        words = [word for field in missing_fields for word in _WORDS_IN_NAMES.get(field, ())]
        wanted = sorted({name for name in names if any(word in name.lower() for word in words)})
        if wanted:
            listed = ", ".join(f"'{name[:40]}'" for name in wanted[:_MOST_NAMES])
            self._others.append(f"{listed} (not a field that Skytally knows)")

    def phrases(self) -> tuple[str, ...]:
        """Returns a phrase for each kind of omission, worded to follow "left out"."""
        phrases = []
        for (what, reason), count in (+self._counts).items():  # the plus drops counts of zero
            share = f"{count} of {self._total} {self._unit}" if self._unit else ""
            subject = " in ".join(filter(None, [f"the {what}" if what else "", share]))
            phrases.append(f"{subject or 'its tags'} ({reason})")
        return (*phrases, *self._others)
