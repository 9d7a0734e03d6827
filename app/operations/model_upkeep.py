"""Renames and removes the operator's models, and renames their classes."""

import shutil
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from app.home.lineage import ancestors
from app.home.model_library import OWN, ModelEntry, current_name, installed_model, taken_names
from app.home.paths import home
from app.home.settings import STARTER, change_settings
from app.retraining.runs import OPEN, readable_runs
from detector.errors import UserError
from detector.labels.class_rules import class_index
from detector.labels.synonyms import usual_name
from detector.labels.text import tidy
from detector.models.card import Card, card_beside, write_card_beside
from detector.verification.kinds import FAMILY_OF_CLASS

_LONGEST_NAME = 60
_NOT_IN_FILE_NAMES = '<>:"/\\|?*'


def is_own(path: Path) -> bool:
    """Returns whether the operator added or trained a model, so that it can be changed."""
    return path.absolute().parent == (home() / "models").absolute()


def rename_model(path: Path, name: str) -> Path:
    """Renames a model. Whatever names it by its old name still finds it."""
    _check_changeable(path)
    name, old = _checked(name), path.stem
    if set(name) & set(_NOT_IN_FILE_NAMES) or name != name.strip("."):
        raise UserError(
            f"A model's name cannot hold {_NOT_IN_FILE_NAMES}, or begin or end with a dot."
        )
    if taken_names().get(name.casefold(), path) != path:
        raise UserError(f"Another model is or was called {name}. Choose another name.")
    if name == old:
        return path
    renamed = path.with_name(name + path.suffix)

    def with_old_name(names: dict[str, str]) -> dict[str, str]:
        former = {was: name if now == old else now for was, now in names.items()} | {old: name}
        return {was: now for was, now in former.items() if was != name}

    # In this order, the model can be found by its old name after a crash at any point.
    change_settings(renamed_models=with_old_name)
    if card_beside(path).exists() and name.casefold() != old.casefold():
        shutil.copyfile(card_beside(path), card_beside(renamed))
    path.rename(renamed)
    if card_beside(path).exists():
        card_beside(path).replace(card_beside(renamed))
    change_settings(model=lambda in_use: name if in_use == old else in_use)
    return renamed


def remove_model(path: Path, discard: Callable[[Path], bool]) -> None:
    """Hands a model's files to `discard`, which returns whether it took them. If the model was in
    use, the one that it came from takes over."""
    _check_changeable(path)
    name, card = path.stem, ModelEntry.of(path).card
    successor = next((each.stem for each in ancestors(path)), STARTER)
    if not discard(path):
        raise UserError(f"{path} could not be moved to the bin. Delete it by hand.")
    change_settings(
        model=lambda in_use: successor if current_name(in_use) == name else in_use,
        removed_models=lambda removed: removed | {name: card.parent if card else ""},
    )
    if card_beside(path).exists():
        discard(card_beside(path))


def rename_class(path: Path, old: str, name: str) -> None:
    """Renames a class in a model's card. Labels with the old name go on teaching it."""
    _check_changeable(path)
    entry, name = ModelEntry.of(path), _checked(name)
    if not (card := entry.card):
        raise UserError(entry.problem)
    ids = class_index(card.classes)
    if (class_id := ids.get(old.casefold())) is None:
        raise UserError(f"{path.stem} has no class {old}. It has {', '.join(card.classes)}.")
    if ids.get(name.casefold(), class_id) != class_id:
        raise UserError(f"{path.stem} has a class called {name} already.")
    old = card.classes[class_id]
    known = [each for each in map(usual_name, (old, name)) if each in FAMILY_OF_CLASS]
    if card.calibration and known and usual_name(old) != usual_name(name):
        raise UserError(
            f"Skytally checks each {known[0]} by that name, so it cannot be given or taken away. "
            "Rename a class that you added, to a name of its own."
        )
    card = _with_class_renamed(card, old, name)
    if path.suffix != OWN:
        write_card_beside(path, card)
        return

    from detector.models.checkpoint import replace_card

    replace_card(path, card)


def _with_class_renamed(card: Card, old: str, name: str) -> Card:
    def renamed(each: str) -> str:
        return name if each == old else each

    former = {was: renamed(now) for was, now in card.former_classes.items()}
    former = {
        was: now for was, now in (former | {old.casefold(): name}).items() if was != name.casefold()
    }
    if calibration := card.calibration:
        taught = {renamed(each): examples for each, examples in calibration.taught.items()}
        calibration = replace(calibration, taught=taught)
    return replace(
        card,
        classes=tuple(map(renamed, card.classes)),
        aliases={alias: renamed(each) for alias, each in card.aliases.items()},
        former_classes=former,
        calibration=calibration,
    )


def _checked(name: str) -> str:
    if not 0 < len(name := tidy(name)) <= _LONGEST_NAME:
        raise UserError(f"Give a name of 1 to {_LONGEST_NAME} characters.")
    return name


def _check_changeable(path: Path) -> None:
    if not is_own(path):
        raise UserError(
            f"{path.stem} is not a model that you added or trained, so it stays as it is."
        )
    for run, record in readable_runs().items():
        if record.state in OPEN and installed_model(Path(record.parent).stem) == path:
            raise UserError(f"Run {run.number} is teaching {path.stem}. Finish or remove it first.")
