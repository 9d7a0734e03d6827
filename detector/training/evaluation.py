"""Runs a model over labelled pictures."""

from collections.abc import Callable, Sequence

import numpy as np

from detector.boxes import Detections
from detector.images import read_picture
from detector.inference.predictor import Predictor
from detector.labels.dataset import LabelledImage
from detector.training.coco_ap import MAX_BOXES_PER_IMAGE
from detector.training.scores import Scores, score

MIN_SCORE = 0.03


def examine(
    predictor: Predictor,
    images: Sequence[LabelledImage],
    scored_as: Sequence[int | None],
    on_image: Callable[[int], None] = lambda done: None,
) -> list[Detections]:
    """`scored_as` gives each model class's id among the labels, or None to leave it out."""
    table = np.array([-1 if place is None else place for place in scored_as], np.int64)
    found = []
    for image in images:
        (boxes,) = predictor.predict([read_picture(image.path)], MIN_SCORE)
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
    """For pictures that are labelled with the model's own classes."""
    return score(examine(predictor, images, range(len(classes))), images, classes, threshold)
