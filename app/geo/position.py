"""A sighting's position as it is shown and exported."""

import math
from dataclasses import dataclass

import numpy as np

from app.geo.coordinates import FORMS, USUAL_FORM
from app.geo.projection import NoPositionReason


@dataclass(frozen=True)
class Position:
    """The object's position with its error radius, or the aircraft's with the reason for that."""

    lat: float
    lon: float
    error_m: float | None
    """The radius, or None if this is only the aircraft's position."""
    no_position_reason: NoPositionReason
    """Why the object has no position of its own. It is NONE, which is false, if it has one."""
    time_s: float
    moving: bool

    @classmethod
    def of(cls, estimate: np.void) -> "Position | None":
        """Converts an ESTIMATE record. Returns None if not even the aircraft's is known."""
        if (reason := NoPositionReason(estimate["lack"])) == NoPositionReason.FIX:
            return None
        return cls(
            round(float(estimate["lat"]), 7),
            round(float(estimate["lon"]), 7),
            None if reason else math.ceil(10 * estimate["error_m"]) / 10,
            reason,
            round(float(estimate["time_s"]), 3),
            bool(estimate["moving"]),
        )

    @property
    def caveat(self) -> str:
        if self.error_m is None:
            return f"the aircraft's position: {self.no_position_reason.text}"
        return f"within {math.ceil(self.error_m)} m{', moving' if self.moving else ''}"

    def for_pasting(self, form: str) -> str:
        """Returns bare coordinates for a map's search box, unless they are only the aircraft's."""
        return self.text(form) if self.no_position_reason else self.written(form)

    def written(self, form: str = USUAL_FORM) -> str:
        """Returns the coordinates alone."""
        return FORMS[form](self.lat, self.lon)

    def text(self, form: str = USUAL_FORM) -> str:
        return f"{self.written(form)} ({self.caveat})"


def position_fields(position: Position | None) -> dict[str, object]:
    """Returns a position's values under the names that every export uses."""
    note = NoPositionReason.FIX.text
    if position:
        note = position.no_position_reason.text or ("moving" if position.moving else "")
    return {
        "lat": position and position.lat,
        "lon": position and position.lon,
        "error_m": position and position.error_m,
        "position_of": position and ("aircraft" if position.no_position_reason else "object"),
        "position_note": note,
    }
