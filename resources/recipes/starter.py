"""Trains the starter model. Run it again to continue after an interruption.

    python resources/recipes/starter.py DATA OUT.safetensors

It trains a wide network, prunes it, and trains that twice more. Each stage stays beside OUT.
DATA holds `visdrone/train` and `kit`. Use the Python that has Skytally's libraries.
"""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import cv2
import msgspec
import numpy as np
from stages import Arguments, Settings, running, train_in_stages, train_on

from app.simulation.dataset import write_dataset
from app.simulation.flight import DEMO_SEED
from detector.images import read_picture, write_jpeg
from detector.models.checkpoint import Model, load_model, save_model

DATA_MIX = Settings(
    classes=("person", "car", "truck", "bus", "bike"),
    map=(
        "pedestrian,people=person",
        "van,minibus=car",
        "bicycle,tricycle,awning-tricycle,motor,cyclist=bike",
    ),
    unlabelled=("kit:person,bike",),
    holdout=("0", "visdrone/train:0.08"),
    share=("kit:0.04", "high:0.05", "simulated:0.03"),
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
THRESHOLD = 0.47
"""For both pruned models, the held-out F1 at this threshold is within two points of its best. At
the best itself, road marks are counted as cars."""
CREDITS = Settings(
    credit=(
        "VisDrone2019-DET, 318 pictures of its training set: AISKYEYE team, Tianjin University; "
        "reported as CC BY-NC-SA 3.0",
        "ImageNet weights of timm/resnet18.a1_in1k; Apache-2.0",
    )
)
CARD = Settings(
    licence="CC BY-NC-SA 3.0, following VisDrone: for non-commercial use only",
    credit=(
        "KIT AIS data set, 65 pictures by way of jekhor/aerial-cars-dataset; CC BY 3.0",
        "Frames of Skytally's simulated flights: a few in a hundred crops",
    ),
    limit=(
        "It misses many people, above all tiny or partly hidden ones. An empty screen does not "
        "mean that nobody is there.",
        "It learnt from colour pictures of towns. Expect misses and false alarms over forest, "
        "water, desert and snow, and in thermal video.",
        "It often takes trucks and buses for cars, and is weak on objects under 10 or over 150 "
        "pixels long.",
    ),
)
STAGES = {
    "wide": WIDE | CREDITS,
    "narrow": PRUNED | NARROW,
    "longer": PRUNED | LONGER,
    "zoomed": PRUNED | LONGER | ZOOMED,
}


def write_from_high(kit: Path, folder: Path) -> None:
    """Copies KIT as if seen from much higher on a bright day, so that cars are 12 pixels long."""
    shutil.copytree(kit, folder, copy_function=shutil.copyfile)
    folder.chmod(0o700)
    for path in folder.glob("*.jpg"):
        small = cv2.resize(read_picture(path), None, fx=0.42, fy=0.42, interpolation=cv2.INTER_AREA)
        black, white = np.percentile(small, (2, 95))
        write_jpeg(path, ((small - black) * 255 / (white - black)).clip(0, 255).astype(np.uint8))


def train_in_colour(
    args: Arguments, out: Path, settings: Settings, more: Sequence[Path] = ()
) -> None:
    """Trains on VisDrone, KIT, simulated towns and any `more` datasets."""
    visdrone, kit = args.data / "visdrone" / "train", args.data / "kit"
    with tempfile.TemporaryDirectory() as scratch:
        high, simulated = Path(scratch, "high"), Path(scratch, "simulated")
        write_from_high(kit, high)
        write_dataset(simulated, range(DEMO_SEED + 1, DEMO_SEED + 13), frames_each=3)
        train_on([visdrone, kit, high, simulated, *more], args, out, DATA_MIX | CARD | settings)


def set_threshold(path: Path) -> None:
    model = load_model(path)
    card = msgspec.structs.replace(model.card, threshold=THRESHOLD)
    save_model(Model(model.network, card), path)


if __name__ == "__main__":
    with running(__doc__) as args:
        train_in_stages(train_in_colour, args, STAGES)
        set_threshold(args.out)
