"""Defines the three ways of widening the coarsest map's receptive field that YOLOD compares."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from detector.models.blocks import Activation, Conv
from detector.models.windows import average_into, spread, window_grid

PYRAMID_BINS = (1, 2, 3, 6)
_SPP_KERNELS = (13, 9, 5)  # in the order of Darknet's weights
_RFB_BRANCHES = ((1, 1), (3, 3), (5, 5))  # kernel, then dilation


class Spp(nn.Module):
    """YOLOv4's spatial pyramid pooling, which adds the maxima over three neighbourhoods."""

    growth = 4

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([*(functional.max_pool2d(x, k, 1, k // 2) for k in _SPP_KERNELS), x], 1)


class PyramidPooling(nn.Module):
    """PSPNet's pyramid pooling (YOLOD's Figure 4), which adds the means over four grids."""

    growth = 2

    def __init__(self, channels: int, window_cells: int, activation: Activation) -> None:
        super().__init__()
        self.window_cells = window_cells
        self.branches = nn.ModuleList(
            Conv(channels, channels // len(PYRAMID_BINS), 1, activation) for _ in PYRAMID_BINS
        )

    def forward(self, x: Tensor) -> Tensor:
        rows, columns = window_grid(x, self.window_cells)
        context = [
            spread(branch(average_into(x, rows * bins, columns * bins)), x)
            for bins, branch in zip(PYRAMID_BINS, self.branches, strict=True)
        ]
        return torch.cat([x, *(part.expand(-1, -1, *x.shape[2:]) for part in context)], dim=1)


class Rfb(nn.Module):
    """The receptive field block: the larger a branch's kernel, the more its last one is dilated."""

    growth = 1

    def __init__(self, channels: int, activation: Activation) -> None:
        super().__init__()
        inner = channels // 4
        self.branches = nn.ModuleList(
            nn.Sequential(
                Conv(channels, inner, 1, activation),
                *(Conv(inner, inner, 3, activation) for _ in range(kernel // 2)),  # 5x5 as two 3x3
                Conv(inner, inner, 3, nn.Identity, dilation=dilation),
            )
            for kernel, dilation in _RFB_BRANCHES
        )
        self.join = Conv(inner * len(self.branches), channels, 1, nn.Identity)
        self.activation = activation()

    def forward(self, x: Tensor) -> Tensor:
        return self.activation(x + self.join(torch.cat([b(x) for b in self.branches], dim=1)))
