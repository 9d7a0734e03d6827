"""Traces which installed models a model was trained from."""

from pathlib import Path

from app.home.model_library import ModelEntry, current_name, installed_model
from app.home.settings import read_settings
from detector.errors import UserError


def ancestors(path: Path) -> list[Path]:
    """Returns a model's parent, grandparent and so on, as far back as they are installed."""
    lineage = [path]
    while (parent := _nearest_ancestor(lineage[-1])) and parent not in lineage:
        lineage.append(parent)
    return lineage[1:]


def parent_of(path: Path) -> Path:
    if not (lineage := ancestors(path)):
        raise UserError(
            f"{path.stem} did not come from an installed model, so there is none to go back to."
        )
    return lineage[0]


def _nearest_ancestor(path: Path) -> Path | None:
    """Returns the model's parent or, if that was removed, the parent's."""
    card, removed = ModelEntry.of(path).card, dict(read_settings().removed_models)
    name = card.parent if card else ""
    while current_name(name) in removed:
        name = removed.pop(current_name(name))
    return installed_model(name)
