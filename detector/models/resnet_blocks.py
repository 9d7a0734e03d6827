"""Defines ResNet's two units, because importing torchvision's takes as long as importing torch."""

from torch import Tensor, nn

from detector.models.blocks import Conv, relu


class BasicBlock(nn.Module):
    expansion = 1

    def __init__(
        self, inputs: int, inner: int, stride: int = 1, shortcut: nn.Module | None = None
    ) -> None:
        super().__init__()
        self.conv1, self.bn1, self.relu = Conv(inputs, inner, 3, relu, stride)
        self.conv2, self.bn2, _ = Conv(inner, inner, 3, relu)
        self.downsample = shortcut or nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        around = self.downsample(x)
        x = self.relu(self.bn1(self.conv1(x)))
        return self.relu(self.bn2(self.conv2(x)) + around)


class Bottleneck(nn.Module):
    expansion = 4

    def __init__(
        self, inputs: int, inner: int, stride: int = 1, shortcut: nn.Module | None = None
    ) -> None:
        super().__init__()
        self.conv1, self.bn1, self.relu = Conv(inputs, inner, 1, relu)
        self.conv2, self.bn2, _ = Conv(inner, inner, 3, relu, stride)
        self.conv3, self.bn3, _ = Conv(inner, inner * self.expansion, 1, relu)
        self.downsample = shortcut or nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        around = self.downsample(x)
        x = self.relu(self.bn1(self.conv1(x)))
        x = self.relu(self.bn2(self.conv2(x)))
        return self.relu(self.bn3(self.conv3(x)) + around)
