"""How far ten dismissals sink the other false alarms, and how long the new order takes.

python -m tests.benchmarks.reranking BRIGHTON_FLIGHT COPR_FLIGHT

Both are examined flights, which it leaves as they are. It dismisses the ten surest false alarms,
and looks at the next forty. `copr` holds no real object, so Brighton's stand in.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from app.flight.review.review import Review
from detector.verification.relevance_feedback import reranked_log_odds
from tests.benchmarks.lookalikes import rows_on
from tests.benchmarks.survey_positions import BRIGHTON_CARS

DISMISSED, WATCHED = 10, 40
PEOPLE = [(33, centre, 30) for centre in ((1704, 2050), (1748, 2005), (1722, 1915))]
CARS = [(still, centre, 40) for car in BRIGHTON_CARS.values() for still, centre in car.items()]


def labels(spots):
    return [
        {"still": f"DJI_{still:04}.JPG", "x1": x - r, "y1": y - r, "x2": x + r, "y2": y + r}
        for still, (x, y), r in spots
    ]


def measure(name, review, false, real_scores, real_vectors):
    scores, vectors = review.sightings.records["score"], review.appearances.vectors
    false = false[np.argsort(-scores[false])]
    dismissed, others = false[:DISMISSED], false[DISMISSED:][:WATCHED]
    all_scores, all_vectors = (
        np.r_[real_scores, scores[others]],
        np.r_[real_vectors, vectors[others]],
    )
    for when, examples in (("before", dismissed[:0]), ("after", dismissed)):
        ranks = reranked_log_odds(all_scores, all_vectors, vectors[:0], vectors[examples])
        real, rest = np.split(ranks, [len(real_scores)])
        print(
            f"{name}, {when}: {(rest < real.min()).sum()} of {len(rest)} are below all "
            f"{len(real)} real objects; {(rest < real[:, None]).mean():.0%} of pairs are in order"
        )
    started_s = time.perf_counter()
    for row in dismissed.tolist():
        review.decide(row, "dismissed")
        review.ranking.likeliest_first(np.arange(len(scores)))
    each_ms = 1000 * (time.perf_counter() - started_s) / DISMISSED
    print(f"{name}: {each_ms:.0f} ms from a verdict to the new order of {len(scores)} sightings")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folders = [
            shutil.copytree(path, Path(scratch, str(n))) for n, path in enumerate(sys.argv[1:])
        ]
        with Review(folders[0]) as brighton, Review(folders[1]) as copr:
            scores = brighton.sightings.records["score"]
            real = np.array(rows_on(brighton, labels([*PEOPLE, *CARS])))
            # Bicycles and shadows beside the people are neither.
            unsure = rows_on(brighton, labels([(33, (1725, 1990), 160)]))
            false = np.setdiff1d(np.arange(len(scores)), [*real, *unsure])
            real = real[scores[real] >= np.sort(scores[false])[-DISMISSED - WATCHED]]
            objects = scores[real], brighton.appearances.vectors[real]
            measure("Brighton", brighton, false, *objects)
            measure("copr", copr, np.arange(len(copr.sightings.records)), *objects)
