"""Trains the bundled detectors further on a GPU, with larger teachers.

    python resources/recipes/taught.py NAME DATA OUT [--slice-minutes 8]

NAME is a model, which is written to the folder OUT with whatever it needs, or else one of these:

    scenes   makes the scenes that the models learn from
    finish   calibrates the models in OUT, which needs no GPU
    all      does everything in turn

DATA is as for `starter.py`, with `hit-uav/train` too; `pack.py` packs it for a computer with no
network. Run it again to continue, until it prints "Finished".
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import starter
import starter_open
import starter_thermal
from calibrating import calibrate
from person_recall import measure_recall
from stages import Arguments, Settings, Train, running

from app.home.model_library import find_model
from detector.models.card import Card
from detector.models.checkpoint import load_model, replace_card
from detector.training.resume import resume_file

_TRIAL_PICTURES = 2


@dataclass(frozen=True)
class Family:
    """What the models that learn from the same pictures share."""

    train: Train
    make_scenes: Callable[[Arguments, int], Path]
    scene_count: int
    finish: Callable[[Arguments], None]
    settings: Settings


def _finish_colour(args: Arguments) -> None:
    calibrate(args.out, args.data, args.device, _TRIAL_PICTURES if args.overrides.steps else None)
    measure_recall(args.out, args.data, args.device)


COLOUR = Family(
    starter.train_in_colour, starter.make_scenes, 9600, _finish_colour,
    Settings(window_px=384, least_zoom=0.45, most_zoom=2.4, paste_share=0.2, degrade_share=0.2),
)  # fmt: skip
THERMAL = Family(
    starter_thermal.train_on_heat, starter_thermal.make_scenes, 4800,
    lambda args: starter_thermal.quantize(args.data, args.out),
    Settings(window_px=320, least_zoom=0.5, most_zoom=2, invert_share=0.3, degrade_share=0.6),
)  # fmt: skip
OPEN = Family(
    starter_open.train_on_vehicles, starter_open.make_scenes, 6000,
    lambda args: starter_open.finish_card(args.out),
    starter_open.EVERY_STAGE | Settings(window_px=320, frozen_stages=0),
)  # fmt: skip
EVERY_RUN = Settings(batch_size=32, evaluations=1, turn_share=0.25, mosaic_share=0.5)
TEACHER = Settings(
    arch="teacher",
    learning_rate=0.0007,
    credit=(
        "Its teacher began with the backbone of facebook/detr-resnet-50 (ImageNet and COCO); "
        "Apache-2.0",
    ),
)
RUNS = {
    "teacher": (COLOUR, TEACHER | Settings(minutes=5)),
    "starter": (COLOUR, Settings(parent="starter", teacher="teacher", minutes=8)),
    "starter-fast": (COLOUR, Settings(parent="starter-fast", teacher="teacher", minutes=5)),
    "teacher-thermal": (THERMAL, TEACHER | Settings(minutes=1)),
    "starter-thermal": (
        THERMAL,
        Settings(parent="starter-thermal", teacher="teacher-thermal", minutes=1),
    ),
    "starter-open": (OPEN, Settings(parent="starter-open", minutes=1)),
}
BUNDLED = [name for name, (_, settings) in RUNS.items() if settings.parent]


def for_model(name: str, args: Arguments) -> Arguments:
    return replace(args, out=args.out / f"{name}.safetensors")


def is_trained(path: Path) -> bool:
    return path.exists() and not resume_file(path).exists()


def make_scenes(name: str, args: Arguments) -> None:
    family = RUNS[name][0]
    family.make_scenes(for_model(name, args), family.scene_count)


def train(name: str, args: Arguments) -> Path:
    """Trains one of `RUNS` unless that is done, and before it its teacher."""
    (family, settings), own = RUNS[name], for_model(name, args)
    if not is_trained(own.out):
        make_scenes(name, args)
        if settings.teacher:
            settings = replace(settings, teacher=str(train(settings.teacher, args)))
        family.train(own, own.out, family.settings | EVERY_RUN | settings)
    return own.out


def finish(name: str, args: Arguments) -> None:
    """Makes a trained model ready for use. A marker beside it says that this is done."""
    own = for_model(name, args)
    if is_trained(own.out) and not (marker := own.out.with_suffix(".finished")).exists():
        _succeed(load_model(find_model(name)).card, own.out)
        RUNS[name][0].finish(own)
        marker.touch()


def _succeed(bundled: Card, path: Path) -> None:
    """Gives a model the origin, limits and crop size of the one that it will replace. Retraining
    uses that crop size, and a GPU's crops are too slow for a CPU."""
    card = msgspec.structs.replace(
        load_model(path).card,
        architecture=bundled.architecture,
        parent=bundled.parent,
        limits=bundled.limits,
    )
    replace_card(path, card)


STEPS: dict[str, list[Callable[[str, Arguments], object]]] = {
    "scenes": [make_scenes],
    "finish": [finish],
    "all": [train, finish],
}

if __name__ == "__main__":
    with running(__doc__, [*STEPS, *RUNS]) as args:
        args.out.mkdir(parents=True, exist_ok=True)
        for step in STEPS.get(args.name, [train]):
            for name in BUNDLED if args.name in STEPS else [args.name]:
                step(name, args)
        print("Finished")
