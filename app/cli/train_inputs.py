"""Turns the options of `train` into the model to start from and the data to learn from."""

import argparse
from collections.abc import Sequence
from dataclasses import replace

from app.cli.dataset_options import class_rules, read_datasets, share_of
from app.home.model_library import find_model
from detector.errors import UserError
from detector.labels.class_rules import ClassRules, apply_rules, class_index
from detector.labels.dataset import Dataset
from detector.labels.splits import hold_out
from detector.models.architecture import ARCHITECTURES, SIDE_MULTIPLE_PX, Architecture
from detector.models.card import Card
from detector.models.checkpoint import Model, load_model
from detector.models.pretrained import IMAGENET_WEIGHTS, load_imagenet_weights
from detector.training.loop import TrainingData
from detector.training.start import fresh_network, inherited_network

_DEFAULT_HOLDOUT = 0.1


def training_inputs(args: argparse.Namespace, *, resuming: bool) -> tuple[Model, TrainingData]:
    parent_path = find_model(args.parent) if args.parent else None
    parent = load_model(parent_path) if parent_path else None
    architecture = _architecture(args, parent)
    inherited = parent.card if parent else Card(architecture=architecture, classes=())
    datasets = read_datasets([*args.datasets, *args.val])
    listed = args.classes and ClassRules().names_for(n.strip() for n in args.classes.split(","))
    rules = class_rules(args, datasets, listed or inherited.classes)
    rules = [each.after(inherited.aliases) for each in rules]
    classes = listed or _classes_found(inherited, datasets, rules)
    mapped = [apply_rules(d, each, classes) for d, each in zip(datasets, rules, strict=True)]
    data = _split(args, mapped)

    if parent and parent_path:
        network, parent_name = inherited_network(parent, classes, args.seed), parent_path.stem
    else:
        network = fresh_network(architecture, len(classes), args.seed)
        parent_name = "" if args.scratch else IMAGENET_WEIGHTS.get(architecture.backbone, "")
        if parent_name and not resuming:
            load_imagenet_weights(network.backbone, parent_name)
    index = class_index(classes)
    credits = args.credit or [
        f"{dataset.root.absolute().name} ({len(dataset.images)} pictures)"
        for dataset in data.datasets
    ]
    card = Card(
        architecture=architecture,
        classes=classes,
        aliases={
            old: new
            for each in rules
            for old, new in each.renames.items()
            if new.casefold() in index and old not in index
        },
        parent=parent_name,
        training_data=(*inherited.training_data, *credits),
        licence="; ".join(filter(None, [inherited.licence, args.licence])),
        limits=tuple(args.limit),
    )
    return Model(network, card), data


def _architecture(args: argparse.Namespace, parent: Model | None) -> Architecture:
    changes = {
        "head": args.head,
        "levels": args.levels,
        "neck_channels": args.neck_channels,
        "window_px": args.crop,
    }
    changes = {name: value for name, value in changes.items() if value is not None}
    changes |= {name.replace("-", "_"): False for name in args.without}
    if args.crop and args.crop % SIDE_MULTIPLE_PX:
        raise UserError(f"--crop must be a multiple of {SIDE_MULTIPLE_PX}, such as 192 or 416.")
    if args.neck_channels and args.neck_channels % 2:
        raise UserError("--neck-channels must be even.")
    if parent is None:
        return replace(ARCHITECTURES[args.arch or "yolod-s"], **changes)
    own = parent.card.architecture
    if args.scratch or replace(own, name=args.arch or own.name, **changes) != own:
        raise UserError(
            f"--from keeps that model's network ({own.name}). Leave out the other network options."
        )
    return own


def _classes_found(
    inherited: Card, datasets: Sequence[Dataset], rules: Sequence[ClassRules]
) -> tuple[str, ...]:
    names = list(inherited.classes)
    for dataset, each in zip(datasets, rules, strict=True):
        names += each.names_for(name for name, count in dataset.box_counts().items() if count)
    return ClassRules().names_for(names)


def _split(args: argparse.Namespace, datasets: Sequence[Dataset]) -> TrainingData:
    given, scoring = datasets[: len(args.datasets)], datasets[len(args.datasets) :]
    held_out = [image for dataset in scoring for image in dataset.images]
    scored_paths = {image.path.resolve() for image in held_out}
    training = []
    for dataset in given:
        if any(image.path.resolve() in scored_paths for image in dataset.images):
            raise UserError(f"{dataset.root} holds pictures of the --val set. Keep the two apart.")
        share = share_of(dataset, args.holdout, given)
        kept, held = hold_out(dataset, _DEFAULT_HOLDOUT * (not scoring) if share is None else share)
        training.append(kept)
        held_out += held.images
    if not any(len(image.labels) for dataset in training for image in dataset.images):
        raise UserError("The training pictures hold no boxes, so there is nothing to learn.")
    if held_out and not any(len(image.labels) for image in held_out):
        raise UserError("The pictures set aside hold no boxes. Change --holdout, or use --val.")
    shares = [share_of(dataset, args.share, given) for dataset in given]
    if 0 in shares or sum(share or 0 for share in shares) > 1:
        raise UserError("Each --share must be above 0, and together they cannot exceed 1.")
    return TrainingData(training, shares, held_out)
