"""Builds the feature extractors. Each returns three maps, from fine to coarse."""

from collections.abc import Sequence

from torch import Tensor, nn

from detector.models.architecture import Activations, Architecture, scaled
from detector.models.blocks import Activation, Conv, CspStage, Residual, ResidualPair, leaky, relu
from detector.models.resnet_blocks import BasicBlock, Bottleneck

_DARKNET_CHANNELS = (32, 64, 128, 256, 512, 1024)
_DARKNET_UNITS = (1, 2, 8, 8, 4)
# UAV-YOLO gives its repeats only in a figure. Its text asks for more convolutions early on and
# three RU_2 among the RU_1: here the first two stages are doubled and the middle three start
# with an RU_2.
_UAV_UNITS = (2, 4, 8, 8, 4)
_UAV_PAIRS = (0, 1, 1, 1, 0)

_ACTIVATIONS: dict[Activations, Sequence[Activation]] = {
    "relu": [relu] * 6,
    "leaky": [leaky] * 6,
    "mish": [nn.Mish] * 6,
    "hardswish-mish": [nn.Hardswish] * 2 + [nn.Mish] * 4,
}


class Backbone(nn.Module):
    """Runs a stem and then its stages, and returns the maps of the last three."""

    def __init__(
        self, stages: Sequence[nn.Module], channels: Sequence[int], strides: Sequence[int]
    ) -> None:
        super().__init__()
        self.stages = nn.ModuleList(stages)
        self.channels = tuple(channels)
        self.strides = tuple(strides)

    def forward(self, x: Tensor) -> list[Tensor]:
        maps: list[Tensor] = []
        for stage in self.stages:
            x = stage(x)
            maps = [*maps[-2:], x]
        return maps


def build_backbone(architecture: Architecture) -> Backbone:
    if architecture.backbone == "slim":
        return _slim((32, 64, 128), (1, 2, 2), architecture.width)
    if architecture.backbone == "tiny":
        return _slim((24, 48, 96), (0, 1, 2), architecture.width)
    if architecture.backbone == "resnet18":
        return _resnet(BasicBlock, (2, 2, 2), architecture.width)
    if architecture.backbone == "resnet50":
        return _resnet(Bottleneck, (3, 4, 6), architecture.width)
    channels = [scaled(each, architecture.width) for each in _DARKNET_CHANNELS]
    stem_activation, *activations = _ACTIVATIONS[architecture.activations]
    stages: list[nn.Module] = [Conv(3, channels[0], 3, stem_activation)]
    for i, activation in enumerate(activations):
        inputs, outputs = channels[i : i + 2]
        if architecture.backbone == "cspdarknet53":
            branch = outputs // 2 if i else outputs
            stages.append(CspStage(inputs, outputs, branch, _DARKNET_UNITS[i], activation))
        elif architecture.backbone == "uav-darknet":
            stages.append(_stage(inputs, outputs, _UAV_UNITS[i], _UAV_PAIRS[i], activation))
        else:
            stages.append(_stage(inputs, outputs, _DARKNET_UNITS[i], 0, activation))
    return Backbone(stages, channels[-3:], (8, 16, 32))


def _stage(inputs: int, outputs: int, units: int, pairs: int, activation: Activation) -> nn.Module:
    return nn.Sequential(
        Conv(inputs, outputs, 3, activation, stride=2),
        *(ResidualPair(outputs, outputs // 2, activation) for _ in range(pairs)),
        *(Residual(outputs, outputs // 2, activation) for _ in range(units - 2 * pairs)),
    )


def _resnet(block: type[BasicBlock | Bottleneck], units: Sequence[int], width: float) -> Backbone:
    """Builds a ResNet without its last stage, which holds most of its weights."""
    first = scaled(64, width)
    stem = nn.Sequential(*Conv(3, first, 7, relu, stride=2), nn.MaxPool2d(3, 2, 1))
    channels = [scaled(each, width) * block.expansion for each in (64, 128, 256)]
    stages = map(_resnet_stage, [block] * 3, [first, *channels], channels, units, (1, 2, 2))
    return Backbone([stem, *stages], channels, (4, 8, 16))


def _slim(full_channels: Sequence[int], units: Sequence[int], width: float) -> Backbone:
    """Builds a narrow ResNet whose stem has no pooling, which would blur the smallest objects."""
    first, *channels = (scaled(each, width) for each in (16, *full_channels))
    stem = nn.Sequential(Conv(3, first, 3, relu, 2), Conv(first, channels[0], 3, relu, 2))
    inputs = [channels[0], *channels]
    stages = map(_resnet_stage, [BasicBlock] * 3, inputs, channels, units, (1, 2, 2))
    return Backbone([stem, *stages], channels, (4, 8, 16))


def _resnet_stage(
    block: type[BasicBlock | Bottleneck], inputs: int, outputs: int, units: int, stride: int
) -> nn.Module:
    if not units:
        return nn.Identity()
    inner = outputs // block.expansion
    reshapes = stride > 1 or inputs != outputs
    shortcut = Conv(inputs, outputs, 1, nn.Identity, stride) if reshapes else None
    rest = (block(outputs, inner) for _ in range(units - 1))
    return nn.Sequential(block(inputs, inner, stride, shortcut), *rest)
