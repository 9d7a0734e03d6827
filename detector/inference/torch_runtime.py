"""Runs a network in torch, on the CPU or on Apple's GPU."""

import copy
from collections.abc import Callable

import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from detector.boxes import Detections
from detector.devices import describe_device
from detector.images import Picture
from detector.inference.runtime import PADDING_GREY, make_cancellable
from detector.inference.stage_timer import lap
from detector.inference.tiling import TILE_PX
from detector.models.architecture import SIDE_MULTIPLE_PX
from detector.models.blocks import normalised_convolutions
from detector.models.decoding import decode
from detector.models.network import Network


class TorchRuntime:
    def __init__(
        self, network: Network, device: torch.device, cancelled: Callable[[], bool]
    ) -> None:
        self._device = device
        self._network = for_inference(network)
        self._network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.name = describe_device(device)
        self.tile_size = (TILE_PX, TILE_PX)
        make_cancellable(self._network, cancelled)

    @torch.inference_mode()
    def propose(self, picture: Picture, min_score: float) -> Detections:
        """Each cell's box and best class, duplicates included."""
        height, width, _ = picture.shape
        pixels = torch.from_numpy(picture.copy()).to(self._device)
        x = pixels[None].permute(0, 3, 1, 2) / 255
        padding = (0, -width % SIDE_MULTIPLE_PX, 0, -height % SIDE_MULTIPLE_PX)
        x = functional.pad(x, padding, value=PADDING_GREY / 255)
        lap("preprocess")
        maps = self._network(x.contiguous(memory_format=torch.channels_last))
        if not all(raw.isfinite().all() for raw in maps):
            raise FloatingPointError("the network's results are not numbers")
        lap("network")
        candidates = decode(maps, self._network.architecture, self._network.strides)
        return Detections(*candidates.best_above(min_score))


def for_inference(network: Network) -> Network:
    """A copy with each normalisation folded into its convolution."""
    network = copy.deepcopy(network).eval()
    for parent, (conv_name, conv), (norm_name, norm) in normalised_convolutions(network):
        setattr(parent, conv_name, fuse_conv_bn_eval(conv, norm))
        setattr(parent, norm_name, nn.Identity())
    return network
