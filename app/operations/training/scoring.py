"""Scores a model on a labelled dataset, alone or against another."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from app.home.model_library import find_model, open_for_detection
from app.operations.training.datasets import class_rules, read_sound_datasets
from app.operations.training.settings import DatasetSettings
from app.system.threads.progress import Notify
from detector.errors import UserError
from detector.inference.predictor import Predictor
from detector.labels.class_rules import ClassRules, apply_rules, class_index
from detector.labels.dataset import Dataset, LabelledImage
from detector.labels.splits import divide
from detector.labels.subsets import with_distance
from detector.training.scoring.evaluation import predict_all
from detector.training.scoring.scores import Scores, score


@dataclass(frozen=True, kw_only=True)
class ScoringSettings(DatasetSettings):
    """Each field is an option of `skytally eval`, whose `--help` explains it."""

    model: str | None = None
    against: str | None = None
    conf: float | None = None
    device: str = "auto"
    plots: Path | None = None
    split: str | None = None
    holdout: float | None = None
    test: float | None = None


def score_models(
    path: Path, settings: ScoringSettings, say: Notify, progress: Notify
) -> tuple[Scores, Scores | None, list[str]]:
    """Returns the model's scores, those of `against` on the same classes, and the names of the
    classes that were left out."""
    names = [settings.model, *filter(None, [settings.against])]
    models = [open_for_detection(find_model(name)) for name in names]
    (dataset,) = read_sound_datasets([path], settings, say)
    (rules,) = class_rules(settings, [dataset], [n for model in models for n in model.card.classes])
    rules = rules.after(models[0].card.aliases)
    known = [class_index(rules.names_for(model.card.classes)) for model in models]
    classes = [n for n in rules.names_for(models[0].card.classes) if n.casefold() in known[-1]]
    unknown = _unknown_classes(dataset, rules, classes)
    if unknown:
        say(f"Not scored, as a model has no such class: {', '.join(unknown)}")
    dropping = replace(rules, dropped=rules.dropped | {name.casefold() for name in unknown})
    mapped = with_distance(apply_rules(dataset, dropping, classes), settings.far_px)
    images = _chosen_part(mapped, settings, say)

    index = class_index(classes)
    results = []
    for model in models:
        found = predict_all(
            Predictor(model, settings.device, notify=say),
            images,
            [index.get((rules.name_for(name) or "").casefold()) for name in model.card.classes],
            lambda done: progress(f"{done} of {len(images)} pictures"),
        )
        results.append(score(found, images, classes, settings.conf or model.card.threshold))
        if settings.plots and model is models[0]:
            from detector.training.scoring.plots import write_plots

            write_plots(settings.plots, found, images, classes, results[0].threshold)
    return results[0], results[1] if settings.against else None, unknown


def scores_json(scores: Scores) -> dict[str, Any]:
    """Returns the overall figures at the top level, beside those by class, size and subset."""
    rest = asdict(scores)
    return rest.pop("overall") | rest


def _unknown_classes(dataset: Dataset, rules: ClassRules, classes: Sequence[str]) -> list[str]:
    boxed = rules.names_for(name for name, count in dataset.box_counts().items() if count)
    unknown = [name for name in boxed if name.casefold() not in class_index(classes)]
    if unknown and len(unknown) == len(boxed):
        raise UserError(
            f"The model knows none of this dataset's classes ({', '.join(unknown)}). "
            f"Use --map to match them with its own ({', '.join(classes)})."
        )
    return unknown


def _chosen_part(
    dataset: Dataset, settings: ScoringSettings, say: Notify
) -> Sequence[LabelledImage]:
    parts = divide(dataset, settings.holdout or 0, settings.test or 0)
    present = [name for name, part in reversed(parts.items()) if part.images]
    split = settings.split or present[0]
    if split == "all":
        return dataset.images
    if split not in present:
        raise UserError(f"{dataset.root} has no {split} part, only {', '.join(present)}.")
    if len(present) > 1:
        say(f"Scoring its {split} part; --split chooses another")
    return parts[split].images
