"""Decides on a run's new model from the operator's answers, and installs it if it is better."""

import tempfile
from pathlib import Path

from msgspec.structs import replace

from app.home.lineage import parent_of
from app.home.model_import import add_model
from app.home.model_library import (
    ModelEntry,
    current_name,
    find_model,
    installed_model,
    installed_models,
    remember_model,
)
from app.home.settings import STARTER
from app.retraining.answers import WINNING_SHARE, learn_from_answers, least_scores
from app.retraining.runs import Change, Record, Run, readable_runs
from detector.models.card import read_card

MOST_QUESTIONS, LEAST_ANSWERS = 12, 4
LEAST_ADDED_ANSWERS = 2
"""How many must be about the added classes. It is low since few stills are held out."""

_CLASS_LOSSES = 3


def install(run: Run) -> Path:
    """Adds the run's model to the library, without putting it to use."""
    record = run.read()
    kind = "retrained" if record.options is None else "trained"
    with tempfile.TemporaryDirectory(dir=run.folder) as scratch:
        source, answers = run.candidate, _answers(record)
        if any(each.appearance for each in answers):
            source = Path(scratch, run.candidate.name)
            learn_from_answers(run.candidate, answers, source)
        path = add_model(source, name=f"{kind}-{run.number}")
    run.change(installed=path.stem)
    return path


def promote(run: Run, reason: str) -> Record:
    """Installs the run's model and puts it to use, unless the operator chose another meanwhile."""
    path = install(run)
    if name_in_use() in (current_name(run.read().in_use), path.stem):
        remember_model(path)
    else:
        reason += " You chose another model meanwhile, so it waits in Models."
    return run.change(state="promoted", reason=reason)


def model_before(model: Path) -> Path | None:
    """Returns the model to roll back to, or None if this one took the place of the defaults, in
    which live video may have had a faster model than flights."""
    parent = parent_of(model)
    own = [each for each in readable_runs().values() if current_name(each.installed) == model.stem]
    was_default = any(each.in_use_by_default and each.in_use == parent.stem for each in own)
    return None if was_default and parent.stem == STARTER else parent


def name_in_use() -> str:
    return find_model().stem


def answer(run: Run, index: int, is_object: bool | None) -> Record:
    """Stores the operator's answer to one question. None means that they could not tell."""
    changes = list(run.read().changes)
    changes[index] = replace(changes[index], is_object=is_object, answered=True)
    return run.change(changes=tuple(changes))


def conclude(run: Run) -> Record:
    """Promotes or refuses the new model, once every question has its answer."""
    record = run.read()
    cuts = least_scores(given := _answers(record))
    answers = [
        each for each in given if not each.is_new or each.score >= cuts.get(each.class_name, 0)
    ]
    won = _wins(answers)
    facts = (
        f"By your labels and answers it was right in {won} of {len(answers)} disagreements. "
        f"{record.reason}"
    ).strip()
    if len(answers) < len(given):
        facts += f" It will no longer show {len(given) - len(answers)} fainter boxes."
    for name in sorted({each.class_name for each in answers}):
        own = [each for each in answers if each.class_name == name]
        if len(own) - _wins(own) >= max(_CLASS_LOSSES, _wins(own) + 1):
            return _refuse(run, f"It is worse at {name}. {facts}", own)
    # Fewer are asked only if the scores have passed all but the added classes.
    if not _is_convincing(given, answers, min(LEAST_ANSWERS, len(record.changes))):
        return _refuse(run, f"It is not clearly better. {facts}", answers)
    if added := added_classes(run) & {each.class_name for each in record.changes if each.asked}:
        own_given, own = ([e for e in some if e.class_name in added] for some in (given, answers))
        names = " and ".join(sorted(added))
        facts = f"About {names} it was right in {_wins(own)} of {len(own)}. {facts}"
        if not _is_convincing(own_given, own, LEAST_ADDED_ANSWERS):
            reason = f"It has not shown that it knows what it was taught. {facts}"
            return run.change(state="refused", reason=reason, cause="unseen")
    return promote(run, facts)


def parent_path(record: Record) -> Path:
    """Returns the model that a run retrains, which may have been renamed since."""
    return installed_model(Path(record.parent).stem) or Path(record.parent)


def added_classes(run: Run) -> set[str]:
    """Returns the classes that only the new model has, or none if the old one is gone."""
    if not (parent := parent_path(run.read())).exists():
        return set()
    return set(read_card(run.candidate).classes) - set(read_card(parent).classes)


def earlier_sources(model: Path) -> list[Path]:
    """Returns the flights and datasets that this model and its ancestors were retrained on."""
    retrainings = (each for each in readable_runs().values() if each.options is None)
    records = {current_name(each.installed): each for each in retrainings}
    sources: list[str] = []
    name = model.stem if model in installed_models().values() else None
    while name and (record := records.pop(name, None)):
        sources += record.sources
        card = ModelEntry.of(installed_models()[name]).card if name in installed_models() else None
        name = current_name(card.parent if card else Path(record.parent).stem)
    return list(map(Path, dict.fromkeys(sources)))


def _answers(record: Record) -> list[Change]:
    return [each for each in record.changes if each.asked and each.is_object is not None]


def _refuse(run: Run, reason: str, answers: list[Change]) -> Record:
    """If its mistakes were with a taught class, that needs more examples."""
    lacks_examples = any(each.appearance and each.is_new != each.is_object for each in answers)
    cause = "unseen" if lacks_examples else run.read().cause
    return run.change(state="refused", reason=reason, cause=cause)


def _is_convincing(given: list[Change], kept: list[Change], least: int) -> bool:
    """`kept` are the answers about boxes that the new thresholds leave."""
    return len(given) >= least and _wins(kept) >= WINNING_SHARE * len(kept)


def _wins(answers: list[Change]) -> int:
    return sum(each.is_new == each.is_object for each in answers)
