"""Which installed model another came from."""

from pathlib import Path

from app.home.model_library import ModelEntry, installed_models
from detector.errors import UserError


def ancestors(path: Path) -> list[Path]:
    """Its parent first, and back as far as they are installed."""
    models, line = installed_models(), [path]
    while (card := ModelEntry.of(line[-1]).card) and card.parent in models:
        if models[card.parent] in line:
            break
        line.append(models[card.parent])
    return line[1:]


def parent_of(path: Path) -> Path:
    if not (line := ancestors(path)):
        raise UserError(
            f"{path.stem} did not come from an installed model, so there is none to go back to."
        )
    return line[0]
