"""Copies what fits from one network into another, and says what did not."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from detector.labels.class_rules import class_index
from detector.models.blocks import Conv, normalised_convolutions
from detector.models.checkpoint import Model
from detector.models.network import Network

Layer = dict[str, Tensor]
"""The state of a convolution ("0.") and its normalisation ("1.")."""

_NAMES_SHOWN = 12


def layers_of(module: nn.Module) -> list[Layer]:
    """Returns the state of each convolution and its normalisation in a module, in order."""
    return [layer.state_dict() for layer in _layers(module)]


def copy_layers(layers: Sequence[Layer], into: nn.Module) -> set[nn.Module]:
    """Copies layers in order where their shapes agree, and returns the convolutions filled."""
    filled = set()
    for ours, theirs in zip(_layers(into), layers, strict=False):
        if ours[0].weight.shape == theirs["0.weight"].shape:
            ours.load_state_dict(theirs)
            filled.add(ours[0])
    return filled


@torch.no_grad()
def inherit(parent: Model, network: Network, classes: Sequence[str]) -> set[nn.Module]:
    """Copies the parent's weights that fit, and returns the convolutions filled.

    Classes that the parent knew keep their outputs.
    """
    filled: set[nn.Module] = set()
    old = parent.network
    if _family(old) == _family(network):
        for theirs, ours in zip(old.backbone.stages, network.backbone.stages, strict=True):
            filled |= copy_layers(layers_of(theirs), ours)
    old_modules = dict(old.named_modules())
    if filled and old.architecture.neck == network.architecture.neck:
        for name, module in network.named_modules():
            twin = old_modules.get(name)
            own_part = not name.startswith("backbone") and not name.endswith(".predict")
            if (
                own_part
                and twin is not None
                and _is_unit(module)
                and _shapes(module) == _shapes(twin)
            ):
                module.load_state_dict(twin.state_dict())
                filled |= set(module.modules())
    old_ids = class_index(parent.card.classes)
    for head, old_head in zip(network.heads, old.heads, strict=False):
        same_layout = (head.slots, head.leading) == (old_head.slots, old_head.leading)
        if head.hidden[0] in filled and same_layout:
            filled.add(head.predict)
            for rows, old_rows in zip(head.rows(), old_head.rows(), strict=True):
                rows[:, : head.leading] = old_rows[:, : head.leading]
                for name, class_id in class_index(classes).items():
                    if name in old_ids:
                        rows[:, head.leading + class_id] = old_rows[:, head.leading + old_ids[name]]
    return filled


def describe_transfer(network: Network, filled: set[nn.Module]) -> str:
    """Returns a sentence for the user that says which layers were filled."""
    convolutions = {
        name: module
        for name, module in network.named_modules()
        if isinstance(module, nn.Conv1d | nn.Conv2d)
    }
    parts = []
    for part, members in itertools.groupby(convolutions, lambda name: name.split(".")[0]):
        taken = [convolutions[name] in filled for name in members]
        parts.append(f"{part} {sum(taken)}/{len(taken)}")
    fresh = [name.removesuffix(".0") for name, each in convolutions.items() if each not in filled]
    more = f" and {len(fresh) - _NAMES_SHOWN} more" if len(fresh) > _NAMES_SHOWN else ""
    left = ", ".join(fresh[:_NAMES_SHOWN]) or "none"
    return f"Layers transferred: {', '.join(parts)}. Not transferred: {left}{more}."


def _layers(module: nn.Module) -> list[nn.Sequential]:
    return [nn.Sequential(c, n) for _, (_, c), (_, n) in normalised_convolutions(module)]


def _family(network: Network) -> str:
    return network.architecture.backbone.replace("uav-darknet", "darknet53")


def _is_unit(module: nn.Module) -> bool:
    """Returns whether a module is copied whole: a convolution with its normalisation, if any."""
    if isinstance(module, nn.Conv2d):
        return module.bias is not None
    return isinstance(module, nn.Conv1d | Conv)


def _shapes(module: nn.Module) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in module.state_dict().items()}
