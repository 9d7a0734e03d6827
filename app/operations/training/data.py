"""Divides datasets into the pictures to learn from and those to score on."""

from collections.abc import Sequence
from pathlib import Path

from app.operations.training.datasets import class_rules, read_sound_datasets, share_of
from app.operations.training.settings import DEFAULT_HOLDOUT, TrainingSettings
from app.system.threads.progress import Notify
from detector.errors import UserError
from detector.labels.class_rules import ClassRules, apply_rules, class_index
from detector.labels.dataset import Dataset, LabelledImage
from detector.labels.splits import divide
from detector.labels.subsets import with_distance
from detector.models.card import Card
from detector.training.loop import TrainingData


def training_data(
    paths: Sequence[Path], settings: TrainingSettings, parent: Card | None, say: Notify
) -> tuple[TrainingData, dict[str, str]]:
    """Returns the data in terms of the new model's classes, and the aliases of those classes."""
    datasets = read_sound_datasets([*paths, *settings.val], settings, say)
    known = parent.classes if parent else ()
    listed = ClassRules().names_for(settings.classes)
    rules = class_rules(settings, datasets, listed or known)
    inherited = {
        alias: name
        for alias, name in (parent.aliases if parent else {}).items()
        if alias not in class_index(listed)
    }
    for dataset, each in zip(datasets, rules, strict=True):
        for name in dataset.classes:
            if name.casefold() in inherited.keys() - each.renames.keys():
                say(f"{dataset.root}: {name} counts as {inherited[name.casefold()]}, as for --from")
    rules = [each.after(inherited) for each in rules]
    found = [
        name
        for dataset, each in zip(datasets, rules, strict=True)
        for name in each.names_for(name for name, count in dataset.box_counts().items() if count)
    ]
    classes = listed or ClassRules().names_for([*known, *found])
    mapped = [
        with_distance(apply_rules(dataset, each, classes), settings.far_px)
        for dataset, each in zip(datasets, rules, strict=True)
    ]
    index = class_index(classes)
    aliases = {
        old: new
        for each in rules
        for old, new in each.renames.items()
        if new.casefold() in index and old not in index
    }
    return _split(mapped[: len(paths)], mapped[len(paths) :], settings, say), aliases


def _split(
    given: Sequence[Dataset], scoring: Sequence[Dataset], settings: TrainingSettings, say: Notify
) -> TrainingData:
    held_out = [image for dataset in scoring for image in dataset.images]
    scored_paths = {image.path.resolve() for image in held_out}
    training: list[Dataset] = []
    test: list[LabelledImage] = []
    for dataset in given:
        asked = share_of(dataset, settings.holdout, given)
        holdout = (0 if scoring else DEFAULT_HOLDOUT) if asked is None else asked
        parts = divide(dataset, holdout, settings.test or 0)
        kept, held, tested = parts["train"], parts["val"].images, parts["test"].images
        if not kept.images:
            raise UserError(
                f"{dataset.root} has only val and test pictures, so none to learn from."
            )
        if any(image.path.resolve() in scored_paths for image in kept.images):
            raise UserError(f"{dataset.root} holds pictures of the --val set. Keep the two apart.")
        if shared := {i.flight for i in kept.images} & {i.flight for i in (*held, *tested)}:
            say(
                f"{dataset.root}: by their names, pictures of one video ({min(shared)}) are both "
                "learnt from and scored on. If so the scores flatter. A separate set to score "
                "on, or tags.csv, avoids it."
            )
        training.append(kept)
        held_out += [image for image in held if image.path.resolve() not in scored_paths]
        test += tested
    if not any(len(image.labels) for dataset in training for image in dataset.images):
        raise UserError("The training pictures hold no boxes, so there is nothing to learn.")
    if held_out and not any(len(image.labels) for image in held_out):
        raise UserError(
            "The pictures set aside hold no boxes. Label more of them.",
            command_hint="Or change --holdout, or use --val.",
        )
    shares = [share_of(dataset, settings.share, given) for dataset in given]
    if 0 in shares or sum(share or 0 for share in shares) > 1:
        raise UserError("Each --share must be above 0, and together they cannot exceed 1.")
    return TrainingData(training, shares, held_out, test)
