"""The settings for reading datasets and for training. Importing them loads no heavy library.

Each field is an option of `skytally train`, whose `--help` explains it.
"""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal, Self

from detector.models.architecture import Activations, Attention, Context, HeadKind, Loss
from detector.training.plan import Optimizer

DEFAULT_MINUTES = 30.0
DEFAULT_HOLDOUT = 0.1


@dataclass(frozen=True, kw_only=True)
class DatasetSettings:
    """How to read datasets. A class rule that starts with `FOLDER:` is for that dataset alone."""

    format: str | None = None
    images: Path | None = None
    far_px: float = 24.0
    map: tuple[str, ...] = ()
    """Each reads `A,B=C`. Each of the three rules below reads `A,B`."""
    ignore: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    unlabelled: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class TrainingSettings(DatasetSettings):
    """Everything that decides a training run. None leaves a choice to the preset or the default."""

    preset: str | None = None
    resume: bool = False
    overwrite: bool = False
    # What to start from.
    arch: str | None = None
    parent: str | None = None
    teacher: str | None = None
    scratch: bool = False
    anchors: int | None = None
    scale: float | Literal["fit"] | None = None
    # These replace the fields of `Architecture` that have the same names.
    width: float | None = None
    activations: Activations | None = None
    attention: Attention | None = None
    context: Context | None = None
    asff: bool | None = None
    loss: Loss | None = None
    head: HeadKind | None = None
    levels: Literal[1, 3] | None = None
    neck_channels: int | None = None
    window_px: int | None = None
    # These are the fields of `Plan`.
    minutes: float | None = None
    epochs: float | None = None
    steps: int | None = None
    batch_size: int | None = None
    optimizer: Optimizer | None = None
    learning_rate: float | None = None
    momentum: float | None = None
    label_smoothing: float | None = None
    mosaic_share: float | None = None
    grid_share: float | None = None
    paste_share: float | None = None
    turn_share: float | None = None
    degrade_share: float | None = None
    invert_share: float | None = None
    least_zoom: float | None = None
    most_zoom: float | None = None
    balance: bool | None = None
    far_share: float | None = None
    frozen_stages: int | None = None
    evaluations: int | None = None
    seed: int | None = None
    # The data. Each `holdout` and `share` reads `SHARE` or `FOLDER:SHARE`, and the last one wins.
    classes: tuple[str, ...] = ()
    val: tuple[Path, ...] = ()
    test: float | None = None
    holdout: tuple[str, ...] = ()
    share: tuple[str, ...] = ()
    # The model's card.
    licence: str = ""
    credit: tuple[str, ...] = ()
    limit: tuple[str, ...] = ()

    def __or__(self, later: Self) -> Self:
        """Combines two as a command line would: a later value wins, and lists are joined."""
        changes: dict[str, Any] = {}
        for field in fields(self):
            value = getattr(later, field.name)
            if value != field.default:
                is_joined = isinstance(value, tuple) and field.name != "classes"
                changes[field.name] = getattr(self, field.name) + value if is_joined else value
        return replace(self, **changes)


PRESETS = {
    "yolod": TrainingSettings(
        arch="yolod", window_px=416, scale="fit", optimizer="sgd", momentum=0.937, batch_size=4,
        epochs=100, mosaic_share=0.5, label_smoothing=0.01, holdout=("0.1",), test=0.1,
    ),
    "uav-yolo": TrainingSettings(
        arch="uav-yolo", window_px=608, scale="fit", optimizer="sgd", momentum=0.9,
        learning_rate=0.001, epochs=100, mosaic_share=0.0, anchors=9, balance=True, far_share=0.1,
        holdout=(str(1 / 7),),
    ),
}  # fmt: skip


def with_preset(settings: TrainingSettings) -> TrainingSettings:
    """Fills in whatever the settings leave open from the paper's recipe that they name."""
    if not settings.preset:
        return settings
    preset = PRESETS[settings.preset]
    if settings.minutes or settings.steps:
        preset = replace(preset, epochs=None)
    if settings.val or settings.holdout:
        preset = replace(preset, holdout=())
    return preset | settings
