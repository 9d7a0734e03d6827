"""Trains the bundled models further on a GPU, each with a larger teacher, and the verifier anew.

    python resources/recipes/taught.py NAME DATA OUT [--slice-minutes 8]

NAME is `all` or one of the models, which is written to the folder OUT with whatever it needs. DATA
is as for `starter.py`, with `hit-uav/train` too; `pack.py` packs it for a computer with no network.
Run it again to continue, until it prints "Finished".
"""

from dataclasses import replace
from pathlib import Path

from calibrating import calibrate
from stages import Arguments, Settings, running
from starter import train_in_colour
from starter_thermal import quantize, train_on_heat
from verifier import PLAN, train_verifier

from app.home.model_library import find_model
from detector.training.resume import resume_file

EVERY_RUN = Settings(
    batch_size=64,
    evaluations=1,
    turn_share=0.3,
    degrade_share=0.3,
    credit=(
        "Its teacher began with the backbone of facebook/detr-resnet-50 (ImageNet and COCO); "
        "Apache-2.0",
    ),
)
COLOUR = Settings(least_zoom=0.45, most_zoom=2.2, paste_share=0.2)
THERMAL = Settings(least_zoom=0.5, most_zoom=2, invert_share=0.3)
TEACHER = Settings(arch="teacher", learning_rate=0.0007)
# They are budgeted in minutes, so that all of them fit in half an hour on any GPU.
RUNS = {
    "teacher": COLOUR | TEACHER | Settings(minutes=4),
    "starter": COLOUR | Settings(parent="starter", minutes=5),
    "starter-fast": COLOUR | Settings(parent="starter-fast", minutes=3),
    "teacher-thermal": THERMAL | TEACHER | Settings(minutes=1),
    "starter-thermal": THERMAL | Settings(parent="starter-thermal", minutes=1),
}
TEACHERS = {"starter": "teacher", "starter-fast": "teacher", "starter-thermal": "teacher-thermal"}
VERIFIER_PLAN = replace(PLAN, steps=2000, batch_size=128)
_TRIAL_PICTURES = 2


def train(name: str, args: Arguments) -> Path:
    """Trains one of `RUNS` unless it is finished, and before it its teacher."""
    settings, out = EVERY_RUN | RUNS[name], args.out / f"{name}.safetensors"
    if name in TEACHERS:
        settings |= Settings(teacher=str(train(TEACHERS[name], args)))
    if not out.exists() or resume_file(out).exists():
        recipe = train_on_heat if name.endswith("thermal") else train_in_colour
        recipe(replace(args, out=out), out, settings)
    return out


def make(name: str, args: Arguments) -> None:
    """Makes one model ready for use. A marker beside it says that this is done."""
    if (marker := args.out / f"{name}.finished").exists():
        return
    if name == "verifier":
        out = args.out / "verifier.onnx"
        train_verifier(replace(args, out=out), out, find_model("starter"), VERIFIER_PLAN)
    elif name == "starter-thermal":
        quantize(args.data, train(name, args))
    elif name in TEACHERS:
        most_pictures = _TRIAL_PICTURES if args.overrides.steps else None
        calibrate(train(name, args), args.data, args.device, most_pictures)
    else:
        train(name, args)
    marker.touch()


if __name__ == "__main__":
    with running(__doc__, ["all", "verifier", *RUNS]) as args:
        args.out.mkdir(parents=True, exist_ok=True)
        for name in [*TEACHERS, "verifier"] if args.name == "all" else [args.name]:
            make(name, args)
        print("Finished")
