"""Runs a model over labelled pictures."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from detector.boxes import Detections
from detector.images import read_picture
from detector.inference.loading import open_to_run
from detector.inference.predictor import Predictor
from detector.inference.stills import find_objects
from detector.labels.dataset import LabelledImage
from detector.models.checkpoint import Model, save_model
from detector.training.scoring.coco_ap import MAX_BOXES_PER_IMAGE
from detector.training.scoring.scores import Scores, score


def predict_all(
    predictor: Predictor,
    images: Sequence[LabelledImage],
    scored_as: Sequence[int | None],
    on_image: Callable[[int], None] = lambda done: None,
    unlabelled_floor: float = 0,
) -> list[Detections]:
    """Returns each picture's boxes, down to a low score and in the labels' classes.

    `scored_as` gives each model class's id among the labels, or None to leave it out. In a picture
    with no labels it goes no lower than `unlabelled_floor`, which saves time.
    """
    table = np.array([-1 if place is None else place for place in scored_as], np.int64)
    found = []
    for image in images:
        floor = max(predictor.card.score_floor, 0 if len(image.labels) else unlabelled_floor)
        boxes = find_objects(predictor, read_picture(image.path), floor).boxes
        boxes = Detections(boxes.xyxy, table[boxes.class_ids], boxes.scores)
        found.append(boxes[np.flatnonzero(boxes.class_ids >= 0)[:MAX_BOXES_PER_IMAGE]])
        on_image(len(found))
    return found


def evaluate(
    predictor: Predictor,
    images: Sequence[LabelledImage],
    classes: Sequence[str],
    threshold: float | None,
) -> Scores:
    """Scores a model on pictures that are labelled with its own classes."""
    return score(predict_all(predictor, images, range(len(classes))), images, classes, threshold)


def as_if_saved(model: Model) -> Model:
    """Returns a model in training as it would be opened from its file.

    That has its weights rounded to fp16, and runs in the runtime of finished models. Either can tip
    a box from one class into another, so only this copy scores exactly what `eval` will.
    """
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.safetensors")
        save_model(model, path)
        return open_to_run(path)


def with_scores(model: Model, held_out_scores: Scores) -> Model:
    """Returns the model with these scores, and the threshold that they chose, on its card."""
    where, overall = f"on {held_out_scores.images} held-out pictures", held_out_scores.overall
    measured = {f"AP {where}": overall.ap, f"AP50 {where}": overall.ap50}
    card = msgspec.structs.replace(model.card, threshold=held_out_scores.threshold, scores=measured)
    return replace(model, card=card)
