"""Trains the thermal starter model. Run it again to continue after an interruption.

    python resources/recipes/starter_thermal.py DATA OUT.safetensors [more options of `train`]

DATA holds `hit-uav/train`. Use the Python that has Skytally's libraries.
"""

import sys
from pathlib import Path

from starter import train_in_stages  # which also makes Skytally importable

from app.cli import main
from detector.labels.class_rules import ClassRules, apply_rules
from detector.labels.formats import read_dataset
from detector.training.quantization import calibrate_int8

THERMAL = (
    "--classes", "person,car,bike", "--map", "Bicycle=bike", "--ignore", "OtherVehicle",
    "--holdout", "0.05",
    "--licence", "CC BY 4.0, following HIT-UAV",
    "--credit", "HIT-UAV, training pictures: Suo et al., Sci. Data 10, 227 (2023); CC BY 4.0",
    "--limit", "It misses some people. An empty screen does not mean that nobody is there.",
    "--limit", "Its bikes are unreliable: it takes rows of other small things for bike racks.",
    "--limit", "It learnt from one white-hot 640x512 camera, 60 to 130 m above schools, roads and "
    "car parks. Expect misses and false alarms with other palettes and over open country.",
)  # fmt: skip
EVERY_STAGE = (
    "--crop", "160", "--turn", "0.4", "--degrade", "0.6", "--invert", "0.3", "--least-zoom", "0.5",
    "--most-zoom", "1.8", "--evaluations", "1",
)  # fmt: skip
WIDE = (
    "--arch", "yolod-s", "--attention", "none", "--no-asff", "--freeze", "2", "--batch", "12",
    "--steps", "1200", "--credit", "ImageNet weights of timm/resnet18.a1_in1k; Apache-2.0",
)  # fmt: skip
NARROW = (
    "--width", "0.625", "--freeze", "1", "--batch", "16", "--steps", "4400", "--rate", "0.003",
)  # fmt: skip
STAGES = {"wide": (*EVERY_STAGE, *WIDE), "narrow": (*EVERY_STAGE, *NARROW)}


def train_on_heat(data: str, out: str, *options: str) -> int:
    pictures = str(Path(data, "hit-uav", "train"))
    return main(["train", pictures, "--out", out, "--resume", *THERMAL, *options])


def try_eight_bits(data: str, out: str) -> int:
    """On every fifth picture. On the 31 held out, a few boxes are worth the point allowed."""
    rules = ClassRules({"bicycle": "bike"}, ignored=frozenset({"othervehicle"}))
    dataset = read_dataset(Path(data, "hit-uav", "train"))
    images = apply_rules(dataset, rules, ("person", "car", "bike")).images
    calibrate_int8(Path(out), images, images[::5])
    return 0


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    data, out, *options = sys.argv[1:]
    status = train_in_stages(train_on_heat, data, out, STAGES, *options)
    sys.exit(status or try_eight_bits(data, out))
