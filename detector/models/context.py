"""YOLOD's two modules that pool over the picture: IECA and pyramid pooling.

The paper pools over the whole input, which is always the size it trained on. Here a model
trained on crops meets whole frames, where a global maximum or mean would be unlike any it
has seen. So a larger map is divided into windows of about the training size, each pooled
by itself. On an input of the training size this is exactly the paper's operation.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from detector.models.blocks import Activation, Conv

PYRAMID_BINS = (1, 2, 3, 6)


class Ieca(nn.Module):
    """Channel weights from mean and maximum pooling (the paper's Figure 3)."""

    def __init__(self, channels: int, window_cells: int) -> None:
        super().__init__()
        self.window_cells = window_cells
        kernel = int(math.log2(channels) / 2 + 0.5) | 1  # ECA's rule: the nearest odd number
        # Two input rows make this the sum of one 1-D convolution over each kind of pooling.
        self.conv = nn.Conv1d(2, 1, kernel, padding=kernel // 2, bias=False)
        nn.init.zeros_(self.conv.weight)  # start even, so that pretrained features pass undistorted

    def forward(self, x: Tensor) -> Tensor:
        batch, channels, height, width = x.shape
        rows, columns = _windows(x, self.window_cells)
        kernel = (math.ceil(height / rows), math.ceil(width / columns))
        mean = functional.avg_pool2d(x, kernel, ceil_mode=True)
        peak = functional.max_pool2d(x, kernel, ceil_mode=True)
        pooled = torch.stack([mean, peak], dim=1).permute(0, 3, 4, 1, 2)
        weights = self.conv(pooled.reshape(-1, 2, channels)).sigmoid()
        return x * _spread(weights.reshape(batch, *mean.shape[2:], channels).permute(0, 3, 1, 2), x)


class PyramidPooling(nn.Module):
    """PSPNet's module (the paper's Figure 4). It doubles the channels."""

    def __init__(self, channels: int, window_cells: int, activation: Activation) -> None:
        super().__init__()
        self.window_cells = window_cells
        self.branches = nn.ModuleList(
            Conv(channels, channels // len(PYRAMID_BINS), 1, activation) for _ in PYRAMID_BINS
        )

    def forward(self, x: Tensor) -> Tensor:
        rows, columns = _windows(x, self.window_cells)
        context = [
            _spread(branch(average_into(x, rows * bins, columns * bins)), x)
            for bins, branch in zip(PYRAMID_BINS, self.branches, strict=True)
        ]
        return torch.cat([x, *(part.expand(-1, -1, *x.shape[2:]) for part in context)], dim=1)


def average_into(x: Tensor, rows: int, columns: int) -> Tensor:
    """Adaptive average pooling as two products, since MPS and ONNX need sizes that divide."""
    down = functional.adaptive_avg_pool1d(torch.eye(x.shape[2]), rows).to(x)
    across = functional.adaptive_avg_pool1d(torch.eye(x.shape[3]), columns).to(x)
    return (down.T @ (x @ across)).contiguous(memory_format=torch.channels_last)


def _windows(x: Tensor, window_cells: int) -> tuple[int, int]:
    return max(round(x.shape[2] / window_cells), 1), max(round(x.shape[3] / window_cells), 1)


def _spread(pooled: Tensor, like: Tensor) -> Tensor:
    if pooled.shape[2:] == (1, 1):
        return pooled  # broadcasting is cheaper
    return functional.interpolate(pooled, like.shape[2:], mode="bilinear")
