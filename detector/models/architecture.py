"""The description from which a network is built. Free of torch, so that cards list quickly."""

from dataclasses import dataclass
from typing import Literal

Anchors = tuple[tuple[tuple[float, float], ...], ...]
"""(width, height) in pixels, for each level from fine to coarse."""

SIDE_MULTIPLE_PX = 32
"""Every network takes pictures whose sides are multiples of this."""


@dataclass(frozen=True)
class Architecture:
    name: str
    backbone: Literal["cspdarknet53", "resnet18"]
    head: Literal["anchors", "points"]
    """Three anchor boxes at each cell, or one box measured from the cell's centre."""
    levels: Literal[1, 3]
    """How many maps, from the finest, have a head. Three add PANet's bottom-up path."""
    neck_channels: int
    """At the finest level."""
    window_px: int
    """The side of a training crop, and of the area that "global" pooling spans on any input."""
    anchors: Anchors
    ieca: bool = True
    pyramid_pooling: bool = True
    asff: bool = True

    def __post_init__(self) -> None:
        if self.window_px <= 0 or self.window_px % SIDE_MULTIPLE_PX:
            raise ValueError(f"the crop must be a multiple of {SIDE_MULTIPLE_PX} pixels")
        if len(self.anchors) != 3 or not all(self.anchors):
            raise ValueError("each of the three levels needs an anchor")


ARCHITECTURES = {
    "yolod": Architecture(
        name="yolod",
        backbone="cspdarknet53",
        head="anchors",
        levels=3,
        neck_channels=128,
        window_px=416,
        anchors=(  # YOLOv4's, which the paper keeps
            ((12, 16), (19, 36), (40, 28)),
            ((36, 75), (76, 55), (72, 146)),
            ((142, 110), (192, 243), (459, 401)),
        ),
    ),
    "yolod-s": Architecture(
        name="yolod-s",
        backbone="resnet18",
        head="points",
        levels=3,
        neck_channels=48,
        window_px=192,
        anchors=(
            ((6, 10), (10, 20), (17, 12)),
            ((18, 32), (32, 20), (36, 40)),
            ((64, 36), (52, 80), (112, 76)),
        ),
    ),
}
