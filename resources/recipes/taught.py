"""Trains a slim model, and first its teacher. It is sized for a GPU; run it again to continue.

    python resources/recipes/taught.py NAME DATA OUT

NAME is starter, starter-fast or starter-thermal, and is written to the folder OUT. DATA
holds `visdrone/train` and `kit`, or `hit-uav/train`. Use the Python that has Skytally's libraries.
"""

from stages import Arguments, Settings, running
from starter import train_in_colour
from starter_thermal import train_on_heat

EVERY_RUN = Settings(
    batch_size=32,
    evaluations=1,
    turn_share=0.3,
    degrade_share=0.4,
    credit=(
        "Its teacher began with the backbone of facebook/detr-resnet-50 (ImageNet and COCO); "
        "Apache-2.0",
    ),
)
COLOUR = Settings(
    least_zoom=0.25,
    most_zoom=2.5,
    credit=(
        "VisDrone2019-DET, training pictures: AISKYEYE team, Tianjin University; reported as "
        "CC BY-NC-SA 3.0",
    ),
)
THERMAL = Settings(window_px=320, least_zoom=0.5, most_zoom=2)
TEACHER = Settings(arch="teacher", learning_rate=0.0007)
RUNS = {
    "teacher": COLOUR | TEACHER | Settings(steps=3000),
    "starter": COLOUR | Settings(arch="slim", width=1.25, steps=10000),
    "starter-fast": COLOUR | Settings(arch="slim", width=0.75, neck_channels=40, steps=6000),
    "teacher-thermal": THERMAL | TEACHER | Settings(steps=1200),
    "starter-thermal": THERMAL | Settings(arch="slim", steps=4000),
}
TEACHERS = {"starter": "teacher", "starter-fast": "teacher", "starter-thermal": "teacher-thermal"}


def train(name: str, args: Arguments) -> None:
    """Trains one of `RUNS`, and before it its teacher if that is missing."""
    settings = EVERY_RUN | RUNS[name]
    if name in TEACHERS:
        teacher = args.out / f"{TEACHERS[name]}.safetensors"
        if not teacher.exists():
            train(teacher.stem, args)
        settings |= Settings(teacher=str(teacher))
    recipe = train_on_heat if name.endswith("thermal") else train_in_colour
    recipe(args, args.out / f"{name}.safetensors", settings)


if __name__ == "__main__":
    with running(__doc__, list(RUNS)) as args:
        train(args.name, args)
