"""Describes how a network is built. It does not import torch, so that model cards list quickly."""

from dataclasses import dataclass, replace
from typing import Literal

Anchors = tuple[tuple[tuple[float, float], ...], ...]
"""(width, height) in pixels, for each level from fine to coarse."""

Activations = Literal["relu", "leaky", "mish", "hardswish-mish"]
Attention = Literal["none", "eca", "ieca"]
BackboneKind = Literal[
    "darknet53", "uav-darknet", "cspdarknet53", "resnet18", "resnet50", "slim", "tiny"
]
Context = Literal["none", "spp", "rfb", "pyramid"]
HeadKind = Literal["anchors", "points"]
Loss = Literal["squared", "ciou", "eiou"]

SIDE_MULTIPLE_PX = 32
"""Every network takes pictures whose sides are multiples of this."""


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """The choices that decide a network's layers and its loss."""

    name: str
    backbone: BackboneKind
    width: float = 1.0
    """Multiplies the channels of the backbone and the neck."""
    imagenet_input: bool = False
    """Whether pixels are standardised as timm's weights expect, or left from 0 to 1."""
    activations: Activations
    """The backbone's activation functions."""
    attention: Attention = "none"
    context: Context = "none"
    neck: Literal["fpn", "panet"]
    neck_channels: int = 128
    """The neck's channels at its finest level."""
    asff: bool = False
    head: HeadKind = "anchors"
    """Anchor boxes at each cell, or one box measured from the cell's centre."""
    levels: Literal[1, 3] = 3
    """How many maps, from the finest, have a head."""
    anchors: Anchors
    centre_reach: tuple[float, float, float] = (1.0, 1.0, 1.0)
    """YOLOv4 stretches each level's sigmoid, so that a centre can lie on a cell's edge."""
    loss: Loss
    window_px: int
    """The side of a training crop, and of the area that "global" pooling spans on any input."""

    @property
    def is_darknet(self) -> bool:
        """Whether the backbone is a Darknet. The others are ResNets, with strides 4 to 16."""
        return "darknet" in self.backbone

    def __post_init__(self) -> None:
        for broken, rule in (
            (
                self.window_px <= 0 or self.window_px % SIDE_MULTIPLE_PX,
                f"the crop must be a multiple of {SIDE_MULTIPLE_PX} pixels",
            ),
            (len(self.anchors) != 3 or not all(self.anchors), "each level needs an anchor"),
            (not 0 < self.width <= 4, "the width must be above 0 and at most 4"),
            (
                not self.is_darknet and self.activations != "relu",
                "ResNet's activations cannot change",
            ),
            (self.loss == "squared" and self.head != "anchors", "the squared loss needs anchors"),
        ):
            if broken:
                raise ValueError(rule)


def scaled(channels: int, width: float) -> int:
    """Multiplies a channel count by `width`, and rounds it to a multiple of eight, for speed."""
    return max(round(channels * width / 8), 1) * 8


_YOLOV3 = Architecture(
    name="yolov3",
    backbone="darknet53",
    activations="leaky",
    neck="fpn",
    anchors=(
        ((10, 13), (16, 30), (33, 23)),
        ((30, 61), (62, 45), (59, 119)),
        ((116, 90), (156, 198), (373, 326)),
    ),
    loss="squared",
    window_px=608,
)
_YOLOV4 = Architecture(
    name="yolov4",
    backbone="cspdarknet53",
    activations="mish",
    context="spp",
    neck="panet",
    anchors=(
        ((12, 16), (19, 36), (40, 28)),
        ((36, 75), (76, 55), (72, 146)),
        ((142, 110), (192, 243), (459, 401)),
    ),
    centre_reach=(1.2, 1.1, 1.05),
    loss="ciou",
    window_px=416,
)
_YOLOD = replace(
    _YOLOV4,
    name="yolod",
    activations="hardswish-mish",
    attention="ieca",
    context="pyramid",
    asff=True,
    loss="eiou",
)
_YOLOD_S = replace(
    _YOLOD,
    name="yolod-s",
    backbone="resnet18",
    imagenet_input=True,
    activations="relu",
    neck_channels=48,
    head="points",
    anchors=(
        ((6, 10), (10, 20), (17, 12)),
        ((18, 32), (32, 20), (36, 40)),
        ((64, 36), (52, 80), (112, 76)),
    ),
    centre_reach=(1.1, 1.1, 1.1),
    window_px=192,
)
_SLIM = replace(
    _YOLOD_S,
    name="slim",
    backbone="slim",
    imagenet_input=False,
    attention="none",
    asff=False,
    neck_channels=32,
    window_px=384,
)
_TINY = replace(_SLIM, name="tiny", backbone="tiny", neck_channels=24)
_TEACHER = replace(
    _SLIM, name="teacher", backbone="resnet50", imagenet_input=True, neck_channels=96
)
_UAV_YOLO = replace(_YOLOV3, name="uav-yolo", backbone="uav-darknet")

ARCHITECTURES = {
    each.name: each
    for each in (_YOLOD_S, _SLIM, _TINY, _TEACHER, _YOLOD, _YOLOV4, _UAV_YOLO, _YOLOV3)
}
