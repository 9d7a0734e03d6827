"""Fuses the backbone's three maps by PANet's two paths and by ASFF. Lists run fine to coarse."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from detector.models.blocks import Activation, Conv, alternating

_WEIGHT_CHANNELS = 8


class TopDown(nn.Module):
    """Carries meaning from the coarse map to the finer ones.

    PANet first narrows the finer map; YOLOv3 takes it whole, and joins the two the other way round.
    """

    def __init__(
        self,
        inputs: Sequence[int],
        widths: Sequence[int],
        depth: int,
        activation: Activation,
        *,
        panet: bool,
    ) -> None:
        super().__init__()
        self.panet = panet
        finer = range(len(widths) - 1)
        self.lateral = nn.ModuleList(
            Conv(inputs[i], widths[i], 1, activation) if panet else nn.Identity() for i in finer
        )
        self.narrow = nn.ModuleList(Conv(widths[i + 1], widths[i], 1, activation) for i in finer)
        beside = widths if panet else inputs
        self.mix = nn.ModuleList(
            alternating(beside[i] + widths[i], widths[i], depth, activation) for i in finer
        )

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        fused = [maps[-1]]
        for i in reversed(range(len(self.mix))):
            above = functional.interpolate(self.narrow[i](fused[0]), scale_factor=2.0)
            beside = self.lateral[i](maps[i])
            both = [beside, above] if self.panet else [above, beside]
            fused.insert(0, self.mix[i](torch.cat(both, dim=1)))
        return fused


class BottomUp(nn.Module):
    """Carries position from the fine map back to the coarser ones."""

    def __init__(self, widths: Sequence[int], depth: int, activation: Activation) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            Conv(widths[i], width, 3, activation, stride=2) for i, width in enumerate(widths[1:])
        )
        self.mix = nn.ModuleList(
            alternating(2 * width, width, depth, activation) for width in widths[1:]
        )

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        fused = [maps[0]]
        for down, mix, beside in zip(self.down, self.mix, maps[1:], strict=True):
            fused.append(mix(torch.cat([down(fused[-1]), beside], dim=1)))
        return fused


class Asff(nn.Module):
    """Resizes every map to one level and blends them with learnt weights at each position."""

    def __init__(self, widths: Sequence[int], level: int, activation: Activation) -> None:
        super().__init__()
        width = widths[level]
        self.resize = nn.ModuleList(
            _resizer(inputs, width, source - level, activation)
            for source, inputs in enumerate(widths)
        )
        self.describe = nn.ModuleList(Conv(width, _WEIGHT_CHANNELS, 1, activation) for _ in widths)
        self.weigh = nn.Conv2d(_WEIGHT_CHANNELS * len(widths), len(widths), 1)
        self.smooth = Conv(width, width, 3, activation)

    def forward(self, maps: list[Tensor]) -> Tensor:
        maps = [resize(x) for resize, x in zip(self.resize, maps, strict=True)]
        described = [describe(x) for describe, x in zip(self.describe, maps, strict=True)]
        weights = self.weigh(torch.cat(described, dim=1)).softmax(dim=1).split(1, dim=1)
        blend = maps[0] * weights[0]
        for x, weight in zip(maps[1:], weights[1:], strict=True):
            blend = blend.addcmul(x, weight)
        return self.smooth(blend)


def _resizer(inputs: int, outputs: int, doublings: int, activation: Activation) -> nn.Module:
    if doublings > 0:
        enlarge = nn.Upsample(scale_factor=2.0**doublings)
        return nn.Sequential(Conv(inputs, outputs, 1, activation), enlarge)
    if doublings < 0:
        halvings = (nn.MaxPool2d(3, 2, 1) for _ in range(-doublings - 1))
        return nn.Sequential(*halvings, Conv(inputs, outputs, 3, activation, stride=2))
    return nn.Identity()
