"""Turns the options of `train` into the model to start from."""

import argparse
import statistics
from collections.abc import Callable
from dataclasses import replace

import torch

from app.cli.options import number
from app.home.model_library import find_model
from detector.errors import UserError
from detector.inference.loading import open_model
from detector.models.architecture import ARCHITECTURES, Architecture
from detector.models.card import INPUT_SCALES, Card
from detector.models.checkpoint import Model
from detector.models.network import Network
from detector.models.pretrained import imagenet_weights_for, load_imagenet_weights
from detector.models.transfer import describe_transfer, inherit
from detector.training.data.anchors import cluster_anchors
from detector.training.data.batches import Batch
from detector.training.data.sampler import CropSampler
from detector.training.loop import TrainingData
from detector.training.plan import Plan
from detector.training.pruning import CROPS, can_prune, narrow

_IMAGENET = "imagenet"
_NARROWING_PX = 192
_SWITCHES = (
    "width", "activations", "attention", "context", "asff", "loss", "head", "levels",
    "neck_channels", "window_px",
)  # fmt: skip


def find_parent(args: argparse.Namespace) -> tuple[str, Model] | None:
    if args.parent and args.scratch:
        raise UserError("Give either --from or --scratch.")
    return None if args.parent in (None, _IMAGENET) else open_own_model(args.parent)


def open_own_model(name_or_file: str) -> tuple[str, Model]:
    path = find_model(name_or_file)
    model = open_model(path)
    if not isinstance(model, Model):
        raise UserError(
            f"{path.name} can be run but not retrained. Start from a Skytally or Darknet model."
        )
    return path.stem, model


def starting_model(
    args: argparse.Namespace,
    named_parent: tuple[str, Model] | None,
    data: TrainingData,
    aliases: dict[str, str],
    say: Callable[[str], None] | None,
) -> Model:
    """Without `say`, the weights stay random, as they are about to be replaced."""
    origin, parent = named_parent or ("", None)
    classes, seed = data.datasets[0].classes, args.seed or 0
    architecture = _architecture(args, parent)
    if parent:
        standardised = parent.network.architecture.imagenet_input
        architecture = replace(architecture, imagenet_input=standardised)
    elif args.parent == _IMAGENET:
        if not (origin := imagenet_weights_for(architecture)):
            raise UserError(
                "ImageNet weights fit only the full width, and not --arch slim. Leave out --from."
            )
        architecture = replace(architecture, imagenet_input=True)
    elif architecture.imagenet_input and not args.scratch:
        origin = imagenet_weights_for(architecture)
    scale = _input_scale(args, parent, data, architecture.window_px)
    if args.anchors:
        if architecture.head != "anchors":
            raise UserError(
                "This network has no anchors. Add --head anchors, or leave out --anchors."
            )
        anchors = cluster_anchors(data.datasets, args.anchors, scale, seed)
        architecture = replace(architecture, anchors=anchors)

    torch.manual_seed(seed)
    network = Network(architecture, len(classes))
    if say and parent and parent.card.classes == classes and can_prune(parent.network, network):
        plan = Plan(batch_size=CROPS, seed=seed)
        sampler = CropSampler(data.datasets, data.shares, _NARROWING_PX, scale, plan)
        pixels = Batch.of(sampler.crops(0, 0)).pixels
        narrow(parent.network, network, pixels.permute(0, 3, 1, 2) / 255)
        say(f"Narrowed {origin} to its most telling channels.")
    elif say and parent:
        filled = inherit(parent, network, classes)
        if not filled:
            raise UserError(
                f"Nothing in {origin} ({parent.network.architecture.name}) fits this network. "
                "Leave out --arch and --width, or --from."
            )
        say(describe_transfer(network, filled))
    elif say and origin:
        say(describe_transfer(network, load_imagenet_weights(network.backbone, origin)))

    credits = args.credit or [
        f"{dataset.root.absolute().name} ({len(dataset.images)} pictures)"
        for dataset in data.datasets
    ]
    sources = [each.card for each in (parent, data.teacher) if each]
    learnt_from = [*(line for card in sources for line in card.training_data), *credits]
    licences = filter(None, [*(card.licence for card in sources), args.licence])
    card = Card(
        architecture=architecture,
        classes=classes,
        input_scale=scale,
        aliases=aliases,
        parent=origin,
        training_data=tuple(dict.fromkeys(learnt_from)),
        licence="; ".join(dict.fromkeys(licences)),
        limits=tuple(args.limit),
    )
    return Model(network, card)


def _architecture(args: argparse.Namespace, parent: Model | None) -> Architecture:
    base = ARCHITECTURES[args.arch or "yolod-s"]
    if parent:
        own = parent.network.architecture
        base = own if args.arch in (None, own.name) else replace(base, width=own.width)
    changes = {name: value for name in _SWITCHES if (value := getattr(args, name)) is not None}
    try:
        return replace(base, **changes)
    except ValueError as error:
        raise UserError(f"These options make no network: {error}.") from None


def _input_scale(
    args: argparse.Namespace, parent: Model | None, data: TrainingData, window_px: int
) -> float:
    if args.scale is None:
        return parent.card.input_scale if parent else 1.0
    if args.scale == "fit":
        longest = statistics.median(max(i.size) for each in data.datasets for i in each.images)
        return round(min(max(window_px / longest, INPUT_SCALES[0]), INPUT_SCALES[1]), 4)
    try:
        return number(*INPUT_SCALES)(args.scale)
    except argparse.ArgumentTypeError as error:
        raise UserError(f"--scale {error}, or the word fit.") from None
