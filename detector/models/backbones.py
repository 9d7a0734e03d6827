"""Feature extractors. Each takes RGB from 0 to 1 and returns three maps, from fine to coarse."""

import torch
from torch import Tensor, nn
from torchvision.models.resnet import BasicBlock

from detector.models.blocks import Conv, CspStage, relu


class Backbone(nn.Module):
    channels: tuple[int, int, int]
    strides: tuple[int, int, int]
    stages: nn.ModuleList
    """The stem, then each stage."""

    def forward(self, x: Tensor) -> list[Tensor]:
        maps: list[Tensor] = []
        for stage in self.stages:
            x = stage(x)
            maps = [*maps[-2:], x]
        return maps


class CspDarknet53(Backbone):
    """YOLOv4's backbone, with YOLOD's HardSwish in the first two layers and Mish in the rest."""

    channels = (256, 512, 1024)
    strides = (8, 16, 32)

    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            [
                Conv(3, 32, 3, nn.Hardswish),
                CspStage(32, 64, 64, 1, nn.Hardswish),
                CspStage(64, 128, 64, 2, nn.Mish),
                CspStage(128, 256, 128, 8, nn.Mish),
                CspStage(256, 512, 256, 8, nn.Mish),
                CspStage(512, 1024, 512, 4, nn.Mish),
            ]
        )


class ResNet18(Backbone):
    """ResNet-18 without its last stage, which holds three quarters of its weights."""

    channels = (64, 128, 256)
    strides = (4, 8, 16)

    def __init__(self) -> None:
        super().__init__()
        stem = nn.Sequential(*Conv(3, 64, 7, relu, stride=2), nn.MaxPool2d(3, 2, 1))
        self.stages = nn.ModuleList([stem])
        for inputs, outputs, stride in ((64, 64, 1), (64, 128, 2), (128, 256, 2)):
            shortcut = Conv(inputs, outputs, 1, nn.Identity, stride) if stride > 1 else None
            self.stages.append(
                nn.Sequential(
                    BasicBlock(inputs, outputs, stride, shortcut), BasicBlock(outputs, outputs)
                )
            )

    def forward(self, x: Tensor) -> list[Tensor]:
        imagenet = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).to(x)
        mean, spread = imagenet[..., None, None]
        return super().forward((x - mean) / spread)
