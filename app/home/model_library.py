"""The bundled models and those that the operator added. A model's name is its file's."""

import filecmp
import itertools
from dataclasses import dataclass
from pathlib import Path

from app.home.paths import RESOURCES, home
from app.home.settings import change_settings, read_settings
from detector.atomic import write_atomically
from detector.errors import UserError
from detector.models.card import PICKLE_SUFFIXES, Card, read_card

SUFFIX = ".safetensors"


@dataclass(frozen=True)
class ModelEntry:
    path: Path
    card: Card | None
    problem: str = ""
    """Why there is no card."""

    @property
    def name(self) -> str:
        return self.path.stem

    @classmethod
    def of(cls, path: Path) -> "ModelEntry":
        try:
            return cls(path, read_card(path))
        except UserError as error:
            return cls(path, None, str(error))


def looks_like_model(path: Path) -> bool:
    return path.suffix.lower() in {SUFFIX, ".onnx", ".weights", *PICKLE_SUFFIXES}


def installed_models() -> dict[str, Path]:
    folders = (RESOURCES / "models", home() / "models")
    return {path.stem: path for folder in folders for path in sorted(folder.glob(f"*{SUFFIX}"))}


def find_model(name_or_file: str | None = None) -> Path:
    """With no name, the model in use."""
    wanted = name_or_file or read_settings().model
    models = installed_models()
    if wanted in models:
        return models[wanted]
    if Path(wanted).is_file():
        return Path(wanted).resolve()
    raise UserError(
        f"There is no model or file called '{wanted}'. The installed models are: "
        f"{', '.join(models) or 'none'}."
    )


def add_model(source: Path) -> Path:
    """Checks the whole file and copies it in. Another model of that name is never replaced."""
    read_card(source)  # refuses most files without the wait for torch
    from detector.models.checkpoint import load_model

    load_model(source)
    models = {name.casefold(): path for name, path in installed_models().items()}
    for name in itertools.chain([source.stem], (f"{source.stem}-{n}" for n in itertools.count(2))):
        taken = models.get(name.casefold())
        if taken is None:
            break
        if filecmp.cmp(taken, source, shallow=False):
            return taken
    path = home() / "models" / f"{name}{SUFFIX}"
    write_atomically(path, source.read_bytes())
    return path


def remember_model(path: Path) -> None:
    """Makes it the model that the window and the commands start with."""
    change_settings(model=path.stem if installed_models().get(path.stem) == path else str(path))
