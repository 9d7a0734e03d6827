"""Defines the data and the card of the vehicle model whose every ingredient allows commercial use.

DATA holds `kit`, `ground` and `maritime`. Nothing that learnt from VisDrone has a part in it.
Making the sources needs `transformers`, and downloads Segment Anything. Once `vehicle-sources` is
beside OUT, only `kit` is needed.
"""

import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from stages import Arguments, Settings, train_on
from vehicle_photos import CLASSES, read_kit, write_labels
from vehicle_scenes import write_scenes
from vehicle_sources import write_sources

from detector.cores import usable_cores

SCENES = 6000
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


def make_sources(args: Arguments) -> Path:
    """Returns the folder of tiles and cut-outs, and first makes it if it is not beside OUT."""
    folder = args.out.with_name("vehicle-sources")
    if not folder.exists():
        write_sources(args.data, unfinished := folder.with_suffix(".partial"))
        unfinished.rename(folder)
    return folder


def make_scenes(args: Arguments) -> Path:
    """Returns the folder of scenes, and first makes it on every core if it is not beside OUT."""
    folder = args.out.with_name("vehicles")
    if not folder.exists():
        unfinished, workers = folder.with_suffix(".partial"), usable_cores()
        write = partial(write_scenes, make_sources(args), args.data / "kit", unfinished, _SEED)
        # A forked process can hang in the threads that OpenCV has already started.
        with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
            list(pool.map(write, [range(first, SCENES, workers) for first in range(workers)]))
        unfinished.rename(folder)
    return folder


def write_held_out(kit: Path, folder: Path) -> Path:
    """Writes the one scene of KIT that has no part in the training scenes."""
    folder.mkdir()
    for image in read_kit(kit)[1]:
        write_labels(shutil.copyfile(image.path, folder / image.path.name), image)
    return folder


def train_on_vehicles(args: Arguments, out: Path, settings: Settings) -> None:
    """Trains on the scenes, and chooses the threshold on real pictures."""
    with tempfile.TemporaryDirectory() as scratch:
        held_out = write_held_out(args.data / "kit", Path(scratch, "held-out"))
        train_on([make_scenes(args)], args, out, CARD | Settings(val=(held_out,)) | settings)
