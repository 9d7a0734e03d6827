"""Lists and finds the bundled models and those that the operator added.

Each is a `NAME.safetensors` file or, if it cannot be retrained, a `NAME.onnx` file or a
`NAME.hf` folder with its card beside it.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from app.home.paths import RESOURCES, home
from app.home.settings import STARTER, change_settings, read_settings
from detector.errors import UserError
from detector.models.card import PICKLE_SUFFIXES, Card, read_card, read_card_beside

if TYPE_CHECKING:
    from detector.inference.runtime import RunnableModel
    from detector.models.checkpoint import Model

OWN, ONNX, HUGGING_FACE = ".safetensors", ".onnx", ".hf"
FAST_STARTER, THERMAL_STARTER = "starter-fast", "starter-thermal"
_CORES_FOR_STARTER = 4


@dataclass(frozen=True)
class ModelEntry:
    """A model in the library, with its card if that can be read."""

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
            return cls(path, read_card(path) if path.suffix == OWN else read_card_beside(path))
        except UserError as error:
            return cls(path, None, str(error))


def looks_like_model(path: Path) -> bool:
    suffixes = {OWN, ONNX, ".weights", *PICKLE_SUFFIXES}
    return path.suffix.lower() in suffixes or (path / "config.json").is_file()


def installed_models() -> dict[str, Path]:
    """Returns the path of each bundled or added model, by name."""
    return {
        path.stem: path
        for folder in (RESOURCES / "models", home() / "models")
        for path in sorted(folder.glob("*"), key=lambda path: path.stem)
        if path.suffix in (OWN, ONNX, HUGGING_FACE)
        and not path.name.startswith("._")  # macOS's twins, on a disk that is not its own kind
    }


def current_name(name: str) -> str:
    """Returns the present name of a model that may have been renamed."""
    return read_settings().renamed_models.get(name, name)


def installed_model(name: str) -> Path | None:
    """Returns the installed model that has, or once had, that name."""
    models = installed_models()
    return models.get(name) or models.get(current_name(name))


def taken_names() -> dict[str, Path | None]:
    """Returns each name that a model has or had, in lower case, with its path if it is installed.
    None is given out twice, or an old flight would seem to be another model's work."""
    settings, models = read_settings(), installed_models()
    former = dict.fromkeys(settings.removed_models) | settings.renamed_models
    paths = {name: models.get(present or "") for name, present in former.items()} | models
    return {name.casefold(): path for name, path in paths.items()}


def find_model(name_or_file: str | None = None) -> Path:
    """Returns the path of an installed model or a file, or with no name of the model in use."""
    wanted = name_or_file or read_settings().model
    if path := installed_model(wanted):
        return path
    if Path(wanted).exists():
        return Path(wanted).absolute()
    raise UserError(
        f"There is no model or file called '{wanted}'. The installed models are: "
        f"{', '.join(installed_models()) or 'none'}.",
        command_hint="`skytally models add` installs another.",
    )


def locate_model(name: str, path: str) -> Path | None:
    """Returns a model that was once at that path: there still, or else installed by that name."""
    return Path(path) if path and Path(path).exists() else installed_model(name)


def model_for_live(cores: int, has_gpu: bool) -> Path:
    """Returns the operator's choice, or else the best starter that this computer keeps up with."""
    settings = read_settings()
    is_default = settings.model == STARTER and not settings.model_chosen
    is_slow = not has_gpu and cores < _CORES_FOR_STARTER
    return find_model(FAST_STARTER if is_default and is_slow else None)


def remember_model(path: Path) -> None:
    """Makes an installed model the one that the window and the commands start with."""
    change_settings(model=path.stem, model_chosen=True)


def forget_model() -> None:
    """Goes back to the starters, as if the operator had never chosen a model."""
    change_settings(model=STARTER, model_chosen=False)


def open_for_detection(path: Path) -> "Model | RunnableModel":
    """Opens a model only for a `Predictor`, which then keeps its conversion for later runs."""
    from detector.inference.conversion_cache import ConversionCache
    from detector.inference.loading import open_model

    return open_model(path, ConversionCache(home() / "cache" / "models"))
