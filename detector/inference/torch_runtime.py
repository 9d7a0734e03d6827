"""Runs a network in torch, on the CPU or on Apple's GPU."""

import copy
from collections.abc import Callable

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from detector.boxes import Detections
from detector.devices import Device, describe_device
from detector.errors import Cancelled
from detector.images import Picture
from detector.inference.runtime import TileByTileRuntime, padded, require_numbers
from detector.inference.stage_timer import end_stage
from detector.inference.tiling import TILE_PX
from detector.models.blocks import normalised_convolutions
from detector.models.decoding import decode
from detector.models.network import Network


class TorchRuntime(TileByTileRuntime):
    def __init__(self, network: Network, device: Device, cancelled: Callable[[], bool]) -> None:
        super().__init__(describe_device(device), (TILE_PX, TILE_PX), device, cancelled)
        self._network = for_inference(network)
        self._network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        make_cancellable(self._network, cancelled)

    @torch.inference_mode()
    def propose(self, picture: Picture, min_score: float) -> Detections:
        pixels = torch.from_numpy(padded(picture)).to(self._device)
        x = pixels[None].permute(0, 3, 1, 2) / 255
        end_stage("preprocess")
        maps = self._network(x.contiguous(memory_format=torch.channels_last))
        require_numbers(all(raw.isfinite().all() for raw in maps))
        end_stage("network")
        candidates = decode(maps, self._network.architecture, self._network.strides)
        return Detections(*candidates.best_above(min_score))


def for_inference(network: Network) -> Network:
    """Returns a copy with each batch normalisation folded into its convolution."""
    network = copy.deepcopy(network).eval()
    for parent, (conv_name, conv), (norm_name, norm) in normalised_convolutions(network):
        setattr(parent, conv_name, fuse_conv_bn_eval(conv, norm))
        setattr(parent, norm_name, nn.Identity())
    return network


def make_cancellable(network: nn.Module, cancelled: Callable[[], bool]) -> None:
    """Makes the network raise `Cancelled` between layers, as a tile can take a CPU many seconds."""

    def check(*_: object) -> None:
        if cancelled():
            raise Cancelled

    for module in network.modules():
        if isinstance(module, nn.Conv2d | nn.Linear):
            module.register_forward_pre_hook(check)
