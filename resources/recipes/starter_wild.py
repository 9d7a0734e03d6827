"""Trains a colour starter further, on all of VisDrone and on scenes outside towns. Run it again
to continue after an interruption.

    python resources/recipes/starter_wild.py DATA OUT.safetensors --from MODEL

DATA holds `visdrone/train`, `kit`, `ground` and `maritime`. The scenes stay in `wild` beside OUT.
Making them needs `transformers`, and downloads Segment Anything once.
"""

from pathlib import Path

import numpy as np
from stages import Settings, running
from starter import PRUNED, train_in_colour
from wild import write_scenes
from wild_sources import write_backgrounds, write_objects

from detector.errors import UserError
from detector.labels.formats import read_dataset
from detector.labels.splits import hold_out

HELD_OUT_SHARE = 0.04
SCENES = 2134  # two for each background
SCHEDULE = Settings(
    steps=3000, learning_rate=0.0025, frozen_stages=2, least_zoom=0.45, most_zoom=2.4,
    paste_share=0.2, seed=3, holdout=(f"visdrone/train:{HELD_OUT_SHARE}",), share=("wild:0.18",),
)  # fmt: skip
CREDITS = Settings(
    credit=(
        "VisDrone2019-DET, about 2,000 pictures of its training set: AISKYEYE team, Tianjin "
        "University; reported as CC BY-NC-SA 3.0",
        "Ground: OpenDroneMap's Caliterra and Lewis example data; CC0",
        "Water: Aerial Maritime Drone data set, Jacob Solawetz, Roboflow; MIT",
        "Cut-outs were masked by facebook/sam2.1-hiera-tiny; Apache-2.0",
    )
)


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
    with running(__doc__) as args:
        if not args.overrides.parent:
            raise UserError("Name the model to train further, with --from MODEL.")
        make_scenes(args.data, scenes := args.out.with_name("wild"))
        train_in_colour(args, args.out, PRUNED | SCHEDULE | CREDITS, more=[scenes])
