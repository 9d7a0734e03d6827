"""Opens a run's flights, datasets and unlabelled footage, and settles the new model's classes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from app.flight.ingest.importing import import_flight
from app.flight.ingest.recordings import VIDEO_SUFFIXES, footage_under, read_recordings
from app.flight.labelling.corrections import Corrections
from app.flight.review.review import Review
from app.flight.store.database import is_flight
from app.system.threads.progress import Notify
from detector.errors import UserError
from detector.labels.class_rules import ClassRules, apply_rules, class_index
from detector.labels.dataset import Dataset
from detector.labels.formats import NoLabels, read_dataset
from detector.labels.synonyms import plain_synonyms
from detector.models.card import Card

MOST_CLASSES = 200


@dataclass
class RunSources:
    """Everything that one run learns from, opened and brought to one list of classes."""

    flights: dict[Path, Path] = field(default_factory=dict)
    """The folder of a flight for each source that is footage."""
    datasets: dict[Path, Dataset] = field(default_factory=dict)
    """The datasets, with their labels mapped to `classes`."""
    classes: tuple[str, ...] = ()
    synonyms: dict[str, str] = field(default_factory=dict)

    def class_id(self, name: str) -> int | None:
        name = self.synonyms.get(name.casefold(), name)
        return class_index(self.classes).get(name.casefold())


def open_sources(
    given: Sequence[Path], earlier: Sequence[Path], card: Card, scratch: Path | None, say: Notify
) -> RunSources:
    """Opens the sources that were given, and the earlier ones to replay. An earlier one that can no
    longer be read is left out, and so is unlabelled footage if there is no `scratch` for it."""
    sources = RunSources(classes=card.classes, synonyms=dict(card.former_classes))
    for number, path in enumerate([*given, *earlier]):
        try:
            opened = _open(path, scratch and scratch / f"flight-{number}", say)
        except UserError as error:
            if path in given:
                raise
            say(f"Not replayed: {error}")
            continue
        if isinstance(opened, Dataset):
            sources.datasets[path] = opened
        elif opened:
            sources.flights[path] = opened
    for folder in sources.flights.values():
        _add_classes(sources, _labelled_classes(folder), {}, say)
    aliases: dict[str, str] = {}
    for dataset in sources.datasets.values():
        boxed = [name for name, count in dataset.box_counts().items() if count]
        aliases |= _add_classes(sources, boxed, card.aliases, say)
    if len(sources.classes) > MOST_CLASSES:
        raise UserError(f"That would make over {MOST_CLASSES} classes. Choose fewer datasets.")
    rules = ClassRules(aliases | sources.synonyms)
    for path, dataset in sources.datasets.items():
        boxed = [name for name, count in dataset.box_counts().items() if count]
        unlabelled = class_index(sources.classes).keys() - class_index(rules.names_for(boxed))
        own = ClassRules(rules.renames, unlabelled=frozenset(unlabelled))
        sources.datasets[path] = apply_rules(dataset, own, sources.classes)
    return sources


def _open(path: Path, spare_folder: Path | None, say: Notify) -> Path | Dataset | None:
    if is_flight(path):
        with Review(path) as review:
            for segment in review.flight.segments:
                segment.locate(review.flight.folder)
        return path
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        try:
            dataset = read_dataset(path)
        except NoLabels:
            pass
        else:
            for problem in (each for each in dataset.problems if each.serious):
                raise UserError(problem.text, f"`skytally dataset {path}` lists all problems.")
            if not dataset.images:
                raise UserError(f"{path}: no label has its picture. Put them in one folder.")
            return dataset
    if spare_folder:
        import_flight(spare_folder, read_recordings(footage_under(path), say))
        say(f"{path.name} has no labels, so the model will label it for itself.")
    return spare_folder


def _labelled_classes(folder: Path) -> list[str]:
    with Review(folder) as review:
        frames = Corrections(review).frames.values()
        decisions = review.sightings.decisions.values()
        names = [each.class_name for each in decisions if each.standing == "confirmed"]
        return [*names, *(label.class_name for frame in frames for label in frame.labels)]


def _add_classes(
    sources: RunSources, names: Sequence[str], aliases: dict[str, str], say: Notify
) -> dict[str, str]:
    """Adds each name as a new class, unless it is a synonym or an alias of an old one. Returns the
    aliases that applied."""
    applied = {}
    for name in dict.fromkeys(names):
        key = name.casefold()
        if sources.class_id(name) is not None:
            continue
        if synonym := plain_synonyms([name], sources.classes):
            sources.synonyms |= synonym
            say(f"{name} counts as {synonym[key]}.")
        elif key in aliases:
            applied[key] = aliases[key]
            say(f"{name} counts as {aliases[key]}.")
        else:
            sources.classes += (name,)
            say(f"{name} is a new class.")
    return applied
