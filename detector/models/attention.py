"""Implements efficient channel attention (ECA), plain and as YOLOD improves it (its Figure 3)."""

import math

import torch
from torch import Tensor, nn

from detector.models.windows import average_into, maximum_into, spread, window_grid


class Eca(nn.Module):
    """Weighs each channel by a 1-D convolution over the means of its neighbours."""

    poolings = (average_into,)

    def __init__(self, channels: int, window_cells: int) -> None:
        super().__init__()
        self.window_cells = window_cells
        kernel = int(math.log2(channels) / 2 + 0.5) | 1  # the odd number nearest log2(C)/2 + 1/2
        # Each pooling is one input channel, so the result is the sum of their convolutions.
        self.conv = nn.Conv1d(len(self.poolings), 1, kernel, padding=kernel // 2, bias=False)
        nn.init.zeros_(self.conv.weight)  # start even, so that pretrained features pass undistorted

    def forward(self, x: Tensor) -> Tensor:
        rows, columns = window_grid(x, self.window_cells)
        pooled = torch.stack([pool(x, rows, columns) for pool in self.poolings], dim=1)
        weights = self.conv(pooled.permute(0, 3, 4, 1, 2).flatten(0, 2)).sigmoid()
        return x * spread(weights.reshape(-1, rows, columns, x.shape[1]).permute(0, 3, 1, 2), x)


class Ieca(Eca):
    """YOLOD's improved ECA, which uses each channel's maximum as well as its mean."""

    poolings = (average_into, maximum_into)  # type: ignore[assignment]
