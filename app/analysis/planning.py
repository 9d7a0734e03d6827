"""The plan stage, which decides whether to examine a frame and at what scale.

To add a planner, write a class with a `scale_for` method. One for recordings and stills must also
be a frozen, tagged struct, listed in `PassPlanner`, because it is stored with its pass and must
give the same answers when that pass is resumed. `Sampling` is an example. Commands and buttons
choose one through `ExaminationSettings.planner`. Live always uses `RealTimePlanner`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import msgspec

from app.registration.keyframe_graph import FramePose

SKIP = 0.0
"""The scale of a frame that is not searched."""
_FULL_HD_PIXELS = 1920 * 1088


@dataclass(frozen=True)
class FrameFacts:
    """The numbers that a planner is told about a frame. It never sees the pixels."""

    time_s: float
    number: int
    size: tuple[int, int]
    still: bool = False
    frame_pose: FramePose | None = None
    """Where the frame lies on the ground, or None in Live, which does not wait to find out."""
    examined_scale: float = SKIP
    """The largest scale at which the frame has already been examined."""
    suggested_scale: float = 1.0
    """The scale that suits the size of things in it, if there is time."""


class Planner(Protocol):
    def scale_for(self, frame: FrameFacts) -> float:
        """Returns the factor to resize the frame by before detection, or SKIP."""


class Sampling(msgspec.Struct, frozen=True, tag=True, omit_defaults=True):
    """A planner that chooses every nth frame within a range of flight time."""

    every: int = 1
    from_s: float = 0.0
    to_s: float | None = None
    scale: float = 1.0
    """Times the suggested scale."""

    def scale_for(self, frame: FrameFacts) -> float:
        in_range = self.from_s <= frame.time_s and (self.to_s is None or frame.time_s < self.to_s)
        in_turn = (frame.number - 1) % self.every == 0
        return self.scale * frame.suggested_scale if in_range and in_turn else SKIP


class Adaptive(msgspec.Struct, frozen=True, tag=True):
    """The default for a model. `AdaptivePlanner` chooses its frames of video as it goes."""

    def scale_for(self, frame: FrameFacts) -> float:
        return frame.suggested_scale


class FirstPass(msgspec.Struct, frozen=True, tag=True):
    """A quick look at the whole flight, for the operator to review while a full pass runs. It
    decodes only a keyframe every few seconds, and takes each as a still."""

    def step_s(self, size: tuple[int, int]) -> float:
        return 4.0 if size[0] * size[1] <= _FULL_HD_PIXELS else 8.0

    def scale_for(self, frame: FrameFacts) -> float:
        return min(frame.suggested_scale, 1)


PassPlanner = Sampling | Adaptive | FirstPass
"""The planners that a pass over a stored flight can use."""
EVERY_FRAME, ADAPTIVE, FIRST_PASS = Sampling(), Adaptive(), FirstPass()


def adds_to(planner: PassPlanner, earlier: Sequence[PassPlanner]) -> bool:
    """Returns whether a pass takes over the earlier ones' results. Otherwise it starts afresh, so
    that the default and `--every-frame` each give one result, whatever came before."""
    if not isinstance(planner, Sampling) or FIRST_PASS in earlier:
        return False
    return planner != EVERY_FRAME or ADAPTIVE not in earlier
