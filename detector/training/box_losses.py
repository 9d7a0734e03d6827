"""Computes each paper's box loss. Each function takes pairs of boxes and gives a number for each.

torchvision's losses, and the gradient of `prod`, are avoided because they make a GPU wait for the
host.
"""

import math

import torch
from torch import Tensor

_EPSILON = 1e-7


def paired_iou(a: Tensor, b: Tensor) -> Tensor:
    overlap = torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])
    shared = _area(overlap.clamp(min=0))
    return shared / (_area(_sizes(a)) + _area(_sizes(b)) - shared + _EPSILON)


def eiou_loss(predicted: Tensor, true: Tensor) -> Tensor:
    """Computes the efficient IoU loss of YOLOD's equations 17 and 18."""
    hull_squared = _hull_squared(predicted, true)
    distance = _shifts(predicted, true).square().sum(dim=-1) / hull_squared.sum(dim=-1)
    sides = ((_sizes(predicted) - _sizes(true)).square() / hull_squared).sum(dim=-1)
    return 1 - paired_iou(predicted, true) + distance + sides


def ciou_loss(predicted: Tensor, true: Tensor) -> Tensor:
    """Computes the complete IoU loss that YOLOv4 uses."""
    miss = 1 - paired_iou(predicted, true)
    diagonal_squared = _hull_squared(predicted, true).sum(dim=-1)
    distance = _shifts(predicted, true).square().sum(dim=-1) / diagonal_squared
    slants = [torch.atan2(*(_sizes(boxes) + _EPSILON).unbind(-1)) for boxes in (predicted, true)]
    shape = (2 / math.pi * (slants[0] - slants[1])).square()
    return miss + distance + shape * (shape / (miss + shape + _EPSILON)).detach()


def squared_loss(predicted: Tensor, true: Tensor, strides: Tensor, window_px: int) -> Tensor:
    """Computes UAV-YOLO's equation 2, with centres in cells and sizes as fractions of the input."""
    roots = [(_sizes(boxes) / window_px + _EPSILON).sqrt() for boxes in (predicted, true)]
    centres = _shifts(predicted, true) / strides[:, None]
    return (centres.square() + (roots[0] - roots[1]).square()).sum(dim=-1)


def _sizes(xyxy: Tensor) -> Tensor:
    return xyxy[..., 2:] - xyxy[..., :2]


def _area(sizes: Tensor) -> Tensor:
    return torch.mul(*sizes.unbind(dim=-1))


def _shifts(a: Tensor, b: Tensor) -> Tensor:
    return (a[..., :2] + a[..., 2:] - b[..., :2] - b[..., 2:]) / 2


def _hull_squared(a: Tensor, b: Tensor) -> Tensor:
    hull = torch.maximum(a[..., 2:], b[..., 2:]) - torch.minimum(a[..., :2], b[..., :2])
    return hull.square() + _EPSILON
