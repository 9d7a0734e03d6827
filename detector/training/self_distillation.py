"""Keeps a model from forgetting while it learns more, by distilling its old self into it.

Wherever the labels say nothing, it must answer as it did before the run. In such a run the datasets
have two classes beyond the model's, which crops are also cut around.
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
"""The classes of a box that is known to hold no object, and of one that is only worth cropping."""

_SAME_OBJECT_IOU = 0.5
_FAINTEST_SCORE = 0.05
_WEIGHT = 0.1  # of a crop's summed departures, beside the mean loss of a labelled object


class SelfDistillation:
    """A frozen copy of a network from before the run, and the loss that keeps close to it."""

    def __init__(self, network: Network, old_class_count: int, device: Device) -> None:
        """Copies the network, in which any new classes must come after the old."""
        self._network = for_inference(network).requires_grad_(False)
        self._network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._old_class_count = old_class_count

    def run_old(self, pictures: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """Returns the old network's raw maps, and the features that they were read from."""
        features = self._network.features(pictures)
        return self._network.raw_maps(features), features

    def loss(
        self,
        old_outputs: tuple[list[Tensor], list[Tensor]],
        candidates: Candidates,
        features: list[Tensor],
        rows: Tensor,
    ) -> Tensor:
        """Computes the loss on the labels, plus the distance from the old network elsewhere."""
        architecture, class_count = self._network.architecture, candidates.class_logits.shape[2]
        old = decode(old_outputs[0], architecture, self._network.strides)
        boxes = Boxes.of(rows[0])
        targets = assign(
            candidates,
            _classes_below(boxes, class_count),
            Boxes.of(rows[1]),
            best_anchor_only=architecture.loss == "squared",
        )
        # A label overrules the old model's view of the same object, in any picture.
        overruled = _matching_proposals(old, _classes_below(boxes, class_count + 1))
        judged = targets.judged | overruled[..., None]
        supervised = loss_towards(replace(targets, judged=judged), candidates, architecture)

        known = slice(self._old_class_count)
        scores, old_scores = candidates.scores()[..., known], old.scores()[..., known]
        open_cells = ~judged[..., known]
        # Not a number must reach the loss, and this function would raise at it.
        entropy = binary_cross_entropy(scores.nan_to_num(), old_scores, reduction="none")
        divergence = entropy - binary_cross_entropy(old_scores, old_scores, reduction="none")
        weight = (old_scores * open_cells).amax(dim=2)
        weight = weight.where(weight >= _FAINTEST_SCORE, 0)
        box = eiou_loss(candidates.xyxy.where(weight[..., None] > 0, 0), old.xyxy) * weight
        distillation = ((divergence * open_cells).sum() + box.sum()) / len(weight)
        drift = [
            (ours - theirs).float().square().mean() / theirs.float().square().mean().clamp(min=1e-6)
            for ours, theirs in zip(features, old_outputs[1], strict=True)
        ]
        return supervised + _WEIGHT * distillation + torch.stack(drift).mean()


def _classes_below(boxes: Boxes, class_id: int) -> Boxes:
    """Turns the boxes of this class and later ones into padding."""
    kept = boxes.class_ids < class_id
    return Boxes(boxes.pictures.where(kept, -1), boxes.class_ids.where(kept, -1), boxes.xyxy)


def _matching_proposals(proposals: Candidates, boxes: Boxes) -> Tensor:
    """Returns B x N flags for the proposals that show the same object as one of the boxes."""
    alike = paired_iou(proposals.xyxy[boxes.pictures], boxes.xyxy[:, None]) > _SAME_OBJECT_IOU
    pictures = torch.arange(len(proposals.xyxy), device=alike.device)
    return (boxes.pictures == pictures[:, None]).float() @ alike.float() > 0
