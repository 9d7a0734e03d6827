"""Defines the convolution blocks of the Darknet family."""

import itertools
from collections.abc import Callable

import torch
from torch import Tensor, nn

Activation = Callable[[], nn.Module]


def leaky() -> nn.Module:
    return nn.LeakyReLU(0.1, inplace=True)


def relu() -> nn.Module:
    return nn.ReLU(inplace=True)


class Conv(nn.Sequential):
    """A convolution, followed by batch normalisation and an activation."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int,
        activation: Activation,
        stride: int = 1,
        dilation: int = 1,
    ) -> None:
        super().__init__(
            nn.Conv2d(
                inputs, outputs, kernel, stride, kernel // 2 * dilation, dilation, bias=False
            ),
            nn.BatchNorm2d(outputs),
            activation(),
        )


class Residual(nn.Module):
    """Darknet's residual unit, which UAV-YOLO calls RU_1."""

    def __init__(self, channels: int, hidden: int, activation: Activation) -> None:
        super().__init__()
        self.reduce = Conv(channels, hidden, 1, activation)
        self.expand = Conv(hidden, channels, 3, activation)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.expand(self.reduce(x))


class ResidualPair(nn.Module):
    """UAV-YOLO's RU_2: two units, with a further shortcut between their first convolutions."""

    def __init__(self, channels: int, hidden: int, activation: Activation) -> None:
        super().__init__()
        self.first = Residual(channels, hidden, activation)
        self.second = Residual(channels, hidden, activation)

    def forward(self, x: Tensor) -> Tensor:
        reduced = self.first.reduce(x)
        x = x + self.first.expand(reduced)
        return x + self.second.expand(self.second.reduce(x) + reduced)


class CspStage(nn.Module):
    """Halves the map, then sends part of the channels through residual units and part around."""

    def __init__(
        self, inputs: int, outputs: int, branch: int, repeats: int, activation: Activation
    ) -> None:
        super().__init__()
        self.down = Conv(inputs, outputs, 3, activation, stride=2)
        self.around = Conv(outputs, branch, 1, activation)
        self.through = nn.Sequential(
            Conv(outputs, branch, 1, activation),
            *(Residual(branch, outputs // 2, activation) for _ in range(repeats)),
            Conv(branch, branch, 1, activation),
        )
        self.join = Conv(2 * branch, outputs, 1, activation)

    def forward(self, x: Tensor) -> Tensor:
        x = self.down(x)
        return self.join(torch.cat([self.through(x), self.around(x)], dim=1))


def alternating(inputs: int, outputs: int, depth: int, activation: Activation) -> nn.Sequential:
    """Builds YOLO's neck unit: 1x1 and 3x3 convolutions in turn, twice as wide inside."""
    layers = []
    for position in range(depth):
        width = 2 * outputs if position % 2 and position < depth - 1 else outputs
        layers.append(Conv(inputs, width, 3 if position % 2 else 1, activation))
        inputs = width
    return nn.Sequential(*layers)


def normalised_convolutions(
    root: nn.Module,
) -> list[tuple[nn.Module, tuple[str, nn.Conv2d], tuple[str, nn.BatchNorm2d]]]:
    """Returns each convolution and the batch normalisation after it, with their parent and names.

    It relies on every block here declaring the one straight after the other.
    """
    return [
        (parent, (conv_name, conv), (norm_name, norm))
        for parent in root.modules()
        for (conv_name, conv), (norm_name, norm) in itertools.pairwise(parent.named_children())
        if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
    ]
