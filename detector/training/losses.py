"""Computes what training minimises: a box loss, and a score loss that suits the head."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from detector.models.architecture import Architecture
from detector.models.decoding import Candidates
from detector.training.box_losses import ciou_loss, eiou_loss, squared_loss
from detector.training.data.batches import Boxes
from detector.training.targets import Targets, assign

_BOX_WEIGHT = 2.0
_LAMBDA_COORD, _LAMBDA_NOOBJ = 5.0, 0.5  # UAV-YOLO gives no values; these are YOLOv1's
_EPSILON = 1e-7


def detection_loss(
    candidates: Candidates, rows: Tensor, architecture: Architecture, label_smoothing: float = 0
) -> Tensor:
    """Computes the loss of a batch's proposals against its labels, which are `Batch.rows`."""
    squared = architecture.loss == "squared"
    targets = assign(candidates, Boxes.of(rows[0]), Boxes.of(rows[1]), best_anchor_only=squared)
    return loss_towards(targets, candidates, architecture, label_smoothing)


def loss_towards(
    targets: Targets, candidates: Candidates, architecture: Architecture, label_smoothing: float = 0
) -> Tensor:
    """Computes the loss of a batch's proposals against targets that are already assigned."""
    squared = architecture.loss == "squared"
    weight = targets.quality.amax(dim=2)
    # A mask alone would let a background box with no size make every gradient NaN.
    pairs = candidates.xyxy.where(weight[..., None] > 0, 0), targets.xyxy
    if squared:
        box = _LAMBDA_COORD * squared_loss(*pairs, candidates.strides, architecture.window_px)
    else:
        box = _BOX_WEIGHT * (eiou_loss if architecture.loss == "eiou" else ciou_loss)(*pairs)
    if candidates.object_logits is None:
        score = _quality_focal_loss(candidates.class_logits, targets)
    else:
        logits = candidates.object_logits, candidates.class_logits
        background = _LAMBDA_NOOBJ if squared else 1.0
        score = _anchor_score_loss(*logits, targets, background, label_smoothing)
    return (score + (box * weight).sum()) / weight.sum().clamp(min=len(weight))


def _quality_focal_loss(logits: Tensor, targets: Targets) -> Tensor:
    entropy = binary_cross_entropy_with_logits(logits, targets.quality, reduction="none")
    return (entropy * (logits.sigmoid() - targets.quality).square() * targets.judged).sum() * 2


def _anchor_score_loss(
    object_logits: Tensor,
    class_logits: Tensor,
    targets: Targets,
    background_weight: float,
    label_smoothing: float,
) -> Tensor:
    positive = targets.quality.amax(dim=2) > 0
    objectness = binary_cross_entropy_with_logits(object_logits, positive.float(), reduction="none")
    smoothed = targets.quality * (1 - label_smoothing) + label_smoothing / 2
    classes = binary_cross_entropy_with_logits(class_logits, smoothed, reduction="none").sum(dim=2)
    # Where some classes are unlabelled an object may well be there, only not of the others.
    claimed = object_logits.sigmoid()[..., None] * class_logits.sigmoid()
    false_claims = (-torch.log(1 - claimed + _EPSILON) * targets.judged).sum(dim=2)
    background = objectness.where(targets.judged.all(dim=2), false_claims)
    return (objectness + classes).where(positive, background_weight * background).sum()
