"""Pooling over "the whole picture", for a network that meets pictures of any size.

The papers pool over the whole input, which is always the size they trained on. Here a model
trained on crops meets whole frames, where a global maximum or mean would be unlike any it
has seen. So a larger map is divided into windows of about the training size, each pooled
by itself. On an input of the training size this is exactly the papers' operation.

torch's adaptive pooling gives the same numbers, but neither MPS nor ONNX has it for sizes
that do not divide.
"""

from typing import Any, cast

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import wrap_torch_function

# This lets the conversion to OpenVINO replace each decorated function with its own operations.
_overridable: Any = wrap_torch_function(lambda x, *_: [x])


def window_grid(x: Tensor, window_cells: int) -> tuple[int, int]:
    """Returns how many rows and columns of pooling windows a map is divided into."""
    rows, columns = (torch.sym_max((n + window_cells // 2) // window_cells, 1) for n in x.shape[2:])
    return cast(int, rows), cast(int, columns)  # symbols, while being exported


@_overridable
def average_into(x: Tensor, rows: int, columns: int) -> Tensor:
    """Applies adaptive average pooling to a grid of this size."""
    pooled = x.permute(0, 2, 3, 1)  # so that each product runs over whole channel vectors
    for bins in (rows, columns):
        starts, ends = _bin_edges(pooled.shape[1], bins, x.device)
        cells = torch.arange(pooled.shape[1], device=x.device)
        shares = ((cells >= starts) & (cells < ends)).to(x.dtype) / (ends - starts).to(x.dtype)
        pooled = (shares @ pooled.flatten(2)).unflatten(2, pooled.shape[2:]).transpose(1, 2)
    return pooled.permute(0, 3, 1, 2)


@_overridable
def maximum_into(x: Tensor, rows: int, columns: int) -> Tensor:
    """Applies adaptive maximum pooling to a grid of this size."""
    if _is_single(rows, columns):
        return x.amax(dim=(2, 3), keepdim=True)
    pooled = x.permute(0, 2, 3, 1)
    for bins in (rows, columns):
        starts, ends = _bin_edges(pooled.shape[1], bins, x.device)
        longest = torch.arange(pooled.shape[1] // bins + 2, device=x.device)
        pooled = pooled[:, torch.minimum(starts + longest, ends - 1)].amax(dim=2).transpose(1, 2)
    return pooled.permute(0, 3, 1, 2)


@_overridable
def spread(pooled: Tensor, like: Tensor) -> Tensor:
    """Enlarges a pooled map to the size of `like`, or leaves one that broadcasts to it."""
    if _is_single(*pooled.shape[2:]):
        return pooled
    pooled = pooled.contiguous(memory_format=torch.channels_last)
    return functional.interpolate(pooled, like.shape[2:], mode="bilinear")


def _bin_edges(length: int, bins: int, device: torch.device) -> tuple[Tensor, Tensor]:
    index = torch.arange(bins, device=device)[:, None]
    return index * length // bins, ((index + 1) * length + bins - 1) // bins


def _is_single(rows: int, columns: int) -> bool:
    """Returns whether there is one window, as in training. An exported graph must not assume so."""
    return not torch.compiler.is_exporting() and rows == columns == 1
