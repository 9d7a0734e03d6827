"""Makes smaller copies of the training pictures whose objects hardly fit a crop.

Such objects are found at a coarser level of the pyramid, which would otherwise never learn them.
"""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from app.registration.homography import sides
from app.retraining.training_set import TrainingSet
from detector.boxes import Labels
from detector.images import read_picture, write_jpeg
from detector.labels.dataset import LabelledImage
from detector.models.card import Card

_NEW_FROM_PX, _NEW_AT_PX, _NEW_WEIGHT = 110, 70, 3
_OLD_FROM_PX, _OLD_AT_PX = 250, 100
_MOST_COPIES = 200


def reduced_copies(training_set: TrainingSet, card: Card, folder: Path) -> list[LabelledImage]:
    """Returns a copy three times for each picture in which a new class is large. For the old
    classes, up to half of the pictures get one, those with the largest objects first."""
    if not card.has_pyramid:
        return []
    images, old, every = training_set.new, len(card.classes), len(training_set.classes)
    copies = []
    for number, image in enumerate(images[:_MOST_COPIES]):
        lengths_px = card.input_scale * _lengths_px(image, range(old, every))
        if len(lengths_px) and (usual_px := float(np.median(lengths_px))) > _NEW_FROM_PX:
            path = folder / f"reduced-new-{number}.jpg"
            copies += [_reduced(image, _NEW_AT_PX / usual_px, path)] * _NEW_WEIGHT
    longest_px = [
        card.input_scale * _lengths_px(each, range(old)).max(initial=0) for each in images
    ]
    for number in np.argsort(longest_px)[::-1][: min(len(images) // 2, _MOST_COPIES)]:
        if longest_px[number] > _OLD_FROM_PX:
            path = folder / f"reduced-old-{number}.jpg"
            copies.append(_reduced(images[number], _OLD_AT_PX / float(longest_px[number]), path))
    return copies


def _lengths_px(image: LabelledImage, class_ids: range) -> np.ndarray:
    return np.asarray(
        sides(image.labels.xyxy[np.isin(image.labels.class_ids, class_ids)]).max(axis=1)
    )


def _reduced(image: LabelledImage, scale: float, path: Path) -> LabelledImage:
    small = cv2.resize(read_picture(image.path), None, None, scale, scale, cv2.INTER_AREA)
    write_jpeg(path, np.asarray(small, np.uint8))
    labels, ignored = (
        Labels(each.xyxy * np.float32(scale), each.class_ids)
        for each in (image.labels, image.ignored)
    )
    size = small.shape[1], small.shape[0]
    return replace(image, path=path, size=size, labels=labels, ignored=ignored)
