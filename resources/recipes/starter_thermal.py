"""Trains the thermal starter model. Run it again to continue after an interruption.

    python resources/recipes/starter_thermal.py DATA OUT.safetensors

DATA holds `hit-uav/train`, `ground` and `maritime`. Use the Python that has Skytally's libraries.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from folders import made_once, on_every_core
from ground import ground_stills
from stages import IMAGENET, Arguments, Settings, running, train_in_stages, train_on
from warm_scenes import CLASSES, write_warm_scenes

from detector.boxes import EVERY_CLASS, Labels
from detector.images import read_picture, write_jpeg
from detector.labels import voc
from detector.labels.class_rules import ClassRules, apply_rules
from detector.labels.formats import read_dataset
from detector.labels.splits import hold_out
from detector.training.quantization import calibrate_int8

_HELD_OUT_SHARE = 0.05
_RULES = ClassRules({"bicycle": "bike"}, ignored=frozenset({"othervehicle"}))
SCENES, _SCENE_SEED = 1200, 0
THERMAL = Settings(
    classes=CLASSES,
    map=("Bicycle=bike",),
    ignore=("OtherVehicle",),
    holdout=("0", f"hit-uav/train:{_HELD_OUT_SHARE}"),
    share=("grey:0.08", "warm:0.35"),
    licence="CC BY 4.0, following HIT-UAV",
    credit=(
        "HIT-UAV, training pictures: Suo et al., Sci. Data 10, 227 (2023); CC BY 4.0",
        "Ground, in grey: OpenDroneMap's Caliterra example data; CC0",
        "Water, in grey: Aerial Maritime Drone data set, Jacob Solawetz, Roboflow; MIT",
        "People, bicycles and clutter drawn by Skytally: about a third of the crops",
    ),
    limit=(
        "It misses some people. An empty screen does not mean that nobody is there.",
        "Its bikes are unreliable: it takes rows of other small things for bike racks.",
        "It learnt from one white-hot 640x512 camera, 60 to 130 m above schools, roads and car "
        "parks. Expect misses and false alarms with other palettes and over open country.",
    ),
)
EVERY_STAGE = Settings(
    window_px=160, turn_share=0.4, degrade_share=0.6, invert_share=0.3, least_zoom=0.5,
    most_zoom=1.8, evaluations=1,
)  # fmt: skip
WIDE = Settings(
    arch="yolod-s", attention="none", asff=False, frozen_stages=2, batch_size=12, steps=1200
)
NARROW = Settings(width=0.625, frozen_stages=1, batch_size=16, steps=4400, learning_rate=0.003)
LAST = Settings(
    window_px=224, frozen_stages=1, batch_size=12, steps=2240, learning_rate=0.0025,
    mosaic_share=0.5, paste_share=0.3, seed=1,
)  # fmt: skip
STAGES = {
    "wide": EVERY_STAGE | WIDE | IMAGENET,
    "narrow": EVERY_STAGE | NARROW,
    "longer": EVERY_STAGE | LAST,
    "last": EVERY_STAGE | LAST | Settings(steps=2800, learning_rate=0.002, seed=2),
}


def write_grey_ground(data: Path, folder: Path) -> None:
    """Writes a building site and a shore in grey. They have rows of small things that are not
    bikes, and clutter that is not people. Their few real objects become ignored regions."""
    shore = read_dataset(data / "maritime")
    images = ground_stills(data, "caliterra", ("person", "car", "truck", "bus", "bike"), folder)
    images += [
        replace(image, labels=Labels.of())
        for image in shore.images[::2]
        if shore.classes.index("car") not in image.labels.class_ids
    ]
    for image in images:
        grey = cv2.cvtColor(read_picture(image.path), cv2.COLOR_RGB2GRAY)
        write_jpeg(path := folder / image.path.name, np.dstack([grey] * 3))
        boxes = np.vstack([image.labels.xyxy, image.ignored.xyxy])
        empty = replace(
            image, labels=Labels.of(), ignored=Labels(boxes, np.full(len(boxes), EVERY_CLASS))
        )
        voc.write(path.with_suffix(".xml"), path.name, empty, ())


def make_grey_ground(args: Arguments) -> Path:
    return made_once(args, "grey", partial(write_grey_ground, args.data))


def make_scenes(args: Arguments, count: int = SCENES) -> Path:
    """Returns the folder of made-up thermal scenes."""

    def write(folder: Path) -> None:
        frames, _ = hold_out(read_dataset(args.data / "hit-uav" / "train"), _HELD_OUT_SHARE)
        grey = read_dataset(make_grey_ground(args))
        backgrounds = apply_rules(frames, _RULES, CLASSES).images + grey.images
        on_every_core(partial(write_warm_scenes, backgrounds, folder, _SCENE_SEED), count)

    return made_once(args, "warm", write)


def train_on_heat(args: Arguments, out: Path, settings: Settings) -> None:
    datasets = [args.data / "hit-uav" / "train", make_grey_ground(args), make_scenes(args)]
    train_on(datasets, args, out, THERMAL | settings)


def quantize(data: Path, model: Path) -> None:
    """Tries int8 on every fifth training picture. The 31 held-out ones are too few to judge it
    by: there, a few boxes are worth the whole loss that is allowed."""
    dataset = read_dataset(data / "hit-uav" / "train")
    images = apply_rules(dataset, _RULES, CLASSES).images
    calibrate_int8(model, images, images[::5])


if __name__ == "__main__":
    with running(__doc__) as args:
        train_in_stages(train_on_heat, args, STAGES)
        quantize(args.data, args.out)
