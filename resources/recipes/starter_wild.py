"""Trains a colour starter further, on all of VisDrone and on scenes outside towns. Run it again
to continue after an interruption.

    python resources/recipes/starter_wild.py DATA OUT.safetensors --from MODEL [options of `train`]

DATA holds `visdrone/train`, `kit`, `ground` and `maritime`. The scenes stay in `wild` beside OUT.
Making them needs `transformers`, and downloads Segment Anything once.
"""

import sys
from pathlib import Path

from starter import NARROWED, train_in_colour  # which also makes Skytally importable

# isort: split
import numpy as np
from wild import write_scenes
from wild_sources import write_backgrounds, write_objects

from detector.labels.formats import read_dataset
from detector.labels.splits import hold_out

HELD_OUT_SHARE = 0.04
SCENES = 2134  # two for each background
SCHEDULE = (
    "--steps", "6000", "--rate", "0.0025", "--freeze", "2", "--least-zoom", "0.45",
    "--most-zoom", "2.4", "--paste", "0.2", "--seed", "3",
    "--holdout", f"visdrone/train:{HELD_OUT_SHARE}", "--share", "wild:0.18",
)  # fmt: skip
CREDITS = (
    "--credit", "VisDrone2019-DET, about 2,000 pictures of its training set: AISKYEYE team, "
    "Tianjin University; reported as CC BY-NC-SA 3.0",
    "--credit", "Ground: OpenDroneMap's Caliterra and Lewis example data; CC0",
    "--credit", "Water: Aerial Maritime Drone data set, Jacob Solawetz, Roboflow; MIT",
    "--credit", "Cut-outs were masked by facebook/sam2.1-hiera-tiny; Apache-2.0",
)  # fmt: skip


def make_scenes(data: Path, folder: Path) -> None:
    if folder.exists():
        return
    sources, partial = folder.with_name("wild-sources"), folder.with_suffix(".partial")
    training, _ = hold_out(read_dataset(data / "visdrone" / "train"), HELD_OUT_SHARE)
    write_objects(training, sources, np.random.default_rng(0))
    write_backgrounds(data, sources, np.random.default_rng(1))
    write_scenes(sources, partial, SCENES, np.random.default_rng(2))
    partial.rename(folder)


if __name__ == "__main__":
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    data, out, *options = sys.argv[1:]
    make_scenes(Path(data), scenes := Path(out).with_name("wild"))
    sys.exit(train_in_colour(data, out, *NARROWED, *SCHEDULE, *CREDITS, *options, more=[scenes]))
