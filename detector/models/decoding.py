"""Turns the heads' raw maps into boxes in torch, for the loss and for inference alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from detector.models.architecture import Architecture
from detector.models.box_coding import (
    ArrayFunctions,
    Cells,
    class_scores,
    decode_boxes,
    split_logits,
)
from detector.models.graphs import constants

_TORCH = ArrayFunctions(torch.exp, torch.sigmoid, cast(Any, torch.cat))


class Grid(NamedTuple):
    """The layout of one head's map. Each cell makes `slots` proposals."""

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
        """Returns B x N x classes scores, from 0 to 1."""
        return class_scores(self.class_logits, self.object_logits, _TORCH)

    def best_above(self, min_score: float) -> list[np.ndarray]:
        """Returns the first picture's boxes, best classes and scores that reach `min_score`."""
        scores, class_ids = self.scores()[0].max(dim=1)
        return [t[scores >= min_score].cpu().numpy() for t in (self.xyxy[0], class_ids, scores)]


def decode(
    maps: Sequence[Tensor], architecture: Architecture, strides: Sequence[int]
) -> Candidates:
    """Returns the proposals of all the heads' maps in one list for each picture."""
    raw = torch.cat([x.flatten(1, 3) for x in maps], dim=1).float()
    grids = tuple(Grid(strides[i], *x.shape[1:4]) for i, x in enumerate(maps))
    table = torch.cat([_cells(grid, architecture, i, raw.device) for i, grid in enumerate(grids)])
    cells = Cells(*table.split([2, 1, 1, 2], dim=1))
    xyxy = decode_boxes(raw, cells, architecture.head, _TORCH)
    logits = split_logits(raw, architecture.head)
    return Candidates(xyxy, *logits, cells.centres, cells.strides[:, 0], cells.anchors, grids)


def _cells(grid: Grid, architecture: Architecture, level: int, device: torch.device) -> Tensor:
    """Returns a row for each proposal of one level, with the fields of `Cells` side by side."""
    stride, rows, columns, slots = grid
    ys, xs = ((torch.arange(n, device=device) + 0.5) * stride for n in (rows, columns))
    centres = torch.stack(torch.meshgrid(xs, ys, indexing="xy"), dim=2)[:, :, None]
    anchors = architecture.anchors[level] if architecture.head == "anchors" else [(0, 0)]
    reach = float(architecture.centre_reach[level])
    fixed = constants([(stride, reach, *anchor) for anchor in anchors], centres)
    parts = (part.expand(rows, columns, slots, -1) for part in (centres, fixed))
    return torch.cat(tuple(parts), dim=3).flatten(0, 2)
