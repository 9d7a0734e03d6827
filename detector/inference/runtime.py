"""What the predictor asks of whatever runs a network."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import nn

from detector.boxes import Detections
from detector.errors import Cancelled
from detector.images import Picture
from detector.models.architecture import SIDE_MULTIPLE_PX
from detector.models.card import Card

PADDING_GREY = 114


class Runtime(Protocol):
    tile_size: tuple[int, int]
    """The largest width and height that it takes."""

    @property
    def name(self) -> str:
        """The device, as shown to the operator."""

    def propose(self, picture: Picture, min_score: float) -> Detections:
        """Boxes in the picture's pixels, duplicates included."""


@dataclass(frozen=True)
class ForeignModel:
    """A model that Skytally can run but not retrain."""

    card: Card
    start: Callable[[torch.device, Callable[[], bool]], Runtime]
    """Takes the device, and a function that says when to give up."""


def padded_side(side_px: int) -> int:
    return side_px + -side_px % SIDE_MULTIPLE_PX


def make_cancellable(network: nn.Module, cancelled: Callable[[], bool]) -> None:
    """A tile can take many seconds on a CPU, and one layer a fraction of a second."""

    def check(*_: object) -> None:
        if cancelled():
            raise Cancelled

    for module in network.modules():
        if isinstance(module, nn.Conv2d | nn.Linear):
            module.register_forward_pre_hook(check)
