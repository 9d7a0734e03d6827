"""Builds the model that a training run starts from."""

import statistics
from dataclasses import replace

import torch

from app.home.model_library import find_model
from app.operations.training.settings import TrainingSettings
from app.system.threads.progress import Notify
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
from detector.training.pruning import FITTING_CROPS, can_prune, prune_channels

_IMAGENET = "imagenet"
_PRUNING_CROP_PX = 192
_ARCHITECTURE_FIELDS = (
    "width", "activations", "attention", "context", "asff", "loss", "head", "levels",
    "neck_channels", "window_px",
)  # fmt: skip


def find_parent(settings: TrainingSettings) -> tuple[str, Model] | None:
    """Returns the name and weights of the model to start from, if the settings name one."""
    if settings.parent and settings.scratch:
        raise UserError("Give either --from or --scratch.")
    return None if settings.parent in (None, _IMAGENET) else open_own_model(settings.parent)


def open_own_model(name_or_file: str) -> tuple[str, Model]:
    """Returns a model's name and weights. Refuses one that can only be run, such as ONNX."""
    path = find_model(name_or_file)
    model = open_model(path)
    if not isinstance(model, Model):
        raise UserError(
            f"{path.name} can be run but not retrained. Start from a Skytally or Darknet model."
        )
    return path.stem, model


def starting_model(
    settings: TrainingSettings,
    named_parent: tuple[str, Model] | None,
    data: TrainingData,
    aliases: dict[str, str],
    say: Notify | None,
) -> Model:
    """Builds the network and its card, and fills it from the parent or from ImageNet weights.
    Without `say` the weights stay random, for a caller that is about to replace them."""
    origin, parent = named_parent or ("", None)
    classes, seed = data.datasets[0].classes, settings.seed or 0
    architecture = _architecture(settings, parent)
    if parent:
        standardised = parent.network.architecture.imagenet_input
        architecture = replace(architecture, imagenet_input=standardised)
    elif settings.parent == _IMAGENET:
        if not (origin := imagenet_weights_for(architecture)):
            raise UserError(
                "ImageNet weights fit only the full width, and not slim or tiny. Start from "
                "other weights.",
                command_hint="Leave out --from.",
            )
        architecture = replace(architecture, imagenet_input=True)
    elif architecture.imagenet_input and not settings.scratch:
        origin = imagenet_weights_for(architecture)
    scale = _input_scale(settings, parent, data, architecture.window_px)
    if settings.anchors:
        if architecture.head != "anchors":
            raise UserError(
                "This network has no anchors. Add --head anchors, or leave out --anchors."
            )
        anchors = cluster_anchors(data.datasets, settings.anchors, scale, seed)
        architecture = replace(architecture, anchors=anchors)

    torch.manual_seed(seed)
    network = Network(architecture, len(classes))
    if say and parent and parent.card.classes == classes and can_prune(parent.network, network):
        plan = Plan(batch_size=FITTING_CROPS, seed=seed)
        sampler = CropSampler(data.datasets, data.shares, _PRUNING_CROP_PX, scale, plan)
        pixels = Batch.of(sampler.crops(0, 0)).pixels
        prune_channels(parent.network, network, pixels.permute(0, 3, 1, 2) / 255)
        say(f"Narrowed {origin} to its most telling channels.")
    elif say and parent:
        filled = inherit(parent, network, classes)
        if not filled:
            raise UserError(
                f"Nothing in {origin} ({parent.network.architecture.name}) fits this network. "
                "Choose another of either.",
                command_hint="Leave out --arch and --width, or --from.",
            )
        say(describe_transfer(network, filled))
    elif say and origin:
        say(describe_transfer(network, load_imagenet_weights(network.backbone, origin)))

    credits = settings.credit or [
        f"{dataset.root.absolute().name} ({len(dataset.images)} pictures)"
        for dataset in data.datasets
    ]
    sources = [each.card for each in (parent, data.teacher) if each]
    learnt_from = [*(line for card in sources for line in card.training_data), *credits]
    licences = filter(None, [*(card.licence for card in sources), settings.licence])
    card = Card(
        architecture=architecture,
        classes=classes,
        input_scale=scale,
        aliases=aliases,
        parent=origin,
        training_data=tuple(dict.fromkeys(learnt_from)),
        licence="; ".join(dict.fromkeys(licences)),
        limits=settings.limit,
    )
    return Model(network, card)


def _architecture(settings: TrainingSettings, parent: Model | None) -> Architecture:
    base = ARCHITECTURES[settings.arch or "yolod-s"]
    if parent:
        own = parent.network.architecture
        base = own if settings.arch in (None, own.name) else replace(base, width=own.width)
    changes = {
        name: value
        for name in _ARCHITECTURE_FIELDS
        if (value := getattr(settings, name)) is not None
    }
    try:
        return replace(base, **changes)
    except ValueError as error:
        raise UserError(f"These options make no network: {error}.") from None


def _input_scale(
    settings: TrainingSettings, parent: Model | None, data: TrainingData, window_px: int
) -> float:
    if settings.scale is None:
        return parent.card.input_scale if parent else 1.0
    if settings.scale == "fit":
        longest = statistics.median(max(i.size) for each in data.datasets for i in each.images)
        return round(min(max(window_px / longest, INPUT_SCALES[0]), INPUT_SCALES[1]), 4)
    return settings.scale
