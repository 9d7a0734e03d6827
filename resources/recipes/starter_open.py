"""Trains the vehicle model that may be used for paid work. Run it again to continue.

    python resources/recipes/starter_open.py DATA OUT.safetensors

DATA holds `kit`, `ground` and `maritime`. Nothing that learnt from VisDrone has a part in it.
Making the scenes' sources needs `transformers`, and downloads Segment Anything.
"""

import shutil
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import msgspec
import numpy as np
from folders import made_once, on_every_core
from stages import IMAGENET, Arguments, Settings, running, train_in_stages, train_on
from vehicle_photos import CLASSES, read_kit, write_labels
from vehicle_scenes import write_scenes
from vehicle_sources import write_sources

from detector.boxes import Labels
from detector.images import read_picture, write_jpeg
from detector.inference.loading import open_to_run
from detector.labels.class_rules import ClassRules, apply_rules
from detector.labels.formats import read_dataset
from detector.models.checkpoint import save_model

SCENES = 3000
THRESHOLD = 0.55
"""The best F1 over the held-out scene of KIT and a third of the stills in `ground`."""
_SHORE_SCALE = 0.45  # which makes its cars about as long as the scenes'
_SEED = 0
CARD = Settings(
    classes=CLASSES,
    licence="CC BY 3.0, following KIT AIS: commercial use is allowed, with credit",
    credit=(
        "KIT AIS data set, 45 pictures by way of jekhor/aerial-cars-dataset; CC BY 3.0",
        "Ground: OpenDroneMap's Caliterra and Lewis example data; CC0",
        "Cars and ground: Aerial Maritime Drone data set, Jacob Solawetz, Roboflow; MIT",
        "Cut-outs were masked by facebook/sam2.1-hiera-tiny; Apache-2.0",
        "Vehicles, streets and buildings drawn by Skytally: most of the crops",
    ),
    limit=(
        "It finds vehicles only: no people, bicycles or motorbikes. A van counts as a car.",
        "It has seen fewer than two hundred real vehicles, all from straight above in daylight. "
        "Every truck, all buses but one, and all tilted views and snow were drawn, so check its "
        "classes, and expect misses at night and in low views.",
        "It may take containers, sheds and things on roofs for vehicles. Do not use it on thermal "
        "video.",
    ),
)
EVERY_STAGE = Settings(
    share=("shore:0.2",), least_zoom=0.5, most_zoom=1.8, turn_share=0.3, degrade_share=0.4,
    grid_share=0.05, frozen_stages=1, batch_size=16, evaluations=1,
)  # fmt: skip
WIDE = Settings(
    arch="yolod-s", attention="none", asff=False, frozen_stages=2, batch_size=12, steps=1200
)
STAGES = {
    "wide": EVERY_STAGE | WIDE | IMAGENET,
    "narrow": EVERY_STAGE | Settings(width=0.5, steps=3500, learning_rate=0.003),
    "last": EVERY_STAGE | Settings(steps=2600, learning_rate=0.002, seed=1),
}


def make_sources(args: Arguments) -> Path:
    """Returns the folder of tiles and cut-outs."""
    return made_once(args, "vehicle-sources", partial(write_sources, args.data))


def make_scenes(args: Arguments, count: int = SCENES) -> Path:
    """Returns the folder of scenes with vehicles."""

    def write(folder: Path) -> None:
        kit = args.data / "kit"
        on_every_core(partial(write_scenes, make_sources(args), kit, folder, _SEED), count)

    return made_once(args, "vehicles", write)


def write_held_out(kit: Path, folder: Path) -> Path:
    """Writes the one scene of KIT that has no part in the training scenes."""
    folder.mkdir()
    for image in read_kit(kit)[1]:
        write_labels(shutil.copyfile(image.path, folder / image.path.name), image)
    return folder


def make_shore(args: Arguments) -> Path:
    return made_once(args, "shore", partial(write_shore, args.data / "maritime"))


def write_shore(maritime: Path, folder: Path) -> None:
    """Writes the lake shore with only its cars labelled. Its roofs, boats and docks are the most
    varied real things that look like vehicles and are not."""
    rules = ClassRules(dropped=frozenset({"boat", "jetski", "dock", "lift"}))
    for number, image in enumerate(apply_rules(read_dataset(maritime), rules, CLASSES).images):
        picture = read_picture(image.path)
        small = cv2.resize(picture, None, None, _SHORE_SCALE, _SHORE_SCALE, cv2.INTER_AREA)
        write_jpeg(path := folder / f"shore-{number}.jpg", np.asarray(small, np.uint8))
        cars = Labels(image.labels.xyxy * _SHORE_SCALE, image.labels.class_ids)
        size = small.shape[1], small.shape[0]
        write_labels(path, replace(image, size=size, labels=cars, ignored=Labels.of()))


def train_on_vehicles(args: Arguments, out: Path, settings: Settings) -> None:
    """Trains on the scenes, and chooses the threshold on real pictures."""
    with tempfile.TemporaryDirectory() as scratch:
        held_out = write_held_out(args.data / "kit", Path(scratch, "held-out"))
        datasets = [make_scenes(args), make_shore(args)]
        train_on(datasets, args, out, CARD | Settings(val=(held_out,)) | settings)


def finish_card(path: Path) -> None:
    model = open_to_run(path)
    card = msgspec.structs.replace(model.card, checks_sizes=True, threshold=THRESHOLD)
    save_model(replace(model, card=card), path)


if __name__ == "__main__":
    with running(__doc__) as args:
        train_in_stages(train_on_vehicles, args, STAGES)
        finish_card(args.out)
