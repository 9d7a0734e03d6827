"""Assigns each labelled object to the proposals that should find it.

A whole batch is assigned at once, and no tensor's shape depends on its contents, so a GPU never
waits for the host. Each of the M objects considers only the K proposals around its centre.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from detector.boxes import EVERY_CLASS
from detector.models.decoding import Candidates
from detector.training.box_losses import paired_iou
from detector.training.data.batches import Boxes

_REACH_CELLS = 2
_POINTS_PER_OBJECT = 9
_ANCHOR_SHAPE_IOU = 0.213  # YOLOv4's
_NEAR_MISS_IOU = 0.7  # YOLOv4 does not punish an unassigned box that is this good


@dataclass(frozen=True)
class Targets:
    """What each of the N proposals of B pictures should have been."""

    quality: Tensor
    """B x N x classes: the score that each proposal should give; zero for background."""
    xyxy: Tensor
    """B x N x 4; meaningless for background."""
    judged: Tensor
    """B x N x classes; false where nothing is known."""


@dataclass(frozen=True)
class _Pairs:
    """Each of the M objects paired with the K proposals around it. Every field is M x K."""

    proposals: Tensor
    """The proposal's index among the N of its picture."""
    places: Tensor
    """The proposal's index among the B x N of the batch."""
    real: Tensor
    """Whether the object is not padding, and the cell is on the map."""
    iou: Tensor


@torch.no_grad()
def assign(
    candidates: Candidates, truth: Boxes, ignored: Boxes, *, best_anchor_only: bool
) -> Targets:
    """Returns every proposal's target. One that several objects choose goes to the best match."""
    pictures, count, class_count = candidates.class_logits.shape
    pairs = _nearby(candidates, truth)
    judged = ~_ignored_cells(candidates, ignored)
    numbers = torch.arange(pairs.iou.numel(), device=judged.device).view_as(pairs.iou)

    def greatest(values: Tensor, among: Tensor) -> Tensor:
        """Returns each proposal's greatest value over the pairs `among`, or -1 if it has none."""
        # The other pairs change nothing, and are spread out so as not to queue at one address.
        places = pairs.places.where(among, numbers % (pictures * count)).flatten()
        result = values.new_full((pictures * count,), -1)
        return result.scatter_reduce_(0, places, values.where(among, -1).flatten(), "amax")

    if candidates.object_logits is None:
        chosen, merit, quality = _match_points(candidates, truth, pairs)
    else:
        chosen, merit, quality = _match_anchors(candidates, truth, pairs, best_anchor_only)
        judged &= greatest(pairs.iou, pairs.real).view(pictures, count, 1) <= _NEAR_MISS_IOU
    wins = chosen & (merit == greatest(merit, chosen)[pairs.places])
    winners = greatest(numbers.int(), wins).view(pictures, count).long()
    taken, winners = winners[..., None] >= 0, winners.clamp(min=0)
    objects = winners // numbers.shape[1]
    of_class = truth.class_ids[objects, None] == torch.arange(class_count, device=judged.device)
    wanted = quality.flatten()[winners, None].where(of_class & taken, 0)
    return Targets(wanted, truth.xyxy[objects], judged | taken)


def _nearby(candidates: Candidates, truth: Boxes) -> _Pairs:
    device, start = truth.xyxy.device, 0
    steps = torch.arange(-_REACH_CELLS, _REACH_CELLS + 1, device=device)
    indices, on_map = [], []
    for stride, rows, columns, slots in candidates.grids:
        column, row = (_middles(truth) // stride).long()[:, :, None, None].unbind(dim=4)
        x, y = column + steps[:, None], row + steps[:, None, None]
        index = start + (y * columns + x) * slots + torch.arange(slots, device=device)
        indices.append(index.flatten(1))
        on_map.append(
            ((x >= 0) & (x < columns) & (y >= 0) & (y < rows)).expand_as(index).flatten(1)
        )
        start += rows * columns * slots
    real = torch.cat(on_map, dim=1) & (truth.pictures[:, None] >= 0)
    proposals = torch.cat(indices, dim=1) * real
    places = proposals + truth.pictures[:, None] * start * real
    iou = paired_iou(candidates.xyxy.flatten(0, 1)[places], truth.xyxy[:, None])
    return _Pairs(proposals, places, real, iou.nan_to_num())


def _middles(truth: Boxes) -> Tensor:
    return (truth.xyxy[:, None, :2] + truth.xyxy[:, None, 2:]) / 2


def _match_points(
    candidates: Candidates, truth: Boxes, pairs: _Pairs
) -> tuple[Tensor, Tensor, Tensor]:
    """Task-aligned assignment: an object takes the cells in it that already describe it best.

    Returns the pairs chosen, their merit where objects compete, and the score to learn.
    """
    # At least a cell wide, so that the thinnest object has a cell of its own.
    reach = (_sizes(truth) / 2).clamp(min=candidates.grids[0].stride / 2)
    offsets = (candidates.centres[pairs.proposals] - _middles(truth)).abs() / reach
    inside = pairs.real & (offsets.amax(dim=2) <= 1)
    centred = torch.exp(-0.5 * offsets.square().sum(dim=2))  # decides while all boxes are poor
    logits = candidates.class_logits.flatten(0, 1)[pairs.places, truth.class_ids[:, None]]
    fit = (logits.sigmoid().sqrt() * pairs.iou**3 + 1e-9) * centred * inside
    best = fit.topk(_POINTS_PER_OBJECT, dim=1).indices
    chosen = torch.zeros_like(inside).scatter_(1, best, True) & inside
    best_iou = (pairs.iou * chosen).amax(dim=1, keepdim=True)
    return chosen, pairs.iou, (fit / fit.amax(dim=1, keepdim=True) * best_iou).sqrt()


def _match_anchors(
    candidates: Candidates, truth: Boxes, pairs: _Pairs, best_only: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """Assigns anchors in the cell that holds the object's centre.

    With `best_only` it takes the one most like the object, as YOLOv3 does, and otherwise all that
    are alike, as YOLOv4 does.
    """
    strides = candidates.strides[pairs.proposals, None]
    cells = candidates.centres[pairs.proposals] // strides
    in_cell = pairs.real & (_middles(truth) // strides == cells).all(dim=2)
    sizes, anchors = _sizes(truth), candidates.anchors[pairs.proposals]
    shared = torch.minimum(sizes, anchors).prod(dim=2)
    likeness = in_cell * shared / (sizes.prod(dim=2) + anchors.prod(dim=2) - shared)
    is_best = likeness == likeness.amax(dim=1, keepdim=True)
    chosen = in_cell & (is_best if best_only else is_best | (likeness > _ANCHOR_SHAPE_IOU))
    return chosen, likeness, torch.ones_like(likeness)


def _ignored_cells(candidates: Candidates, regions: Boxes) -> Tensor:
    """Returns B x N x classes flags for the cells in which the lack of a label says nothing."""
    pictures, _, class_count = candidates.class_logits.shape
    x, y = candidates.centres.T
    left, top, right, bottom = regions.xyxy[..., None].unbind(dim=1)
    inside = (x >= left) & (x <= right) & (y >= top) & (y <= bottom)
    classes = torch.arange(class_count, device=x.device)[:, None]
    applies = (regions.class_ids == classes) | (regions.class_ids == EVERY_CLASS)
    applies = applies & (regions.pictures == torch.arange(pictures, device=x.device)[:, None, None])
    return (applies.float() @ inside.float() > 0).transpose(1, 2)


def _sizes(truth: Boxes) -> Tensor:
    return truth.xyxy[:, None, 2:] - truth.xyxy[:, None, :2]
