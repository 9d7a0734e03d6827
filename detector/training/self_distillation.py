"""Keeps what a model knew while it learns more: wherever the labels say nothing, it must answer
as its old self does.

In such a run the datasets have two classes beyond the model's, which crops are also cut around.
"""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy

from detector.devices import Device
from detector.inference.torch_runtime import for_inference
from detector.models.decoding import Candidates, decode
from detector.models.network import Network
from detector.training.box_losses import eiou_loss, paired_iou
from detector.training.data.batches import Boxes
from detector.training.losses import loss_towards
from detector.training.targets import assign

EXTRA_CLASSES = ("(nothing)", "(scenery)")
"""A box that is known to hold no object, and one that is only worth looking at."""

_SAME_OBJECT_IOU = 0.5
_FAINTEST_SCORE = 0.05
_WEIGHT = 0.1  # of a crop's summed departures, beside the mean loss of a labelled object


class SelfDistillation:
    def __init__(self, network: Network, old_class_count: int, device: Device) -> None:
        """`network` is as it was before the run, with any new classes after the old."""
        self._network = for_inference(network).requires_grad_(False)
        self._network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._old_class_count = old_class_count

    def look(self, pictures: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """The raw maps, and the features that they were read from."""
        features = self._network.features(pictures)
        return self._network.raw_maps(features), features

    def loss(
        self,
        seen: tuple[list[Tensor], list[Tensor]],
        candidates: Candidates,
        features: list[Tensor],
        rows: Tensor,
    ) -> Tensor:
        architecture, class_count = self._network.architecture, candidates.class_logits.shape[2]
        old = decode(seen[0], architecture, self._network.strides)
        boxes = Boxes.of(rows[0])
        targets = assign(
            candidates,
            _below(boxes, class_count),
            Boxes.of(rows[1]),
            best_anchor_only=architecture.loss == "squared",
        )
        # A label overrules the old model's view of the same object, in any picture.
        judged = targets.judged | _describe(old, _below(boxes, class_count + 1))[..., None]
        learning = loss_towards(replace(targets, judged=judged), candidates, architecture)

        known = slice(self._old_class_count)
        scores, old_scores = candidates.scores()[..., known], old.scores()[..., known]
        open_cells = ~judged[..., known]
        # Not a number must reach the loss, and this function would raise at it.
        entropy = binary_cross_entropy(scores.nan_to_num(), old_scores, reduction="none")
        divergence = entropy - binary_cross_entropy(old_scores, old_scores, reduction="none")
        weight = (old_scores * open_cells).amax(dim=2)
        weight = weight.where(weight >= _FAINTEST_SCORE, 0)
        box = eiou_loss(candidates.xyxy.where(weight[..., None] > 0, 0), old.xyxy) * weight
        keeping = ((divergence * open_cells).sum() + box.sum()) / len(weight)
        drift = [
            (ours - theirs).float().square().mean() / theirs.float().square().mean().clamp(min=1e-6)
            for ours, theirs in zip(features, seen[1], strict=True)
        ]
        return learning + _WEIGHT * keeping + torch.stack(drift).mean()


def _below(boxes: Boxes, class_id: int) -> Boxes:
    """The others become padding."""
    kept = boxes.class_ids < class_id
    return Boxes(boxes.pictures.where(kept, -1), boxes.class_ids.where(kept, -1), boxes.xyxy)


def _describe(proposals: Candidates, boxes: Boxes) -> Tensor:
    """B x N: which proposals are of the same object as one of the boxes."""
    alike = paired_iou(proposals.xyxy[boxes.pictures], boxes.xyxy[:, None]) > _SAME_OBJECT_IOU
    pictures = torch.arange(len(proposals.xyxy), device=alike.device)
    return (boxes.pictures == pictures[:, None]).float() @ alike.float() > 0
