"""Describes an export. It needs only the standard library, so that `--help` can list choices."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from app.export.formats import ExportFormat

LAYERS = ("boxes", "ids", "counts", "time", "lines")
INTERVALS_MIN = (1, 2, 5, 10, 15, 20, 30, 60)
USUAL_INTERVAL_MIN = 15
DETAILS = ("incident", "operator", "aircraft")
MOST_DETAIL_CHARACTERS, HIGHEST_INTERSECTION_ID = 200, 999_999


@dataclass(frozen=True)
class Request:
    kind: ExportFormat
    flights: tuple[Path, ...]
    out: Path
    from_s: float = 0
    to_s: float = math.inf
    sighting: int | None = None
    """The number of the sighting that a clip or snapshot is to show."""
    layers: frozenset[str] = frozenset(LAYERS)
    blur_people: bool = False
    interval_min: int = USUAL_INTERVAL_MIN
    intersection_id: int = 1
    """The junction's number in the program that is to read a UTDF file."""
    threshold: float | None = None
    """A threshold to use in place of each flight's own."""
    location: bool = False
    """Whether a clip or snapshot says where it was taken."""
    with_footage: bool = True
    """Whether an archive holds the flight's videos and stills."""
    only_confirmed: bool = False
    """Whether a map file's only points are the confirmed finds."""
    details: Mapping[str, str] = field(default_factory=dict)
    """Any of DETAILS for a report, which are then kept with its flights."""
    form: str = ""
    """The format of a report's positions. If it is empty, the operator's own is filled in."""

    @property
    def is_ranged(self) -> bool:
        """Whether it asks for part of a flight rather than the whole."""
        return (self.from_s, self.to_s) != (0, math.inf)
