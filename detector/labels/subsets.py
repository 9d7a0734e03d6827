"""Tags pictures as near or far, as UAV-YOLO does, judging the distance by their objects' size."""

from dataclasses import replace

import numpy as np

from detector.boxes import areas
from detector.labels.dataset import Dataset, LabelledImage

NEAR, FAR = "near", "far"


def with_distance(dataset: Dataset, far_px: float) -> Dataset:
    """Tags each picture as far if the square root of its median box area is under `far_px`.

    The others are near. One that the user tagged near or far keeps that, and one with no boxes is
    neither.
    """

    def tagged(image: LabelledImage) -> LabelledImage:
        if not len(image.labels) or {NEAR, FAR} & set(image.subsets):
            return image
        distance = FAR if np.median(np.sqrt(areas(image.labels.xyxy))) < far_px else NEAR
        return replace(image, subsets=tuple(sorted((*image.subsets, distance))))

    return replace(dataset, images=tuple(map(tagged, dataset.images)))
