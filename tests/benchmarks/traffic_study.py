"""The processor time of a traffic study of two hours, of a correction to it, and of its files.

python -m tests.benchmarks.traffic_study FOLDER

It uses the flight of 22,800 sightings that `large_flights` keeps in FOLDER, and makes it if needed.
"""

import shutil
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from app.counting.lines_and_zones import LineOrZone
from app.export.formats import ExportFormat
from app.export.request import Request
from app.flight.counts.flight_counts import count_flight
from app.flight.counts.snapshot import ReviewSnapshot
from app.flight.review.review import Review
from app.flight.store.edits import KnownDistance, Removal
from app.flight.traffic.study import Study, measure
from app.operations import counting
from app.operations.exports import export

SHAPES = (
    LineOrZone("west", 0, ((250, 0), (250, 720))),
    LineOrZone("east", 0, ((950, 0), (950, 720))),
    LineOrZone("north", 0, ((300, 2), (900, 2))),
    LineOrZone("south", 0, ((300, 715), (900, 715))),
    LineOrZone("box", 0, ((400, 50), (800, 50), (800, 700), (400, 700))),
)


def timed(name, action):
    started_s = time.process_time()
    result = action()
    print(f"{name}: {time.process_time() - started_s:.2f} s")
    return result


def shown(review, measurements):
    """What the window needs after each key."""
    study = Study([count_flight(ReviewSnapshot.of(review), measurements)])
    _ = study.whole.line_counts, study.whole.turn_counts, study.doubtful
    _ = study.whole.visits("box")
    return study


def every_figure(study):
    for period in (study.whole, *study.bins):
        _ = period.line_counts, period.turn_counts, period.junction_watched, period.heavy_share
        _ = [period.speeds_km_h(each.name) for each in SHAPES]
        _ = period.dwell_s("box"), period.mean_and_most_inside("box")
    return study.peak_hour, study.audit.flights[0].crossings, study.audit.flights[0].stretches


def run(folder):
    with Review(folder) as review:
        for line_id in list(review.lines_and_zones):
            review.edit(Removal(line_id))
        counting.save_lines_and_zones(review, [(0, each) for each in SHAPES])
        counting.set_known_distance(review, KnownDistance(0, ((0, 0), (1000, 0)), 80))
        timed("The first measuring", lambda: measure(review))
        measurements = timed("Measuring again", lambda: measure(review))
        study = timed("Counting", lambda: shown(review, measurements))
        print(f"{len(study.whole.crossings)} crossings, {len(study.whole.movements)} movements")
        timed("Every figure", lambda: every_figure(study))
        timed("Every path", lambda: list(study.paths()))
        counts, crossings = study.flights[0], study.whole.crossings

        def correct():
            counting.reclassify_crossing(review, counts, crossings[1], "van")
            return shown(review, measurements)

        timed("A correction, until it is counted", correct)
        counting.remove_crossings(review, counts, crossings[:: len(crossings) // 200 + 1])
        timed("The same after 200 others", correct)
    for kind in (ExportFormat.STUDY, ExportFormat.WORKBOOK, ExportFormat.UTDF, ExportFormat.PATHS):
        out = folder.with_name(f"study{kind.suffixes[0]}")
        timed(kind.label, partial(export, Request(kind, (folder,), out)))


if __name__ == "__main__":
    from tests.benchmarks.large_flights import FLIGHTS, prepare

    (root := Path(sys.argv[1]).absolute()).mkdir(parents=True, exist_ok=True)
    prepare(root)
    with TemporaryDirectory() as scratch:
        run(shutil.copytree(root / FLIGHTS[0], Path(scratch) / "flight"))
