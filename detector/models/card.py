"""Reads and writes a model's card, without torch, so that a library of models lists quickly."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import msgspec
from safetensors import SafetensorError, safe_open

from detector.atomic import write_atomically
from detector.errors import UserError
from detector.models.architecture import Architecture
from detector.verification.calibration import SURE_DETECTOR_SCORE, Calibration

FORMAT_VERSION = 1
MAX_FILE_BYTES = 2_000_000_000
INPUT_SCALES = (0.02, 4.0)
PICKLE_SUFFIXES = {".pt", ".pth", ".ckpt", ".pkl", ".bin"}


class Card(msgspec.Struct, frozen=True, kw_only=True):
    """What a model says about itself: its classes, how to run it, and where it came from."""

    architecture: Architecture | None = None
    """The network's layers, or None for a model that can be run but not retrained."""
    network: str = ""
    """What a model without an architecture is, in words."""
    classes: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    input_scale: Annotated[float, msgspec.Meta(ge=INPUT_SCALES[0], le=INPUT_SCALES[1])] = 1.0
    """The factor by which frames are resized before the network sees them."""
    threshold: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.3
    """The score from which a box is shown unless the operator chooses another."""
    calibration: Calibration | None = None
    """A model that has one is examined at a chosen scale, and its boxes go to the verifier."""
    checks_sizes: bool = False
    """Whether vehicles of any size are looked for, and then judged by each other's sizes."""
    aliases: dict[str, str] = {}
    """Other names for the classes, as mapped in training."""
    former_classes: dict[str, str] = {}
    """The class that each earlier name, in lower case, was changed to."""
    parent: str = ""
    training_data: tuple[str, ...] = ()
    licence: str = ""
    limits: tuple[str, ...] = ()
    scores: dict[str, float] = {}
    """What was measured, and the result from 0 to 1."""

    @property
    def has_pyramid(self) -> bool:
        """From far off a roof looks like a car, so coarser levels need something to check them."""
        return bool(self.calibration) or self.checks_sizes

    @property
    def sure_score(self) -> float:
        """The detector's own score from which a box would be shown if it were not verified."""
        return SURE_DETECTOR_SCORE if self.calibration else self.threshold

    @property
    def score_floor(self) -> float:
        """The lowest score that adds to average precision. Calibration gives the same faint boxes
        far lower scores."""
        return 1e-5 if self.calibration else 0.03

    @property
    def score_slack(self) -> float:
        """How far a score moves when the detector changes only a little."""
        return 0.2 if self.calibration else 0.08

    def unverified(self) -> "Card":
        """Returns the card with which the detector runs alone, at one scale."""
        return msgspec.structs.replace(self, calibration=None, checks_sizes=False)

    def to_metadata(self) -> dict[str, str]:
        """Returns the card and the format's version, as the metadata of a model file."""
        return {"skytally_format": str(FORMAT_VERSION), "card": msgspec.json.encode(self).decode()}


def distinct_names(names: Iterable[str]) -> tuple[str, ...]:
    """Adds its number to each class name that repeats an earlier one, since counts go by name."""
    seen: list[str] = []
    for number, name in enumerate(names):
        seen.append(f"{name} ({number})" if name in seen else name)
    return tuple(seen)


def read_card(path: Path) -> Card:
    """Reads the card in a safetensors model file, without reading its weights."""
    with opened(path, "numpy") as file:
        return card_from(file.metadata() or {}, path)


def card_beside(path: Path) -> Path:
    """Returns the path of the card file for a model that cannot hold its own card."""
    return path.with_name(f"{path.name}.card")


def write_card_beside(path: Path, card: Card) -> None:
    write_atomically(card_beside(path), msgspec.json.encode(card.to_metadata()))


def read_card_beside(path: Path) -> Card:
    try:
        metadata = msgspec.json.decode(card_beside(path).read_bytes(), type=dict[str, str])
    except (OSError, msgspec.DecodeError):
        raise damaged(path, f"{card_beside(path).name} cannot be read") from None
    return card_from(metadata, path)


def card_from(metadata: dict[str, str], path: Path) -> Card:
    """Parses the card in a model's metadata. `path` is only for the error messages."""
    version = metadata.get("skytally_format")
    if version is None:
        raise UserError(f"{path.name} is not a Skytally model. Choose a file made by its trainer.")
    if version != str(FORMAT_VERSION):
        raise UserError(
            f"{path.name} has model format {version[:20]}, and this Skytally reads format "
            f"{FORMAT_VERSION}. Update Skytally to use it."
        )
    try:
        return msgspec.json.decode(metadata.get("card", ""), type=Card)
    except msgspec.DecodeError as error:  # also for what `Architecture` itself refuses
        raise damaged(path, f"its card is wrong: {error}") from None


def damaged(path: Path, cause: str) -> UserError:
    """Returns the error that tells the operator that a model file is damaged."""
    return UserError(f"{path.name} is damaged ({cause}). Copy it again from where it came.")


def check_file(path: Path) -> None:
    """Refuses a model file that is missing, is too large, or is a pickle and so unsafe to open."""
    if not path.is_file():
        raise UserError(f"There is no model file at {path}. Check the name.")
    if path.suffix.lower() in PICKLE_SUFFIXES:
        raise UserError(
            f"{path.name} is a pickle, which can run code when opened, so Skytally refuses it. "
            "If you trust it, convert it where Ultralytics is installed and add the .onnx file: "
            f"yolo export model={shlex.quote(path.name)} format=onnx"
        )
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path.name} is over {MAX_FILE_BYTES // 10**9} GB, too large for a model.")


@contextmanager
def opened(path: Path, framework: str) -> Iterator[Any]:
    """Opens a safetensors file for `framework`, and turns its errors into `UserError`s."""
    check_file(path)
    try:
        with safe_open(path, framework) as file:
            yield file
    except SafetensorError:
        raise damaged(path, "it is cut short, or is not a model file") from None
    except OSError as error:
        raise UserError(f"{path} cannot be read ({error}). Check its permissions.") from None
