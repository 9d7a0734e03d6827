"""Trains the starter model. Run it again to continue after an interruption.

    python resources/recipes/starter.py DATA OUT.safetensors [more options of `train`]

It trains a wide network, narrows it, and trains that twice more. Each stage stays beside OUT.
DATA holds `visdrone/train` and `kit`. Use the Python that has Skytally's libraries.
"""

import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import cv2
import msgspec
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from app.cli import main
from app.simulation.dataset import write_dataset
from app.simulation.flight import DEMO_SEED
from detector.images import read_picture, write_jpeg
from detector.models.checkpoint import Model, load_model, save_model
from detector.training.resume import resume_file

CLASSES = (
    "--classes", "person,car,truck,bus,bike",
    "--map", "pedestrian,people=person",
    "--map", "van,minibus=car",
    "--map", "bicycle,tricycle,awning-tricycle,motor,cyclist=bike",
    "--unlabelled", "kit:person,bike",
)  # fmt: skip
MIX = (
    "--holdout", "0", "--holdout", "visdrone/train:0.08",
    "--share", "kit:0.04", "--share", "high:0.05", "--share", "simulated:0.03",
)  # fmt: skip
WIDE = (
    "--arch", "yolod-s", "--freeze", "2", "--batch", "12", "--epochs", "2", "--evaluations", "3",
    "--least-zoom", "0.5", "--most-zoom", "1.3",
)  # fmt: skip
NARROWED = (
    "--freeze", "1", "--batch", "16", "--evaluations", "1", "--least-zoom", "0.4",
    "--most-zoom", "1.4", "--turn", "0.2", "--degrade", "0.1",
)  # fmt: skip
SCHEDULE = ("--width", "0.625", "--steps", "4000", "--rate", "0.0025")
LONGER = (
    "--freeze", "2", "--steps", "3300", "--rate", "0.002", "--least-zoom", "0.45",
    "--turn", "0.15", "--seed", "1",
)  # fmt: skip
ZOOMED = ("--steps", "2000", "--rate", "0.0012", "--most-zoom", "2.8", "--seed", "2")
THRESHOLD = 0.47
"""For both narrowed models, held-out F1 is within two points of its best here. At
the best itself, road marks are counted as cars."""
CREDITS = (
    "--credit", "VisDrone2019-DET, 318 pictures of its training set: AISKYEYE team, Tianjin "
    "University; reported as CC BY-NC-SA 3.0",
    "--credit", "ImageNet weights of timm/resnet18.a1_in1k; Apache-2.0",
)  # fmt: skip
CARD = (
    "--licence", "CC BY-NC-SA 3.0, following VisDrone: for non-commercial use only",
    "--credit", "KIT AIS data set, 65 pictures by way of jekhor/aerial-cars-dataset; CC BY 3.0",
    "--credit", "Frames of Skytally's simulated flights: a few in a hundred crops",
    "--limit", "It misses many people, above all tiny or partly hidden ones. An empty screen does "
    "not mean that nobody is there.",
    "--limit", "It learnt from colour pictures of towns. Expect misses and false alarms over "
    "forest, water, desert and snow, and in thermal video.",
    "--limit", "It often takes trucks and buses for cars, and is weak on objects under 10 or over "
    "150 pixels long.",
)  # fmt: skip


def write_from_high(kit: Path, folder: Path) -> None:
    """KIT as if from much higher on a bright day: cars are 12 pixels long, and people unseen."""
    shutil.copytree(kit, folder, copy_function=shutil.copyfile)
    folder.chmod(0o700)
    for path in folder.glob("*.jpg"):
        small = cv2.resize(read_picture(path), None, fx=0.42, fy=0.42, interpolation=cv2.INTER_AREA)
        black, white = np.percentile(small, (2, 95))
        write_jpeg(path, ((small - black) * 255 / (white - black)).clip(0, 255).astype(np.uint8))


def train_in_colour(data: str, out: str, *options: str, more: Sequence[Path] = ()) -> int:
    """Trains on VisDrone, KIT, simulated towns and any `more` datasets."""
    with tempfile.TemporaryDirectory() as scratch:
        simulated = Path(scratch, "simulated")
        write_from_high(Path(data, "kit"), high := Path(scratch, "high"))
        write_dataset(simulated, range(DEMO_SEED + 1, DEMO_SEED + 13), frames_each=3)
        real = Path(data, "visdrone", "train"), Path(data, "kit")
        datasets = map(str, (*real, high, simulated, *more))
        return main(["train", *datasets, "--out", out, "--resume", *CLASSES, *MIX, *CARD, *options])


def set_threshold(out: str) -> int:
    model = load_model(Path(out))
    card = msgspec.structs.replace(model.card, threshold=THRESHOLD)
    save_model(Model(model.network, card), Path(out))
    return 0


def train_in_stages(
    train: Callable[..., int],
    data: str,
    out: str,
    stages: Mapping[str, Sequence[str]],
    *options: str,
) -> int:
    """Each stage starts from the one before. The last is written to `out`."""
    paths = [Path(out).with_stem(f"{Path(out).stem}-{name}") for name in stages]
    parent: tuple[str, ...] = ()
    for path, settings in zip([*paths[:-1], Path(out)], stages.values(), strict=True):
        unfinished = not path.exists() or resume_file(path).exists()
        if unfinished and (status := train(data, str(path), *parent, *settings, *options)):
            return status
        parent = ("--from", str(path))
    return 0


STAGES = {
    "wide": (*WIDE, *CREDITS),
    "narrow": (*NARROWED, *SCHEDULE),
    "longer": (*NARROWED, *LONGER),
    "zoomed": (*NARROWED, *LONGER, *ZOOMED),
}

if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    data, out, *options = sys.argv[1:]
    sys.exit(train_in_stages(train_in_colour, data, out, STAGES, *options) or set_threshold(out))
