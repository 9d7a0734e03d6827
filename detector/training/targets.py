"""Decides which of the network's proposals answers for which object."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torchvision.ops import box_iou

from detector.boxes import EVERY_CLASS
from detector.models.decoding import Candidates
from detector.training.batches import Boxes

_POINTS_PER_OBJECT = 9
_ANCHOR_SHAPE_IOU = 0.213  # YOLOv4's


@dataclass(frozen=True)
class Matches:
    """For one picture: proposal `proposals[i]` answers for object `objects[i]`."""

    proposals: Tensor
    objects: Tensor
    quality: Tensor
    """The score that the proposal should give."""


def match_points(candidates: Candidates, picture: int, truth: Boxes) -> Matches:
    """Task-aligned assignment: an object takes the cells in it that already describe it best."""
    middles = (truth.xyxy[:, None, :2] + truth.xyxy[:, None, 2:]) / 2
    # At least a cell wide, so that the thinnest object has a cell of its own.
    reach = ((truth.xyxy[:, None, 2:] - truth.xyxy[:, None, :2]) / 2).clamp(
        min=candidates.strides[0] / 2
    )
    offsets = (candidates.centres - middles).abs() / reach
    inside = offsets.amax(dim=2) <= 1
    centred = torch.exp(-0.5 * offsets.square().sum(dim=2))  # decides while all boxes are poor
    iou = box_iou(truth.xyxy, candidates.xyxy[picture])
    score = candidates.class_logits[picture].sigmoid().T[truth.class_ids]
    fit = (score.sqrt() * iou**3 + 1e-9) * centred * inside
    best = fit.topk(min(_POINTS_PER_OBJECT, fit.shape[1]), dim=1).indices
    chosen = torch.zeros_like(inside).scatter_(1, best, True) & inside
    proposals, objects = _settle_rivals(chosen, iou)
    relative_fit = fit[objects, proposals] / fit.amax(dim=1)[objects]
    best_iou = (iou * chosen).amax(dim=1)[objects]
    return Matches(proposals, objects, relative_fit.sqrt() * best_iou.sqrt())


def match_anchors(candidates: Candidates, truth: Boxes, *, best_only: bool) -> Matches:
    """In the cell that holds the object's centre: the anchor most like it, as in YOLOv3, or all
    that are alike, as in YOLOv4."""
    middles = (truth.xyxy[:, None, :2] + truth.xyxy[:, None, 2:]) / 2
    strides = candidates.strides[:, None]
    in_cell = (middles // strides == candidates.centres // strides).all(dim=2)
    sizes = truth.xyxy[:, None, 2:] - truth.xyxy[:, None, :2]
    shared = torch.minimum(sizes, candidates.anchors).prod(dim=2)
    likeness = in_cell * shared / (sizes.prod(dim=2) + candidates.anchors.prod(dim=1) - shared)
    is_best = likeness == likeness.amax(dim=1, keepdim=True)
    chosen = in_cell & (is_best if best_only else is_best | (likeness > _ANCHOR_SHAPE_IOU))
    proposals, objects = _settle_rivals(chosen, likeness)
    return Matches(proposals, objects, torch.ones_like(proposals, dtype=torch.float32))


def ignored_cells(candidates: Candidates, regions: Boxes) -> Tensor:
    """N x classes: where the absence of a label says nothing."""
    centres = candidates.centres[:, None]
    inside = ((centres >= regions.xyxy[:, :2]) & (centres <= regions.xyxy[:, 2:])).all(dim=2)
    classes = torch.arange(candidates.class_logits.shape[2], device=centres.device)
    applies = (regions.class_ids[:, None] == classes) | (regions.class_ids[:, None] == EVERY_CLASS)
    return inside.float() @ applies.float() > 0


def _settle_rivals(chosen: Tensor, merit: Tensor) -> tuple[Tensor, Tensor]:
    proposals = chosen.any(dim=0).nonzero()[:, 0]
    return proposals, torch.where(chosen, merit, -1)[:, proposals].argmax(dim=0)
