"""Traces which installed models a model was trained from."""

from pathlib import Path

from app.home.model_library import ModelEntry, installed_models
from detector.errors import UserError


def ancestors(path: Path) -> list[Path]:
    """Returns a model's parent, grandparent and so on, as far back as they are installed."""
    models, lineage = installed_models(), [path]
    while (card := ModelEntry.of(lineage[-1]).card) and card.parent in models:
        if models[card.parent] in lineage:
            break
        lineage.append(models[card.parent])
    return lineage[1:]


def parent_of(path: Path) -> Path:
    if not (lineage := ancestors(path)):
        raise UserError(
            f"{path.stem} did not come from an installed model, so there is none to go back to."
        )
    return lineage[0]
