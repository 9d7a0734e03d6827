"""How wrong a box is, by each paper's measure. Each takes pairs and gives one number a pair."""

import torch
from torch import Tensor
from torchvision.ops import complete_box_iou_loss

_EPSILON = 1e-7


def eiou_loss(predicted: Tensor, true: Tensor) -> Tensor:
    """YOLOD, equations 17 and 18."""
    low, high = torch.minimum(predicted, true), torch.maximum(predicted, true)
    size, true_size = _sizes(predicted), _sizes(true)
    shared = (low[:, 2:] - high[:, :2]).clamp(min=0).prod(dim=1)
    iou = shared / (size.prod(dim=1) + true_size.prod(dim=1) - shared + _EPSILON)
    hull_squared = (high[:, 2:] - low[:, :2]).square() + _EPSILON
    distance = _shifts(predicted, true).square().sum(dim=1) / hull_squared.sum(dim=1)
    return 1 - iou + distance + ((size - true_size).square() / hull_squared).sum(dim=1)


def ciou_loss(predicted: Tensor, true: Tensor) -> Tensor:
    """YOLOv4's."""
    return complete_box_iou_loss(predicted, true)


def squared_loss(predicted: Tensor, true: Tensor, strides: Tensor, window_px: int) -> Tensor:
    """From UAV-YOLO's equation 2: centres in cells, and sizes as shares of the input."""
    roots = [(_sizes(boxes) / window_px + _EPSILON).sqrt() for boxes in (predicted, true)]
    centres = _shifts(predicted, true) / strides[:, None]
    return (centres.square() + (roots[0] - roots[1]).square()).sum(dim=1)


def _sizes(xyxy: Tensor) -> Tensor:
    return xyxy[:, 2:] - xyxy[:, :2]


def _shifts(a: Tensor, b: Tensor) -> Tensor:
    return (a[:, :2] + a[:, 2:] - b[:, :2] - b[:, 2:]) / 2
