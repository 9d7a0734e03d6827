"""Sets pictures aside for scoring, so that near-copies do not sit on both sides."""

import hashlib
from collections import Counter
from dataclasses import replace

from detector.labels.dataset import Dataset


def hold_out(dataset: Dataset, share: float) -> tuple[Dataset, Dataset]:
    """(training part, held-out part); the same for the same files on any machine.

    Whole flights are held out: as many as fit in `share` of the pictures, or else the smallest.
    Only if all are of one flight does its last stretch, in name order, stand in for another.
    """
    images = dataset.images
    wanted = min(max(round(share * len(images)), 1), len(images) - 1) if share else 0
    sizes = Counter(image.flight for image in images)
    room = wanted
    chosen = set()
    for flight in sorted(sizes, key=lambda name: hashlib.sha256(name.encode()).digest()):
        if sizes[flight] <= room:
            chosen.add(flight)
            room -= sizes[flight]
    if wanted and len(sizes) > 1:
        chosen = chosen or {min(sizes, key=lambda flight: sizes[flight])}
        kept = tuple(image for image in images if image.flight not in chosen)
        held = tuple(image for image in images if image.flight in chosen)
    else:
        kept, held = images[: len(images) - wanted], images[len(images) - wanted :]
    return replace(dataset, images=kept), replace(dataset, images=held)
