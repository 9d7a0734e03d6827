"""How much "Dismiss all like this" offers, and how often that includes a real person.

python -m tests.benchmarks.lookalikes FLIGHT [LABELS.csv]

It presses the key on each false `person` sighting in turn, including those below the threshold,
with nothing confirmed. The labels default to those of `ground/lewis`, which are model-labelled.
A sighting that lies on no label counts as false.
"""

import csv
import sys
from pathlib import Path, PurePath

import numpy as np

from app.flight.review.clues import holds_centre
from app.flight.review.likeness import appearances_from_crops
from app.flight.review.review import Review
from app.home.paths import RESOURCES


def rows_on(review, labels):
    """The sightings that have a view on one of those labels."""
    tracks, rows = review.sightings.tracks, set()
    names = np.array([review.flight.name_of_moment(time_s) for time_s in tracks["best_s"]])
    for label in labels:
        box = np.array([label[name] for name in ("x1", "y1", "x2", "y2")], float)
        is_on = holds_centre(tracks["best_xyxy"], box) | holds_centre(box, tracks["best_xyxy"])
        rows |= {*review.sightings.track_rows[is_on & (names == PurePath(label["still"]).name)]}
    return list(rows)


def measure(name, appearances, false, real):
    print(f"{name}: {len(false)} false sightings, {len(real)} of people")
    for factor in (0.8, 1, 1.2, 1.5):
        candidates, nothing = np.r_[false, real], np.zeros(0, int)
        tried = appearances._replace(alike_within=factor * appearances.alike_within)
        offers = [tried.like([row], candidates[candidates != row], nothing) for row in false]
        people = [np.intersect1d(offer, real) for offer in offers]
        print(
            f"  within {tried.alike_within:.3f}: "
            f"{np.mean(list(map(len, offers))):.1f} a press; "
            f"{sum(len(each) > 0 for each in people)} presses offer a person; "
            f"{len(np.unique(np.concatenate(people)))} people are ever offered"
        )


if __name__ == "__main__":
    path = Path(sys.argv[2]) if sys.argv[2:] else RESOURCES / "recipes" / "ground-labels.csv"
    labels = list(csv.DictReader(path.read_text("utf-8").splitlines()))
    with Review(Path(sys.argv[1]), locating=False) as review:
        sightings = review.sightings
        rows = np.flatnonzero(sightings.records["class_id"] == sightings.classes.index("person"))
        real = np.intersect1d(rows, rows_on(review, [e for e in labels if e["class"] == "person"]))
        false = np.setdiff1d(rows, rows_on(review, labels))
        measure("Stored embeddings", review.appearances, false, real)
        measure("From crops", appearances_from_crops(review, rows, lambda _: None), false, real)
