"""Trains the starter model. Run it again to continue after an interruption.

    python resources/recipes/starter.py DATA OUT.safetensors

It trains a wide network, prunes it, trains that three times more, and calibrates it. Each stage
stays beside OUT, as do the scenes outside towns that it makes. DATA holds `visdrone/train`, `kit`,
`ground` and `maritime`. Making the scenes needs `transformers`, and downloads Segment Anything.
"""

import json
import shutil
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from calibrating import HELD_OUT_SHARE, calibrate
from folders import made_once, on_every_core
from stages import IMAGENET, Arguments, Settings, running, train_in_stages, train_on
from wild import write_scenes
from wild_sources import write_backgrounds, write_objects

from app.simulation.dataset import write_dataset
from app.simulation.flight import DEMO_SEED
from detector.images import read_picture, write_jpeg
from detector.labels.formats import read_dataset
from detector.labels.splits import hold_out

DATA_MIX = Settings(
    classes=("person", "car", "truck", "bus", "bike"),
    map=(
        "pedestrian,people=person",
        "van,minibus=car",
        "bicycle,tricycle,awning-tricycle,motor,cyclist=bike",
    ),
    unlabelled=("kit:person,bike",),
    holdout=("0", f"visdrone/train:{HELD_OUT_SHARE}"),
    share=("kit:0.04", "high:0.05", "simulated:0.03", "wild:0.2"),
)
WIDE = Settings(
    arch="yolod-s", frozen_stages=2, batch_size=12, epochs=2, evaluations=3, least_zoom=0.5,
    most_zoom=1.3,
)  # fmt: skip
PRUNED = Settings(
    frozen_stages=1, batch_size=16, evaluations=1, least_zoom=0.4, most_zoom=1.4, turn_share=0.2,
    degrade_share=0.1,
)  # fmt: skip
NARROW = Settings(width=0.625, steps=4000, learning_rate=0.0025)
LONGER = Settings(
    frozen_stages=2, steps=3300, learning_rate=0.002, least_zoom=0.45, turn_share=0.15, seed=1
)
ZOOMED = Settings(steps=2000, learning_rate=0.0012, most_zoom=2.8, seed=2)
LAST = Settings(
    steps=8000, learning_rate=0.0025, frozen_stages=2, least_zoom=0.45, most_zoom=2.2,
    paste_share=0.2, seed=3,
)  # fmt: skip
SCENES, _SCENE_SEED = 2400, 2
DISTRACTORS_FILE = "distractors.json"
CARD = Settings(
    licence="CC BY-NC-SA 3.0, following VisDrone: for non-commercial use only",
    credit=(
        "VisDrone2019-DET, about 2,000 pictures of its training set: AISKYEYE team, Tianjin "
        "University; reported as CC BY-NC-SA 3.0",
        "KIT AIS data set, 65 pictures by way of jekhor/aerial-cars-dataset; CC BY 3.0",
        "Ground: OpenDroneMap's Caliterra and Lewis example data; CC0",
        "Water: Aerial Maritime Drone data set, Jacob Solawetz, Roboflow; MIT",
        "Cut-outs were masked by facebook/sam2.1-hiera-tiny; Apache-2.0",
        "Frames of Skytally's simulated flights: a few in a hundred crops",
    ),
    limit=(
        "It misses many people, above all tiny or partly hidden ones. An empty screen does not "
        "mean that nobody is there.",
        "The real people that it learnt from were all in towns; those in open country and water "
        "were made up. Expect misses and false alarms there, and do not use it on thermal video.",
        "It often takes trucks and buses for cars, and is weak on objects under 10 pixels long.",
    ),
)
STAGES = {
    "wide": WIDE | IMAGENET,
    "narrow": PRUNED | NARROW,
    "longer": PRUNED | LONGER,
    "zoomed": PRUNED | LONGER | ZOOMED,
    "last": PRUNED | LAST,
}


def write_from_high(kit: Path, folder: Path) -> None:
    """Copies KIT as if seen from much higher on a bright day, so that cars are 12 pixels long."""
    shutil.copytree(kit, folder, copy_function=shutil.copyfile)
    folder.chmod(0o700)
    for path in folder.glob("*.jpg"):
        small = cv2.resize(read_picture(path), None, fx=0.42, fy=0.42, interpolation=cv2.INTER_AREA)
        black, white = np.percentile(small, (2, 95))
        write_jpeg(path, ((small - black) * 255 / (white - black)).clip(0, 255).astype(np.uint8))


def write_simulated(folder: Path) -> Path:
    write_dataset(folder, range(DEMO_SEED + 1, DEMO_SEED + 13), frames_each=3)
    return folder


def make_sources(args: Arguments) -> Path:
    """Returns the folder of the cut-outs and tiles that scenes outside towns are made of."""

    def write(folder: Path) -> None:
        training, _ = hold_out(read_dataset(args.data / "visdrone" / "train"), HELD_OUT_SHARE)
        write_objects(training, folder, np.random.default_rng(0))
        write_backgrounds(args.data, folder, np.random.default_rng(1))

    return made_once(args, "wild-sources", write)


def make_scenes(args: Arguments, count: int = SCENES) -> Path:
    """Returns the folder of scenes outside towns."""

    def write(folder: Path) -> None:
        parts = on_every_core(partial(write_scenes, make_sources(args), folder, _SCENE_SEED), count)
        boxes_of = {name: boxes for part in parts for name, boxes in part.items()}
        (folder / DISTRACTORS_FILE).write_text(json.dumps(boxes_of), encoding="utf-8")

    return made_once(args, "wild", write)


def train_in_colour(args: Arguments, out: Path, settings: Settings) -> None:
    """Trains on VisDrone, KIT, simulated towns and scenes outside towns."""
    visdrone, kit = args.data / "visdrone" / "train", args.data / "kit"
    with tempfile.TemporaryDirectory() as scratch:
        write_from_high(kit, high := Path(scratch, "high"))
        datasets = [visdrone, kit, high, write_simulated(Path(scratch, "simulated"))]
        train_on([*datasets, make_scenes(args)], args, out, DATA_MIX | CARD | settings)


if __name__ == "__main__":
    with running(__doc__) as args:
        train_in_stages(train_in_colour, args, STAGES)
        calibrate(args.out, args.data, args.device)
