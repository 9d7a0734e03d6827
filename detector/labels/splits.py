"""Sets pictures aside for scoring, so that near-copies do not sit on both sides."""

import hashlib
from collections import Counter
from dataclasses import replace

from detector.labels.dataset import Dataset, Split


def divide(dataset: Dataset, val_share: float, test_share: float) -> dict[Split, Dataset]:
    """Returns the dataset's own splits, and takes any that it lacks from its training pictures."""
    order: tuple[Split, ...] = ("train", "test", "val")
    parts = {
        split: replace(dataset, images=tuple(i for i in dataset.images if i.split == split))
        for split in order
    }
    total = len(parts["train"].images)
    for split, share in zip(order[1:], (test_share, val_share), strict=True):
        if share and total and not parts[split].images:
            of_the_rest = share * total / len(parts["train"].images)
            parts["train"], parts[split] = hold_out(parts["train"], of_the_rest)
    return parts


def hold_out(dataset: Dataset, share: float) -> tuple[Dataset, Dataset]:
    """Returns a training part and a held-out part, the same for the same files on any machine.

    Whole flights are held out: as many as fit in `share` of the pictures and, if that falls far
    short, the next smallest. Where that would take most of the pictures, as with one long video,
    their last stretch in name order stands in for a flight.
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
    if room > wanted / 2:
        chosen.add(min((f for f in sizes if f not in chosen), key=lambda flight: sizes[flight]))
    if sum(sizes[flight] for flight in chosen) <= max(wanted, len(images) / 2):
        kept = tuple(image for image in images if image.flight not in chosen)
        held = tuple(image for image in images if image.flight in chosen)
    else:
        kept, held = images[: len(images) - wanted], images[len(images) - wanted :]
    return replace(dataset, images=kept), replace(dataset, images=held)
