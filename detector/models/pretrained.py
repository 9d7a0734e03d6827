"""ImageNet weights for a backbone: the only download, made when a training run needs it."""

import os

import torch
from torch import nn

from detector.errors import UserError
from detector.models.backbones import Backbone
from detector.models.blocks import normalised_convolutions

IMAGENET_WEIGHTS = {"resnet18": "timm/resnet18.a1_in1k"}
_WEIGHT_RMS = 0.08


def load_imagenet_weights(backbone: Backbone, name: str) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import timm

    try:
        donor = timm.create_model(name.removeprefix("timm/"), pretrained=True)
    except Exception as error:  # the hub and its HTTP client share no base class
        raise UserError(
            f"The ImageNet weights {name} could not be downloaded "
            f"({type(error).__name__}). Connect to the internet once, or train with "
            "--from starter or --scratch."
        ) from None
    for ours, theirs in (
        ("0.0", "conv1"), ("0.1", "bn1"), ("1", "layer1"), ("2", "layer2"), ("3", "layer3")
    ):  # fmt: skip
        weights = donor.get_submodule(theirs).state_dict()
        backbone.stages.get_submodule(ours).load_state_dict(weights)
    _even_out(backbone)


@torch.no_grad()
def _even_out(backbone: nn.Module) -> None:
    """Shrinks the weights without changing what they compute.

    timm's are ten times the size of new ones, so at one learning rate they would hardly move.
    """
    for _, (_, conv), (_, norm) in normalised_convolutions(backbone):
        assert norm.running_mean is not None and norm.running_var is not None
        factor = _WEIGHT_RMS / conv.weight.square().mean().sqrt()
        conv.weight.mul_(factor)
        norm.running_mean.mul_(factor)
        norm.running_var.mul_(factor**2)
