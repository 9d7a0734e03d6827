"""How well a click boxes an object, and what one example finds, with no help from a detector.

    python -m tests.benchmarks.proposals DATA [tune]

`tune` uses the pictures on which the settings were chosen, in place of those for scoring.
"""

import sys
import time
from pathlib import Path

import numpy as np

from detector.boxes import ious
from detector.images import read_picture
from detector.labels.formats import read_dataset
from detector.proposals.grab_cut import box_at
from detector.proposals.query_by_example import Query
from tests.benchmarks.maritime import split_by_photograph

CLICKS, EXAMPLES, SHOWN = 120, 3, 24


def whole_boxes(images, least_px=20):
    """The labels that are large enough to aim at, and are not cut by the picture's edge."""
    return [
        (image, box)
        for image in images
        for box in image.labels.xyxy
        if (box[2:] - box[:2]).max() >= least_px and min(*box[:2], *(image.size - box[2:])) > 2
    ]


def clicks(name, images):
    """Each click is off the box's middle by up to a tenth of its sides."""
    rng, boxes, overlaps, spent_s = np.random.default_rng(0), whole_boxes(images), [], 0
    for image, box in (boxes[i] for i in rng.permutation(len(boxes))[:CLICKS]):
        point = box[:2] + (box[2:] - box[:2]) * rng.uniform(0.4, 0.6, 2)
        picture, started_s = read_picture(image.path), time.perf_counter()
        found = box_at(picture, point)
        spent_s += time.perf_counter() - started_s
        overlaps.append(np.nan if found is None else ious(found[None], box[None])[0, 0])
    print(
        f"{name}: of {len(overlaps)} clicks {np.mean(np.greater_equal(overlaps, 0.5)):.0%} are "
        f"right at IoU 0.5, and {np.isnan(overlaps).mean():.0%} give no box; "
        f"{1000 * spent_s / len(overlaps):.0f} ms each"
    )


def lookalikes(name, tiles):
    boxes = whole_boxes(tiles)
    for own, box in (boxes[i] for i in np.random.default_rng(0).permutation(len(boxes))[:EXAMPLES]):
        query, offers, started_s = Query(read_picture(own.path), box), [], time.perf_counter()
        for tile in (each for each in tiles if each is not own):
            found = query.search(read_picture(tile.path))
            overlaps = ious(found.xyxy, tile.labels.xyxy).max(axis=1, initial=0)
            offers += zip(found.scores, overlaps, strict=True)
        overlaps = np.array(sorted(offers, reverse=True))[:, 1]
        print(
            f"{name}: the first {SHOWN} hold {(overlaps[:SHOWN] >= 0.5).sum()} of the "
            f"{len(boxes) - 1} other whole ones, and all {len(offers)} hold "
            f"{(overlaps >= 0.5).sum()}; "
            f"{time.perf_counter() - started_s:.0f} s for {len(tiles)} tiles"
        )


if __name__ == "__main__":
    data, is_scoring = Path(sys.argv[1]), sys.argv[2:] != ["tune"]
    clicks("VisDrone", read_dataset(data / "visdrone" / ("val" if is_scoring else "train")).images)
    for name in ("boat", "jetski", "dock"):
        clicks(name, split_by_photograph(data, name)[is_scoring])
    lookalikes("boat", split_by_photograph(data)[is_scoring])
