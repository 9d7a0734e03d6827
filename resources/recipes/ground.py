"""Reads the stills of open ground, with the few real people and vehicles that are in them.

`ground-labels.csv` is model-labelled: a detector proposed the boxes, and a model that looked at the
crops of the surest thousand or so named them. Fainter objects may be missing from it.
"""

import csv
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import stages  # noqa: F401 (it makes Skytally importable)

from detector.boxes import EVERY_CLASS, Labels
from detector.images import read_picture, write_jpeg
from detector.labels.dataset import LabelledImage

_SHRINKING = (2, 3, 4.5)  # the stills were taken from low down, so these stand for other heights


def ground_stills(
    data: Path, site: str, classes: Sequence[str], scratch: Path
) -> list[LabelledImage]:
    """Writes a site's stills to `scratch` at several sizes in turn, and returns them labelled."""
    rows_of = defaultdict(list)
    with Path(__file__).with_name("ground-labels.csv").open(encoding="utf-8") as file:
        for still, name, *box in list(csv.reader(file))[1:]:
            class_id = EVERY_CLASS if name == "unsure" else classes.index(name)
            rows_of[still].append((list(map(float, box)), class_id))
    images = []
    for number, source in enumerate(sorted((data / "ground" / site).glob("*.jpg"))):
        scale = 1 / _SHRINKING[number % len(_SHRINKING)]
        small = cv2.resize(read_picture(source), None, None, scale, scale, cv2.INTER_AREA)
        write_jpeg(path := scratch / f"{site}-{source.name}", np.asarray(small, np.uint8))
        whole = Labels.of(rows_of[f"{site}/{source.name}"])
        boxes, size = Labels(whole.xyxy * scale, whole.class_ids), (small.shape[1], small.shape[0])
        is_unsure = boxes.class_ids == EVERY_CLASS
        images.append(LabelledImage(path, size, boxes[~is_unsure], site, boxes[is_unsure]))
    return images
