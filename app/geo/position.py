"""A position as it is handed to people: always with its radius, or with whose it really is."""

import math
from dataclasses import dataclass

import numpy as np

from app.geo.coordinates import FORMS, USUAL_FORM
from app.geo.projection import Lack


@dataclass(frozen=True)
class Position:
    lat: float
    lon: float
    error_m: float | None
    """None for the aircraft's own, which says nothing of how far off the object is."""
    lack: Lack
    time_s: float
    moving: bool

    @classmethod
    def of(cls, placing: np.void) -> "Position | None":
        """None where not even the aircraft's is known."""
        if (lack := Lack(placing["lack"])) == Lack.FIX:
            return None
        return cls(
            round(float(placing["lat"]), 7),
            round(float(placing["lon"]), 7),
            None if lack else math.ceil(10 * placing["error_m"]) / 10,
            lack,
            round(float(placing["time_s"]), 3),
            bool(placing["moving"]),
        )

    @property
    def whose(self) -> str:
        return "aircraft" if self.lack else "object"

    @property
    def caveat(self) -> str:
        if self.error_m is None:
            return f"the aircraft's position: {self.lack.text}"
        return f"within {math.ceil(self.error_m)} m{', moving' * self.moving}"

    def for_pasting(self, form: str) -> str:
        """Bare, so that a map's search box takes it, unless it is only the aircraft's."""
        return self.text(form) if self.lack else self.written(form)

    def written(self, form: str = USUAL_FORM) -> str:
        return FORMS[form](self.lat, self.lon)

    def text(self, form: str = USUAL_FORM) -> str:
        return f"{self.written(form)} ({self.caveat})"


def position_fields(position: Position | None) -> dict[str, object]:
    """Under the names that every export uses."""
    return {
        "lat": position and position.lat,
        "lon": position and position.lon,
        "error_m": position and position.error_m,
        "position_of": position and position.whose,
        "position_note": (position.lack.text or "moving" * position.moving)
        if position
        else Lack.FIX.text,
    }
