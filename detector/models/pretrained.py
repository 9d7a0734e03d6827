"""Downloads ImageNet weights for a backbone, when a training run needs them."""

import os
import re
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from detector.errors import UserError
from detector.models.architecture import Architecture
from detector.models.backbones import Backbone
from detector.models.blocks import normalised_convolutions
from detector.models.transfer import Layer, copy_layers, layers_of

DETR = "facebook/detr-resnet-50"  # its backbone went on from ImageNet to COCO's people and cars
DETR_BACKBONE = "model.backbone.conv_encoder.model."
_WEIGHTS = {
    "resnet18": "timm/resnet18.a1_in1k",
    "resnet50": DETR,
    "darknet53": "timm/darknet53.c2ns_in1k",
    "uav-darknet": "timm/darknet53.c2ns_in1k",
    "cspdarknet53": "timm/cspdarknet53.ra_in1k",
}
_WEIGHT_RMS = 0.08


def imagenet_weights_for(architecture: Architecture) -> str:
    """Returns the name of the backbone's ImageNet weights, or an empty text if it has none."""
    return _WEIGHTS.get(architecture.backbone, "") if architecture.width == 1 else ""


def load_imagenet_weights(backbone: Backbone, name: str) -> set[nn.Module]:
    """Copies the named weights into the backbone, and returns the convolutions that were filled."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        donor = _download(name)
    except Exception as error:  # the hub and its HTTP client share no base class
        raise UserError(
            f"The ImageNet weights {name} could not be downloaded ({type(error).__name__}). "
            "Connect to the internet once, or start from other weights.",
            command_hint="Those are --from MODEL and --scratch.",
        ) from None
    filled: set[nn.Module] = set()
    for stage, layers in zip(backbone.stages, _stages_of(donor), strict=True):
        filled |= copy_layers(layers, stage)
    _rescale_weights(backbone, filled)
    return filled


def _download(name: str) -> nn.Module:
    import timm
    from huggingface_hub import hf_hub_download

    if name != DETR:
        return timm.create_model(name.removeprefix("timm/"), pretrained=True)
    donor = timm.create_model("resnet50")
    weights = load_file(hf_hub_download(name, "model.safetensors"))
    used = [key for key in donor.state_dict() if not re.search("^(layer4|fc)|tracked$", key)]
    donor.load_state_dict({key: weights[DETR_BACKBONE + key] for key in used}, strict=False)
    return donor


def _stages_of(donor: Any) -> list[list[Layer]]:
    if hasattr(donor, "layer1"):
        stem = nn.Sequential(donor.conv1, donor.bn1)
        return [layers_of(part) for part in (stem, donor.layer1, donor.layer2, donor.layer3)]
    return [
        _csp_layers(part) if hasattr(part, "conv_exp") else layers_of(part)
        for part in (donor.stem, *donor.stages)
    ]


def _csp_layers(stage: nn.Module) -> list[Layer]:
    """Reorders timm's layers, which start both branches as one and join them in the other order."""
    down, both, *through, join = layers_of(stage)

    def half(which: int) -> Layer:
        return {name: x.chunk(2)[which] if x.ndim else x for name, x in both.items()}

    weight: Tensor = join["0.weight"]
    swapped = join | {"0.weight": weight.roll(weight.shape[1] // 2, dims=1)}
    return [down, half(0), half(1), *through, swapped]


@torch.no_grad()
def _rescale_weights(backbone: nn.Module, filled: set[nn.Module]) -> None:
    """Rescales the weights without changing what they compute.

    ResNet's are ten times the size of new ones, so at one learning rate they would hardly move.
    """
    for _, (_, conv), (_, norm) in normalised_convolutions(backbone):
        assert norm.running_mean is not None and norm.running_var is not None
        factor = _WEIGHT_RMS / conv.weight.square().mean().sqrt()
        if conv in filled and factor < 1:
            conv.weight.mul_(factor)
            norm.running_mean.mul_(factor)
            norm.running_var.mul_(factor**2)
