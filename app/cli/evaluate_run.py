"""Turns the options of `eval` into scores."""

import argparse
from collections.abc import Sequence
from dataclasses import replace

from app.cli.dataset_options import class_rules, read_sound_datasets
from app.cli.output import ProgressLines, say
from app.home.model_library import find_model
from detector.errors import UserError
from detector.inference.loading import open_model
from detector.inference.predictor import Predictor
from detector.labels.class_rules import ClassRules, apply_rules, class_index
from detector.labels.dataset import Dataset, LabelledImage
from detector.labels.splits import divide
from detector.labels.subsets import with_distance
from detector.training.scoring.evaluation import examine
from detector.training.scoring.scores import Scores, score


def score_models(args: argparse.Namespace) -> tuple[Scores, Scores | None, list[str]]:
    """The model's scores, those of `--against` on the same classes, and the classes left out."""
    names = [args.model, *filter(None, [args.against])]
    models = [open_model(find_model(name)) for name in names]
    (dataset,) = read_sound_datasets([args.dataset], args, say)
    (rules,) = class_rules(args, [dataset], [n for model in models for n in model.card.classes])
    rules = rules.after(models[0].card.aliases)
    known = [class_index(rules.names_for(model.card.classes)) for model in models]
    classes = [n for n in rules.names_for(models[0].card.classes) if n.casefold() in known[-1]]
    unknown = _unknown_classes(dataset, rules, classes)
    dropping = replace(rules, dropped=rules.dropped | {name.casefold() for name in unknown})
    images = _chosen_part(with_distance(apply_rules(dataset, dropping, classes), args.far_px), args)

    index, progress = class_index(classes), ProgressLines()
    results = []
    for model in models:
        found = examine(
            Predictor(model, args.device, notify=say),
            images,
            [index.get((rules.name_for(name) or "").casefold()) for name in model.card.classes],
            lambda done: progress(f"{done} of {len(images)} pictures"),
        )
        results.append(score(found, images, classes, args.conf or model.card.threshold))
        if args.plots and model is models[0]:
            from detector.training.scoring.plots import write_plots

            write_plots(args.plots, found, images, classes, results[0].threshold)
    return results[0], results[1] if args.against else None, unknown


def _unknown_classes(dataset: Dataset, rules: ClassRules, classes: Sequence[str]) -> list[str]:
    boxed = rules.names_for(name for name, count in dataset.box_counts().items() if count)
    unknown = [name for name in boxed if name.casefold() not in class_index(classes)]
    if unknown and len(unknown) == len(boxed):
        raise UserError(
            f"The model knows none of this dataset's classes ({', '.join(unknown)}). "
            f"Use --map to match them with its own ({', '.join(classes)})."
        )
    if unknown:
        say(f"Not scored, as a model has no such class: {', '.join(unknown)}")
    return unknown


def _chosen_part(dataset: Dataset, args: argparse.Namespace) -> Sequence[LabelledImage]:
    parts = divide(dataset, args.holdout or 0, args.test or 0)
    present = [name for name, part in reversed(parts.items()) if part.images]
    split = args.split or present[0]
    if split == "all":
        return dataset.images
    if split not in present:
        raise UserError(f"{dataset.root} has no {split} part, only {', '.join(present)}.")
    if len(present) > 1:
        say(f"Scoring its {split} part; --split chooses another")
    return parts[split].images
