"""What training minimises: a loss on boxes, and a cross-entropy on scores that suits the head."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from torchvision.ops import box_iou

from detector.models.architecture import Architecture
from detector.models.decoding import Candidates
from detector.training.batches import Batch
from detector.training.box_losses import ciou_loss, eiou_loss, squared_loss
from detector.training.targets import ignored_cells, match_anchors, match_points

_BOX_WEIGHT = 2.0
_LAMBDA_COORD, _LAMBDA_NOOBJ = 5.0, 0.5  # UAV-YOLO gives no values; these are YOLOv1's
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


def detection_loss(
    candidates: Candidates, batch: Batch, architecture: Architecture, label_smoothing: float = 0
) -> Tensor:
    squared = architecture.loss == "squared"
    targets = _targets(candidates, batch, best_anchor_only=squared)
    weight = targets.quality.amax(dim=2)
    positive = weight > 0
    pairs = candidates.xyxy[positive], targets.xyxy[positive]
    if squared:
        strides = candidates.strides.expand_as(weight)[positive]
        box = _LAMBDA_COORD * squared_loss(*pairs, strides, architecture.window_px)
    else:
        box = _BOX_WEIGHT * (eiou_loss if architecture.loss == "eiou" else ciou_loss)(*pairs)
    if candidates.object_logits is None:
        score = _quality_focal_loss(candidates.class_logits, targets)
    else:
        logits = candidates.object_logits, candidates.class_logits
        background = _LAMBDA_NOOBJ if squared else 1.0
        score = _anchor_score_loss(*logits, targets, background, label_smoothing)
    return (score + box @ weight[positive]) / weight.sum().clamp(min=len(batch.labels))


def _quality_focal_loss(logits: Tensor, targets: _Targets) -> Tensor:
    entropy = binary_cross_entropy_with_logits(logits, targets.quality, reduction="none")
    return (entropy * (logits.sigmoid() - targets.quality).square() * targets.judged).sum() * 2


def _anchor_score_loss(
    object_logits: Tensor,
    class_logits: Tensor,
    targets: _Targets,
    background_weight: float,
    label_smoothing: float,
) -> Tensor:
    positive = targets.quality.amax(dim=2) > 0
    fully_judged = targets.judged.all(dim=2)
    objectness = binary_cross_entropy_with_logits(object_logits, positive.float(), reduction="none")
    smoothed = targets.quality[positive] * (1 - label_smoothing) + label_smoothing / 2
    classes = binary_cross_entropy_with_logits(class_logits[positive], smoothed, reduction="sum")
    # Where some classes are unlabelled an object may well be there, only not of the others.
    unsure = ~fully_judged
    claimed = object_logits[unsure].sigmoid()[:, None] * class_logits[unsure].sigmoid()
    false_claims = -torch.log(1 - claimed + _EPSILON) * targets.judged[unsure]
    background = (objectness * (fully_judged & ~positive)).sum() + false_claims.sum()
    return objectness[positive].sum() + background_weight * background + classes


@torch.no_grad()
def _targets(candidates: Candidates, batch: Batch, *, best_anchor_only: bool) -> _Targets:
    quality = torch.zeros_like(candidates.class_logits)
    xyxy = torch.zeros_like(candidates.xyxy)
    judged = ~torch.stack([ignored_cells(candidates, regions) for regions in batch.ignored])
    anchored = candidates.object_logits is not None
    for picture, truth in enumerate(batch.labels):
        if not len(truth.xyxy):
            continue
        if anchored:
            matches = match_anchors(candidates, truth, best_only=best_anchor_only)
            near_miss = box_iou(candidates.xyxy[picture], truth.xyxy).amax(dim=1) > _NEAR_MISS_IOU
            judged[picture, near_miss] = False
        else:
            matches = match_points(candidates, picture, truth)
        quality[picture, matches.proposals, truth.class_ids[matches.objects]] = matches.quality
        xyxy[picture, matches.proposals] = truth.xyxy[matches.objects]
        judged[picture, matches.proposals] = True
    return _Targets(quality, xyxy, judged)
