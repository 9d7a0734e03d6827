"""What training minimises: EIoU on boxes, and a cross-entropy on scores that suits the head."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from torchvision.ops import box_iou

from detector.models.decoding import Candidates
from detector.training.batches import Batch
from detector.training.targets import ignored_cells, match_anchors, match_points

_BOX_WEIGHT = 2.0
_NEAR_MISS_IOU = 0.7  # YOLOv4 does not punish an unassigned box that is this good
_EPSILON = 1e-7


@dataclass(frozen=True)
class _Targets:
    quality: Tensor
    """B x N x classes; zero for background."""
    xyxy: Tensor
    """B x N x 4."""
    judged: Tensor
    """B x N x classes; false where nothing is known."""


def eiou_loss(predicted: Tensor, true: Tensor) -> Tensor:
    """One minus EIoU for each pair of boxes (YOLOD, equations 17 and 18)."""
    low, high = torch.minimum(predicted, true), torch.maximum(predicted, true)
    size, true_size = predicted[:, 2:] - predicted[:, :2], true[:, 2:] - true[:, :2]
    shared = (low[:, 2:] - high[:, :2]).clamp(min=0).prod(dim=1)
    iou = shared / (size.prod(dim=1) + true_size.prod(dim=1) - shared + _EPSILON)
    hull_squared = (high[:, 2:] - low[:, :2]).square() + _EPSILON
    shift = (predicted[:, :2] + predicted[:, 2:] - true[:, :2] - true[:, 2:]) / 2
    distance = shift.square().sum(dim=1) / hull_squared.sum(dim=1)
    return 1 - iou + distance + ((size - true_size).square() / hull_squared).sum(dim=1)


def detection_loss(candidates: Candidates, batch: Batch) -> Tensor:
    targets = _targets(candidates, batch)
    weight = targets.quality.amax(dim=2)
    positive = weight > 0
    box = eiou_loss(candidates.xyxy[positive], targets.xyxy[positive]) @ weight[positive]
    if candidates.object_logits is None:
        score = _quality_focal_loss(candidates.class_logits, targets)
    else:
        score = _anchor_score_loss(candidates.object_logits, candidates.class_logits, targets)
    return (score + _BOX_WEIGHT * box) / weight.sum().clamp(min=len(batch.labels))


def _quality_focal_loss(logits: Tensor, targets: _Targets) -> Tensor:
    entropy = binary_cross_entropy_with_logits(logits, targets.quality, reduction="none")
    return (entropy * (logits.sigmoid() - targets.quality).square() * targets.judged).sum() * 2


def _anchor_score_loss(object_logits: Tensor, class_logits: Tensor, targets: _Targets) -> Tensor:
    positive = targets.quality.amax(dim=2) > 0
    fully_judged = targets.judged.all(dim=2)
    objectness = binary_cross_entropy_with_logits(object_logits, positive.float(), reduction="none")
    classes = binary_cross_entropy_with_logits(
        class_logits[positive], targets.quality[positive], reduction="sum"
    )
    # Where some classes are unlabelled an object may well be there, only not of the others.
    unsure = ~fully_judged
    claimed = object_logits[unsure].sigmoid()[:, None] * class_logits[unsure].sigmoid()
    false_claims = -torch.log(1 - claimed + _EPSILON) * targets.judged[unsure]
    return (objectness * fully_judged).sum() + classes + false_claims.sum()


@torch.no_grad()
def _targets(candidates: Candidates, batch: Batch) -> _Targets:
    quality = torch.zeros_like(candidates.class_logits)
    xyxy = torch.zeros_like(candidates.xyxy)
    judged = ~torch.stack([ignored_cells(candidates, regions) for regions in batch.ignored])
    anchored = candidates.object_logits is not None
    for picture, truth in enumerate(batch.labels):
        if not len(truth.xyxy):
            continue
        matches = (match_anchors if anchored else match_points)(candidates, picture, truth)
        if anchored:
            near_miss = box_iou(candidates.xyxy[picture], truth.xyxy).amax(dim=1) > _NEAR_MISS_IOU
            judged[picture, near_miss] = False
        quality[picture, matches.proposals, truth.class_ids[matches.objects]] = matches.quality
        xyxy[picture, matches.proposals] = truth.xyxy[matches.objects]
        judged[picture, matches.proposals] = True
    return _Targets(quality, xyxy, judged)
