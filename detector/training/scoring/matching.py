"""Judges each detection right or wrong by PASCAL VOC's rule, at IoU 0.5."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detector.boxes import EVERY_CLASS, Detections, Floats, Mask, areas, intersections, ious
from detector.labels.dataset import LabelledImage

MATCH_IOU = 0.5
SIZES = ("small", "medium", "large")
_SIZE_LIMITS_PX = (32, 96)  # COCO's, on the root of the area


@dataclass(frozen=True)
class Matches:
    """How each detection fared, best score first. The `true_` fields describe the labels."""

    scores: np.ndarray
    class_ids: np.ndarray
    sizes: np.ndarray
    """An index into `SIZES`: the object's if it was hit, or else the detection's own."""
    ious: np.ndarray
    """The IoU with the object that it hit, which is zero for a false alarm."""
    true_class_ids: np.ndarray
    true_sizes: np.ndarray

    def only(self, class_id: int | None = None, size: int | None = None) -> "Matches":
        """Returns the detections and labels of one class, one size, or both."""

        def chosen(class_ids: np.ndarray, sizes: np.ndarray) -> np.ndarray:
            of_class = (class_ids == class_id) | (class_id is None)
            of_size = (sizes == size) | (size is None)
            return of_class & of_size

        found = chosen(self.class_ids, self.sizes)
        true = chosen(self.true_class_ids, self.true_sizes)
        kept = (self.scores[found], self.class_ids[found], self.sizes[found], self.ious[found])
        return Matches(*kept, self.true_class_ids[true], self.true_sizes[true])

    def curve(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns the recall and the precision after each detection."""
        right = np.cumsum(self.ious > 0)
        return right / len(self.true_class_ids), right / np.arange(1, len(right) + 1)


def match_detections(found: Sequence[Detections], images: Sequence[LabelledImage]) -> Matches:
    """Matches each detection to the label of its class that it overlaps most, if that is still
    free.
    """
    rows = []
    for boxes, image in zip(found, images, strict=True):
        boxes = boxes[np.argsort(-boxes.scores, kind="stable")]
        objects, overlap = hits(boxes, image, same_class=True)
        sizes = _sizes(boxes.xyxy)
        sizes[objects >= 0] = _sizes(image.labels.xyxy)[objects[objects >= 0]]
        judged = (objects >= 0) | ~in_ignored_region(boxes, image)
        rows.append([column[judged] for column in (boxes.scores, boxes.class_ids, sizes, overlap)])
    scores, class_ids, sizes, overlap = map(np.concatenate, zip(*rows, strict=True))
    order = np.argsort(-scores, kind="stable")
    return Matches(
        scores[order],
        class_ids[order],
        sizes[order],
        overlap[order],
        np.concatenate([image.labels.class_ids for image in images]),
        np.concatenate([_sizes(image.labels.xyxy) for image in images]),
    )


def confusion(
    found: Sequence[Detections], images: Sequence[LabelledImage], class_count: int, threshold: float
) -> np.ndarray:
    """Returns counts by true class, then by class found. The last row and column mean no object."""
    counts = np.zeros((class_count + 1, class_count + 1), int)
    for boxes, image in zip(found, images, strict=True):
        boxes = boxes[np.argsort(-boxes.scores, kind="stable")]
        boxes = boxes[boxes.scores >= threshold]
        objects, _ = hits(boxes, image, same_class=False)
        hit = objects >= 0
        np.add.at(counts, (image.labels.class_ids[objects[hit]], boxes.class_ids[hit]), 1)
        np.add.at(counts[-1], boxes.class_ids[~hit & ~in_ignored_region(boxes, image)], 1)
        np.add.at(counts[:, -1], np.delete(image.labels.class_ids, objects[hit]), 1)
    return counts


def hits(
    boxes: Detections, image: LabelledImage, *, same_class: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the label that each box hits, or -1, and their IoU, or 0. Boxes come best first."""
    objects, overlap = np.full(len(boxes), -1), np.zeros(len(boxes))
    if len(image.labels):
        table = ious(boxes.xyxy, image.labels.xyxy)
        if same_class:
            table *= boxes.class_ids[:, None] == image.labels.class_ids
        close = np.flatnonzero(table.max(axis=1) >= MATCH_IOU)
        taken, first = np.unique(table[close].argmax(axis=1), return_index=True)
        objects[close[first]], overlap[close[first]] = taken, table[close[first], taken]
    return objects, overlap


def in_ignored_region(boxes: Detections, image: LabelledImage) -> Mask:
    """Returns which boxes lie mostly in an ignored region, and so are not false alarms."""
    regions = image.ignored
    inside = intersections(boxes.xyxy, regions.xyxy) >= MATCH_IOU * areas(boxes.xyxy)[:, None]
    applies = (regions.class_ids == boxes.class_ids[:, None]) | (regions.class_ids == EVERY_CLASS)
    return np.any(inside & applies, axis=1)


def _sizes(xyxy: Floats) -> np.ndarray:
    return np.digitize(np.sqrt(areas(xyxy)), _SIZE_LIMITS_PX)
