"""Chooses anchor sizes for a dataset by k-means, as UAV-YOLO does."""

from collections.abc import Sequence

import cv2
import numpy as np

from detector.errors import UserError
from detector.labels.dataset import Dataset
from detector.models.architecture import Anchors

_LEVELS = 3
_RESTARTS = 10


def cluster_anchors(datasets: Sequence[Dataset], count: int, scale: float, seed: int) -> Anchors:
    """Clusters the boxes' widths and heights, and gives the smallest to the finest level."""
    boxes = np.concatenate([image.labels.xyxy for each in datasets for image in each.images])
    sizes = ((boxes[:, 2:] - boxes[:, :2]) * scale).astype(np.float32)
    if len(np.unique(sizes, axis=0)) < count:
        raise UserError(f"{count} anchors need as many different box sizes. Leave out --anchors.")
    cv2.setRNGSeed(seed % 2**31)
    until = (cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, 100, 0.01)
    _, _, centres = cv2.kmeans(sizes, count, np.empty(0), until, _RESTARTS, cv2.KMEANS_PP_CENTERS)
    by_level = centres[np.argsort(centres.prod(axis=1))].reshape(_LEVELS, -1, 2).tolist()
    return tuple(tuple((round(w, 2), round(h, 2)) for w, h in level) for level in by_level)
