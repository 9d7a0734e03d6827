"""Trains the verifier. Run it again to continue after an interruption.

    python resources/recipes/verifier.py DATA verifier.onnx

DATA holds `visdrone/train`, `kit`, `ground` and `maritime`. It learns from the mistakes of the
detector named by `--from`, which is `starter` by default. Copy the result to
`detector/verification/`, and then calibrate each detector again.
"""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from calibrating import HELD_OUT_SHARE
from ground import ground_stills
from stages import Arguments, running
from starter import DISTRACTORS_FILE, make_scenes, write_simulated
from verifier_examples import Example, distractors, mistakes, objects
from verifier_network import export, fine_tune

from app.home.model_library import find_model
from detector.atomic import replacing
from detector.boxes import EVERY_CLASS
from detector.devices import choose_device
from detector.inference.loading import open_to_run
from detector.inference.predictor import Predictor
from detector.labels.class_rules import ClassRules, apply_rules
from detector.labels.dataset import Dataset, LabelledImage
from detector.labels.formats import read_dataset
from detector.labels.splits import hold_out
from detector.training.plan import Plan
from detector.verification.kinds import KIND_NAMES

PLAN = Plan(steps=2100, batch_size=64, learning_rate=1.5e-4, label_smoothing=0.02)
_RULES = ClassRules(
    {
        "pedestrian": "person", "people": "person", "minibus": "van", "motor": "motorbike",
        "awning-tricycle": "tricycle",
    },
    # The shore's other objects are among the things that a detector takes for vehicles.
    dropped=frozenset({"cyclist", "boat", "jetski", "dock", "lift"}),
)  # fmt: skip
_FROM_TOWNS = {
    "person": 12000, "car": 5000, "van": 2400, "truck": 3200, "bus": 2200, "bicycle": 1800,
    "motorbike": 2600, "tricycle": 900,
}  # fmt: skip
_FROM_ABOVE = {"car": 600, "van": 30, "bus": 30}
_FROM_SCENES = {"person": 7000, "car": 300, "truck": 160, "bus": 160}
_FROM_SIMULATION = {"person": 250, "car": 200, "truck": 60, "bus": 60}


def examples(data: Path, scenes: Path, predictor: Predictor, scratch: Path) -> Iterator[Example]:
    """Yields about 60,000 crops. The park in `ground/lewis` is left for calibration."""
    rng = np.random.default_rng(0)
    towns = _by_kind(hold_out(read_dataset(data / "visdrone" / "train"), HELD_OUT_SHARE)[0])
    yield from objects(towns, _FROM_TOWNS, rng)
    yield from mistakes(predictor, towns[::8], 22, rng)
    yield from mistakes(predictor, towns[1::2], 5, rng, scale=1 / 4)  # such as roofs and trees
    yield from objects(_by_kind(read_dataset(data / "kit")), _FROM_ABOVE, rng)
    wild = _by_kind(read_dataset(scenes))
    yield from objects(wild, _FROM_SCENES, rng)
    yield from distractors(wild, json.loads((scenes / DISTRACTORS_FILE).read_bytes()), 3, rng)
    yield from mistakes(predictor, ground_stills(data, "caliterra", KIND_NAMES, scratch), 60, rng)
    yield from mistakes(predictor, _by_kind(read_dataset(data / "maritime"))[::3], 9, rng)
    simulated = _by_kind(read_dataset(write_simulated(scratch / "simulated")))
    yield from objects(simulated, _FROM_SIMULATION, rng)
    yield from mistakes(predictor, simulated[::2], 8, rng)


def train_verifier(args: Arguments, out: Path, detector: Path, plan: Plan = PLAN) -> None:
    """Keeps the crops and the state of training beside `out`."""
    gathered = out.with_suffix(".npz")
    if not gathered.exists():
        scenes, predictor = make_scenes(args), Predictor(open_to_run(detector), args.device)
        with tempfile.TemporaryDirectory() as scratch:
            crops, kinds = zip(*examples(args.data, scenes, predictor, Path(scratch)), strict=True)
        with replacing(gathered) as partial, partial.open("wb") as file:
            np.savez(file, crops=np.stack(crops), kinds=np.array(kinds))
    stored, device = np.load(gathered), str(choose_device(args.device))
    plan = replace(plan, steps=args.overrides.steps or plan.steps)
    export(
        fine_tune(stored["crops"], stored["kinds"], plan, out.with_suffix(".resume"), device), out
    )


def _by_kind(dataset: Dataset) -> list[LabelledImage]:
    """Returns the pictures with their labels as kinds. That a dataset lacks some kind is no reason
    to ignore its pictures here."""
    return [
        replace(image, ignored=image.ignored[image.ignored.class_ids == EVERY_CLASS])
        for image in apply_rules(dataset, _RULES, KIND_NAMES).images
    ]


if __name__ == "__main__":
    with running(__doc__) as args:
        train_verifier(args, args.out, find_model(args.overrides.parent or "starter"))
