"""Turns the heads' raw maps into boxes, for the loss and for inference alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from detector.models.architecture import Architecture
from detector.models.graphs import constants

_LARGEST_LOG_SIZE = 6.0  # keeps exp() finite early in training
_TYPICAL_REACH_CELLS = 2.0  # from an object's centre to its side


class Grid(NamedTuple):
    stride: int
    rows: int
    columns: int
    slots: int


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
    grids: tuple[Grid, ...]
    """How the N are laid out: level by level, row by row."""

    def scores(self) -> Tensor:
        scores = self.class_logits.sigmoid()
        if self.object_logits is None:
            return scores
        return scores * self.object_logits.sigmoid()[..., None]

    def best_above(self, min_score: float) -> list[np.ndarray]:
        """Of the first picture: the boxes, best classes and scores that reach that score."""
        scores, class_ids = self.scores()[0].max(dim=1)
        return [t[scores >= min_score].cpu().numpy() for t in (self.xyxy[0], class_ids, scores)]


def decode(
    maps: Sequence[Tensor], architecture: Architecture, strides: Sequence[int]
) -> Candidates:
    raw = torch.cat([x.flatten(1, 3) for x in maps], dim=1).float()
    grids = tuple(Grid(strides[i], *x.shape[1:4]) for i, x in enumerate(maps))
    return decode_rows(raw, cells_of(grids, architecture, raw.device), architecture, grids)


def decode_rows(
    raw: Tensor, cells: Tensor, architecture: Architecture, grids: tuple[Grid, ...] = ()
) -> Candidates:
    """Of any choice among the proposals, each with its row of `cells_of`."""
    centres, stride, centre_reach, anchors = cells.split([2, 1, 1, 2], dim=1)
    if architecture.head == "points":
        reach = raw[..., :4].clamp(max=_LARGEST_LOG_SIZE).exp() * _TYPICAL_REACH_CELLS * stride
        xyxy = torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], dim=-1)
        return Candidates(xyxy, raw[..., 4:], None, centres, stride[:, 0], anchors, grids)
    middle = centres + (raw[..., :2].sigmoid() - 0.5) * centre_reach * stride
    half = raw[..., 2:4].clamp(max=_LARGEST_LOG_SIZE).exp() * anchors / 2
    xyxy = torch.cat([middle - half, middle + half], dim=-1)
    return Candidates(xyxy, raw[..., 5:], raw[..., 4], centres, stride[:, 0], anchors, grids)


def cells_of(grids: Sequence[Grid], architecture: Architecture, device: torch.device) -> Tensor:
    """For each proposal: centre x and y, stride, centre reach, anchor width and height."""
    return torch.cat([_cells(grid, architecture, i, device) for i, grid in enumerate(grids)])


def _cells(grid: Grid, architecture: Architecture, level: int, device: torch.device) -> Tensor:
    stride, rows, columns, slots = grid
    ys, xs = ((torch.arange(n, device=device) + 0.5) * stride for n in (rows, columns))
    centres = torch.stack(torch.meshgrid(xs, ys, indexing="xy"), dim=2)[:, :, None]
    anchors = architecture.anchors[level] if architecture.head == "anchors" else [(0, 0)]
    reach = float(architecture.centre_reach[level])
    fixed = constants([(stride, reach, *anchor) for anchor in anchors], centres)
    parts = (part.expand(rows, columns, slots, -1) for part in (centres, fixed))
    return torch.cat(tuple(parts), dim=3).flatten(0, 2)
