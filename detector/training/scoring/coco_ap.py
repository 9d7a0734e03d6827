"""Computes COCO's average precision with faster-coco-eval."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster

from detector.boxes import EVERY_CLASS, Detections, Floats
from detector.labels.dataset import LabelledImage

MAX_BOXES_PER_IMAGE = 500


def coco_ap(
    found: Sequence[Detections], images: Sequence[LabelledImage], class_count: int
) -> np.ndarray:
    """Returns AP by IoU (0.5 to 0.95), class and size (any, small, medium, large).

    It is NaN where there are no labels.
    """
    truth, proposed = [], []
    for image_id, (image, boxes) in enumerate(zip(images, found, strict=True)):
        for box, class_id in zip(image.labels.xyxy, image.labels.class_ids, strict=True):
            truth.append(_annotation(image_id, class_id, box, iscrowd=0))
        # COCO's crowd regions excuse any box that lies inside them, as ignored regions should.
        for box, class_id in zip(image.ignored.xyxy, image.ignored.class_ids, strict=True):
            for each in range(class_count) if class_id == EVERY_CLASS else [class_id]:
                truth.append(_annotation(image_id, each, box, iscrowd=1))
        for box, class_id, value in zip(boxes.xyxy, boxes.class_ids, boxes.scores, strict=True):
            proposed.append(_annotation(image_id, class_id, box, score=float(value)))
    run = COCOeval_faster(
        _coco(truth, len(images), class_count),
        _coco(proposed, len(images), class_count),
        "bbox",
        print_function=lambda *_: None,
    )
    run.params.maxDets = [MAX_BOXES_PER_IMAGE]
    run.evaluate()
    run.accumulate()
    ap = run.eval["precision"][..., 0].mean(axis=1)  # over recall, at the one box limit
    return np.where(ap < 0, np.nan, ap)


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
