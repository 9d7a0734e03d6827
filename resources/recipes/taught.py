"""Trains a slim model, and first its teacher. It is sized for a GPU; run it again to continue.

    python resources/recipes/taught.py NAME DATA FOLDER [more options of `train`]

NAME is starter, starter-fast or starter-thermal, and is written to FOLDER. DATA holds
`visdrone/train` and `kit`, or `hit-uav/train`. Use the Python that has Skytally's libraries.
"""

import sys
from pathlib import Path

from starter import train_in_colour
from starter_thermal import train_on_heat

# fmt: off
EVERY_RUN = (
    "--batch", "32", "--evaluations", "1", "--turn", "0.3", "--degrade", "0.4",
    "--credit", "Its teacher began with the backbone of facebook/detr-resnet-50 (ImageNet and "
    "COCO); Apache-2.0",
)
COLOUR = (
    "--least-zoom", "0.25", "--most-zoom", "2.5",
    "--credit", "VisDrone2019-DET, training pictures: AISKYEYE team, Tianjin University; "
    "reported as CC BY-NC-SA 3.0",
)
THERMAL = ("--crop", "320", "--least-zoom", "0.5", "--most-zoom", "2")
TEACHER = ("--arch", "teacher", "--rate", "0.0007")
RUNS = {
    "teacher": (*COLOUR, *TEACHER, "--steps", "3000"),
    "starter": (*COLOUR, "--arch", "slim", "--width", "1.25", "--steps", "10000"),
    "starter-fast": (
        *COLOUR, "--arch", "slim", "--width", "0.75", "--neck-channels", "40", "--steps", "6000",
    ),
    "teacher-thermal": (*THERMAL, *TEACHER, "--steps", "1200"),
    "starter-thermal": (*THERMAL, "--arch", "slim", "--steps", "4000"),
}
# fmt: on
TEACHERS = {"starter": "teacher", "starter-fast": "teacher", "starter-thermal": "teacher-thermal"}


def train(name: str, data: str, folder: str, *options: str) -> int:
    if name in TEACHERS:
        teacher = Path(folder, f"{TEACHERS[name]}.safetensors")
        if not teacher.exists() and (status := train(teacher.stem, data, folder, *options)):
            return status
        options = ("--teacher", str(teacher), *options)
    out = str(Path(folder, f"{name}.safetensors"))
    recipe = train_on_heat if name.endswith("thermal") else train_in_colour
    return recipe(data, out, *EVERY_RUN, *RUNS[name], *options)


if __name__ == "__main__":
    sys.exit(train(*sys.argv[1:]) if len(sys.argv) > 3 and sys.argv[1] in RUNS else __doc__)
