"""Trains the thermal starter model. Run it again to continue after an interruption.

    python resources/recipes/starter_thermal.py DATA OUT.safetensors [more options of `train`]

DATA holds `hit-uav/train`. Use the Python that has Skytally's libraries.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from app.cli import main

THERMAL = (
    "--classes", "person,car,bike", "--map", "Bicycle=bike", "--ignore", "OtherVehicle",
    "--holdout", "0.1",
    "--licence", "CC BY 4.0, following HIT-UAV",
    "--credit", "HIT-UAV, training pictures: Suo et al., Sci. Data 10, 227 (2023); CC BY 4.0",
    "--limit", "It misses some people. An empty screen does not mean that nobody is there.",
    "--limit", "It learnt from one white-hot 640x512 camera, 60 to 130 m above schools, roads and "
    "car parks. Expect misses and false alarms with other palettes and over open country.",
)  # fmt: skip
SCHEDULE = (
    "--arch", "slim", "--width", "0.75", "--neck-channels", "40", "--crop", "160", "--batch", "16",
    "--steps", "4400", "--rate", "0.005", "--evaluations", "2", "--turn", "0.2", "--degrade", "0.3",
    "--least-zoom", "0.6", "--most-zoom", "1.6",
)  # fmt: skip


def train_on_heat(data: str, out: str, *options: str) -> int:
    pictures = str(Path(data, "hit-uav", "train"))
    return main(["train", pictures, "--out", out, "--resume", *THERMAL, *options])


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    sys.exit(train_on_heat(sys.argv[1], sys.argv[2], *SCHEDULE, *sys.argv[3:]))
