"""Saves and loads a model as one safetensors file: fp16 weights, their checksum and a card."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
import safetensors.torch
import torch
from torch import Tensor

from detector.atomic import write_atomically
from detector.models.card import Card, card_from, damaged, opened
from detector.models.network import Network

_HALF_LIMIT = torch.finfo(torch.float16).max
_Ranges = dict[str, Annotated[float, msgspec.Meta(gt=0)]]


@dataclass(frozen=True)
class Model:
    """A torch network with its card, which can be trained as well as run."""

    network: Network
    card: Card
    is_final: bool = False
    """Whether its weights have stopped changing, so that converting it for the CPU pays."""


def save_model(model: Model, path: Path) -> None:
    weights = {name: _compact(tensor) for name, tensor in model.network.state_dict().items()}
    metadata = model.card.to_metadata() | {"weights_sha256": _checksum(weights)}
    if ranges := model.network.int8_ranges:
        metadata["byte_ranges"] = msgspec.json.encode(ranges).decode()
    write_atomically(path, safetensors.torch.save(weights, metadata))


def replace_card(path: Path, card: Card, out: Path | None = None) -> None:
    """Gives a saved model another card, in place or in a copy at `out`."""
    save_model(Model(load_model(path).network, card), out or path)


def load_model(path: Path) -> Model:
    """Loads a model in fp32, and refuses a file that is damaged."""
    with opened(path, "pt") as file:
        metadata = file.metadata() or {}
        card = card_from(metadata, path)
        weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (no dict)
    if card.architecture is None:
        raise damaged(path, "its card describes no network")
    if metadata.get("weights_sha256") != _checksum(weights):
        raise damaged(path, "its weights do not match their checksum")
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise damaged(path, "some weights are not numbers")
    try:
        with torch.device("meta"):  # a card that describes a huge network must not allocate one
            network = Network(card.architecture, len(card.classes))
        # Copies, so that nothing maps the file any longer and it can be replaced.
        network.load_state_dict({name: x.clone() for name, x in weights.items()}, assign=True)
    except (RuntimeError, ValueError, IndexError):
        raise damaged(path, "its weights do not fit the network that it describes") from None
    try:
        network.int8_ranges = msgspec.json.decode(metadata.get("byte_ranges", "{}"), type=_Ranges)
    except msgspec.DecodeError:
        raise damaged(path, "its ranges for int8 are wrong") from None
    return Model(network.float().eval(), card)


def _compact(tensor: Tensor) -> Tensor:
    tensor = tensor.detach().cpu().contiguous()
    # Running variances can be too small or too large for half precision, and vectors cost little.
    fits = tensor.ndim > 1 and tensor.abs().max() < _HALF_LIMIT
    return tensor.half() if fits else tensor


def _checksum(weights: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(weights[name].reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()
