"""Feature extractors. Each returns three maps, from fine to coarse."""

from collections.abc import Sequence

from torch import Tensor, nn
from torchvision.models.resnet import BasicBlock

from detector.models.architecture import Activations, Architecture, scaled
from detector.models.blocks import Activation, Conv, CspStage, Residual, ResidualPair, leaky, relu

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
    def __init__(
        self, stages: Sequence[nn.Module], channels: Sequence[int], strides: Sequence[int]
    ) -> None:
        """`stages` starts with the stem."""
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
    if architecture.backbone == "resnet18":
        return _resnet18()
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


def _resnet18() -> Backbone:
    """Without its last stage, which holds three quarters of its weights."""
    stages = [nn.Sequential(*Conv(3, 64, 7, relu, stride=2), nn.MaxPool2d(3, 2, 1))]
    for inputs, outputs, stride in ((64, 64, 1), (64, 128, 2), (128, 256, 2)):
        shortcut = Conv(inputs, outputs, 1, nn.Identity, stride) if stride > 1 else None
        blocks = BasicBlock(inputs, outputs, stride, shortcut), BasicBlock(outputs, outputs)
        stages.append(nn.Sequential(*blocks))
    return Backbone(stages, (64, 128, 256), (4, 8, 16))
