"""COCO average precision, computed by faster-coco-eval."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster

from detector.boxes import EVERY_CLASS, Detections, Floats
from detector.errors import UserError
from detector.images import read_picture
from detector.inference.predictor import Predictor
from detector.labels.dataset import LabelledImage

MAX_BOXES_PER_IMAGE = 500
MIN_SCORE = 0.03


@dataclass(frozen=True)
class ClassScores:
    ap: float
    ap50: float
    boxes: int


@dataclass(frozen=True)
class Scores:
    """From 0 to 1. Means are over the classes that have boxes."""

    ap: float
    ap50: float
    classes: dict[str, ClassScores]
    best_threshold: float
    """The score threshold with the highest F1 over all boxes, at IoU 0.5."""
    images: int


def evaluate(
    predictor: Predictor,
    images: Sequence[LabelledImage],
    classes: Sequence[str],
    scored_as: Sequence[int | None] | None = None,
    min_score: float = MIN_SCORE,
    on_image: Callable[[int], None] = lambda done: None,
) -> Scores:
    """`scored_as` gives each model class's place in `classes`, where they are not the same."""
    places = range(len(classes)) if scored_as is None else scored_as
    table = np.array([-1 if place is None else place for place in places], np.int64)
    found = []
    for image in images:
        (boxes,) = predictor.predict([read_picture(image.path)], min_score)
        boxes = Detections(boxes.xyxy, table[boxes.class_ids], boxes.scores)
        found.append(boxes[np.flatnonzero(boxes.class_ids >= 0)[:MAX_BOXES_PER_IMAGE]])
        on_image(len(found))
    return score(found, images, classes)


def score(
    found: Sequence[Detections], images: Sequence[LabelledImage], classes: Sequence[str]
) -> Scores:
    truth, proposed = [], []
    counts = np.zeros(len(classes), int)
    for image_id, (image, boxes) in enumerate(zip(images, found, strict=True)):
        for box, class_id in zip(image.labels.xyxy, image.labels.class_ids, strict=True):
            truth.append(_annotation(image_id, class_id, box, iscrowd=0))
            counts[class_id] += 1
        # COCO's crowd regions excuse any box that lies inside them, as ignored regions should.
        for box, class_id in zip(image.ignored.xyxy, image.ignored.class_ids, strict=True):
            for each in range(len(classes)) if class_id == EVERY_CLASS else [class_id]:
                truth.append(_annotation(image_id, each, box, iscrowd=1))
        for box, class_id, value in zip(boxes.xyxy, boxes.class_ids, boxes.scores, strict=True):
            proposed.append(_annotation(image_id, class_id, box, score=float(value)))
    if not counts.any():
        raise UserError("The pictures to score hold no boxes. Use a dataset that has some.")

    run = COCOeval_faster(
        _coco(truth, len(images), len(classes)),
        _coco(proposed, len(images), len(classes)),
        "bbox",
        print_function=lambda *_: None,
    )
    run.params.maxDets = [MAX_BOXES_PER_IMAGE]
    run.evaluate()
    run.accumulate()
    present = np.flatnonzero(counts).tolist()
    # The library's axes: IoU threshold, recall, class, size range, box limit.
    precision = run.eval["precision"][..., 0, 0][:, :, present]
    cutoffs = run.eval["scores"][0, :, :, 0, 0][:, present]
    by_class = {
        classes[class_id]: ClassScores(
            float(precision[:, :, i].mean()),
            float(precision[0, :, i].mean()),
            int(counts[class_id]),
        )
        for i, class_id in enumerate(present)
    }
    threshold = _best_threshold(precision[0], cutoffs, counts[present])
    return Scores(
        float(precision.mean()), float(precision[0].mean()), by_class, threshold, len(images)
    )


def _best_threshold(precision: np.ndarray, cutoffs: np.ndarray, counts: np.ndarray) -> float:
    """Reads each class's curve (recall x class) at a range of thresholds, and pools the counts."""
    thresholds = np.arange(0.05, 0.951, 0.01)
    reached = ((cutoffs >= thresholds[:, None, None]).sum(axis=1) - 1).clip(min=0)
    hits = reached / (len(precision) - 1) * counts
    shown = hits / np.take_along_axis(precision, reached, axis=0).clip(min=1e-9)
    f1 = 2 * hits.sum(axis=1) / (shown.sum(axis=1) + counts.sum())
    return round(float(np.median(thresholds[f1 == f1.max()])), 2)


def _annotation(image_id: int, class_id: int, box: Floats, **extra: float) -> dict[str, Any]:
    x, y, width, height = (float(value) for value in (*box[:2], *(box[2:] - box[:2])))
    place = {"image_id": image_id, "category_id": int(class_id), "bbox": [x, y, width, height]}
    return place | {"area": width * height} | extra


def _coco(annotations: list[dict[str, Any]], image_count: int, class_count: int) -> COCO:
    return COCO(
        {
            "images": [{"id": image_id} for image_id in range(image_count)],
            "categories": [{"id": class_id} for class_id in range(class_count)],
            "annotations": [row | {"id": number} for number, row in enumerate(annotations, 1)],
        }
    )
