"""Measures how often a calibrated model finds people of each length, and writes that in its card.

    python resources/recipes/person_recall.py DATA MODEL.safetensors

A search's probability of detection comes from this, so run it after `calibrating.py`, which drops
any earlier measurement. It runs the whole pipeline for stills, at the model's own threshold, on the
held-out flights of VisDrone. A person's length is the longer side of their box, in the pixels that
the network saw.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
from calibrating import HELD_OUT_SHARE
from stages import running

from app.geo.coverage import LEVELS_PX
from detector.errors import UserError
from detector.images import read_picture
from detector.inference.loading import open_to_run
from detector.inference.predictor import Predictor
from detector.inference.stills import find_objects, still_scale
from detector.labels.class_rules import ClassRules, apply_rules
from detector.labels.dataset import LabelledImage
from detector.labels.formats import read_dataset
from detector.labels.splits import hold_out
from detector.models.checkpoint import save_model
from detector.training.scoring.matching import hits
from detector.verification.calibration import Recall


def measure_recall(path: Path, data: Path, device: str) -> tuple[Recall, ...]:
    model = open_to_run(path)
    if not (calibration := model.card.calibration):
        raise UserError(f"{path.name} has no calibration. Run calibrating.py first.")
    _, held_out = hold_out(read_dataset(data / "visdrone" / "train"), HELD_OUT_SHARE)
    images = apply_rules(held_out, ClassRules().after(model.card.aliases), model.card.classes)
    recall = recall_by_length(Predictor(model, device), images.images)
    calibration = msgspec.structs.replace(calibration, person_recall=recall)
    card = msgspec.structs.replace(model.card, calibration=calibration)
    save_model(replace(model, card=card), path)
    return recall


def recall_by_length(predictor: Predictor, images: Sequence[LabelledImage]) -> tuple[Recall, ...]:
    person = predictor.card.classes.index("person")
    found, labelled = np.zeros((2, len(LEVELS_PX)), int)
    for image in images:
        if (is_person := image.labels.class_ids == person).any():
            boxes = find_objects(predictor, read_picture(image.path)).boxes
            is_found = np.isin(range(len(is_person)), hits(boxes, image, same_class=True)[0])
            scale = still_scale(image.size) * predictor.card.input_scale
            lengths_px = scale * (image.labels.xyxy[:, 2:] - image.labels.xyxy[:, :2]).max(axis=1)
            levels = np.searchsorted(LEVELS_PX, lengths_px, "right") - 1
            np.add.at(labelled, levels[is_person], 1)
            np.add.at(found, levels[is_person & is_found], 1)
    return tuple(map(Recall, LEVELS_PX, found.tolist(), labelled.tolist()))


if __name__ == "__main__":
    with running(__doc__) as args:
        for each in measure_recall(args.out, args.data, args.device):
            print(f"From {each.least_px} px: {each.found} of {each.labelled} people")
