"""Measures a run's length in work, so that a busy computer makes it longer and no worse."""

from dataclasses import dataclass
from typing import Literal

Effort = Literal["first", "quick", "thorough", "overnight"]

CROPS: dict[Effort, int] = {"first": 1200, "quick": 5000, "thorough": 30_000, "overnight": 300_000}
"""How many crops each effort learns from."""
NAMES: dict[Effort, str] = {
    "first": "First try", "quick": "Quick", "thorough": "Thorough", "overnight": "Overnight",
}  # fmt: skip

_QUICK_FRAME_PX = 14e6  # seven frames of 1080p
_FRAME_PX_GROWTH = 0.75  # the power of the crops by which that grows
_START_AND_END_S = 20.0
_PASSES_A_FRAME = 8  # over its held-out and unlabelled frames, each through the whole pyramid


@dataclass(frozen=True)
class Pace:
    """How fast this computer runs one model."""

    detection_s_per_px: float
    crop_s: float
    """The time that learning takes for each crop."""

    def seconds_for(self, crops: int) -> float:
        """Returns how long a whole run takes."""
        examining_s = _PASSES_A_FRAME * frame_px_for(crops) * self.detection_s_per_px
        return _START_AND_END_S + crops * self.crop_s + examining_s

    def crops_within(self, seconds: float) -> int:
        """Returns about as many crops as a run of that length has time for."""
        crops = seconds / self.crop_s
        return int(crops * seconds / self.seconds_for(int(crops)))


def frame_px_for(crops: int) -> float:
    """Returns how many pixels of held-out frames a run of that many crops is judged on."""
    return float(_QUICK_FRAME_PX * (crops / CROPS["quick"]) ** _FRAME_PX_GROWTH)
