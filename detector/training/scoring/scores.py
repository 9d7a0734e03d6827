"""Computes a model's metrics on a set of pictures: overall, by class, by size and by subset."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detector.boxes import Detections
from detector.errors import UserError
from detector.labels.dataset import LabelledImage
from detector.training.scoring.coco_ap import coco_ap
from detector.training.scoring.matching import SIZES, Matches, match_detections

_THRESHOLDS = np.arange(5, 96) / 100


@dataclass(frozen=True)
class Figures:
    """Metrics from 0 to 1. The four APs are means over classes, and the others pool all boxes."""

    boxes: int
    ap: float
    ap50: float
    voc_map: float
    """The mean AP over every point of the curve, as from VOC 2010 on."""
    voc_map_11: float
    """The mean AP over eleven points, as in VOC 2007 and UAV-YOLO."""
    precision: float
    recall: float
    f1: float
    mean_iou: float
    """The mean IoU of the boxes that hit an object."""


@dataclass(frozen=True)
class Scores:
    """A model's metrics on a set of pictures. A class, size or subset with no boxes is left out."""

    overall: Figures
    classes: dict[str, Figures]
    sizes: dict[str, Figures]
    subsets: dict[str, Figures]
    threshold: float
    images: int


def score(
    found: Sequence[Detections],
    images: Sequence[LabelledImage],
    classes: Sequence[str],
    threshold: float | None,
) -> Scores:
    """Scores detections against labels. With no threshold, it takes the one with the highest F1."""
    if not any(len(image.labels) for image in images):
        raise UserError("The pictures to score hold no boxes. Use a dataset that has some.")
    matches, ap = match_detections(found, images), coco_ap(found, images, len(classes))
    shown_from = _best_threshold(matches) if threshold is None else threshold

    def table(parts: dict[str, tuple[Matches, np.ndarray]]) -> dict[str, Figures]:
        return {k: _figures(*v, shown_from) for k, v in parts.items() if len(v[0].true_class_ids)}

    subsets = {}
    for name in sorted({name for image in images for name in image.subsets}):
        members = [i for i, image in enumerate(images) if name in image.subsets]
        part = [found[i] for i in members], [images[i] for i in members]
        subsets[name] = match_detections(*part), coco_ap(*part, len(classes))[..., 0]
    return Scores(
        overall=_figures(matches, ap[..., 0], shown_from),
        classes=table(
            {n: (matches.only(class_id=i), ap[:, [i], 0]) for i, n in enumerate(classes)}
        ),
        sizes=table({n: (matches.only(size=i), ap[..., i + 1]) for i, n in enumerate(SIZES)}),
        subsets=table(subsets),
        threshold=shown_from,
        images=len(images),
    )


def voc_ap(recall: np.ndarray, precision: np.ndarray) -> tuple[float, float]:
    """Returns VOC's average precision over every point of a curve, and over eleven points."""
    envelope = np.append(np.maximum.accumulate(precision[::-1])[::-1], 0)
    eleven = envelope[np.searchsorted(recall, np.arange(11) / 10 - 1e-12)]
    return float(np.diff(recall, prepend=0) @ envelope[:-1]), float(eleven.mean())


def _figures(matches: Matches, ap: np.ndarray, threshold: float) -> Figures:
    voc = [voc_ap(*matches.only(i).curve()) for i in np.unique(matches.true_class_ids)]
    every_point, eleven = np.mean(voc, axis=0).tolist()
    shown = matches.ious[matches.scores >= threshold]
    hits, boxes = int(np.count_nonzero(shown)), len(matches.true_class_ids)
    return Figures(
        boxes=boxes,
        ap=float(np.nanmean(ap)),
        ap50=float(np.nanmean(ap[0])),
        voc_map=every_point,
        voc_map_11=eleven,
        precision=hits / max(len(shown), 1),
        recall=hits / boxes,
        f1=2 * hits / (len(shown) + boxes),
        mean_iou=float(shown.sum()) / max(hits, 1),
    )


def _best_threshold(matches: Matches) -> float:
    shown = np.searchsorted(-matches.scores, -_THRESHOLDS, side="right")
    hits = np.cumsum(np.append(0, matches.ious > 0))[shown]
    f1 = 2 * hits / (shown + len(matches.true_class_ids))
    return round(float(np.median(_THRESHOLDS[f1 == f1.max()])), 2)
