"""Turns the heads' raw maps into boxes, for the loss and for inference alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from detector.models.architecture import Architecture

_CENTRE_REACH = 1.1  # YOLOv4 stretches the sigmoid, so that a centre can lie on a cell's edge
_LARGEST_LOG_SIZE = 6.0  # keeps exp() finite early in training
_TYPICAL_REACH_CELLS = 2.0  # from an object's centre to its side


@dataclass(frozen=True)
class Candidates:
    """Every box that the network proposes: N for each of B pictures."""

    xyxy: Tensor
    """B x N x 4."""
    class_logits: Tensor
    """B x N x classes."""
    object_logits: Tensor | None
    """B x N, from anchor heads only."""
    centres: Tensor
    """N x 2: the middle of the cell that made each proposal."""
    strides: Tensor
    """N."""
    anchors: Tensor
    """N x 2, and zero without anchors."""

    def scores(self) -> Tensor:
        scores = self.class_logits.sigmoid()
        if self.object_logits is None:
            return scores
        return scores * self.object_logits.sigmoid()[..., None]


def decode(
    maps: Sequence[Tensor], architecture: Architecture, strides: Sequence[int]
) -> Candidates:
    raw = torch.cat([x.flatten(1, 3) for x in maps], dim=1).float()
    anchored = architecture.head == "anchors"
    cells = torch.cat(
        [
            _cells(x, strides[level], architecture.anchors[level] if anchored else [(0, 0)])
            for level, x in enumerate(maps)
        ]
    )
    centres, cell_strides, anchors = cells[:, :2], cells[:, 2], cells[:, 3:]
    if not anchored:
        reach = (
            raw[..., :4].clamp(max=_LARGEST_LOG_SIZE).exp()
            * _TYPICAL_REACH_CELLS
            * cell_strides[:, None]
        )
        xyxy = torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], dim=-1)
        return Candidates(xyxy, raw[..., 4:], None, centres, cell_strides, anchors)
    middle = centres + (raw[..., :2].sigmoid() - 0.5) * _CENTRE_REACH * cell_strides[:, None]
    half = raw[..., 2:4].clamp(max=_LARGEST_LOG_SIZE).exp() * anchors / 2
    xyxy = torch.cat([middle - half, middle + half], dim=-1)
    return Candidates(xyxy, raw[..., 5:], raw[..., 4], centres, cell_strides, anchors)


def _cells(x: Tensor, stride: int, anchors: Sequence[tuple[float, float]]) -> Tensor:
    """Centre x, centre y, stride, anchor width and anchor height, in the order of `x`'s rows."""
    _, rows, columns, slots, _ = x.shape
    cells = torch.empty(rows, columns, slots, 5, device=x.device)
    cells[..., 0] = (torch.arange(columns, device=x.device)[:, None] + 0.5) * stride
    cells[..., 1] = (torch.arange(rows, device=x.device)[:, None, None] + 0.5) * stride
    cells[..., 2] = stride
    cells[..., 3:] = torch.tensor(anchors, device=x.device)
    return cells.flatten(0, 2)
