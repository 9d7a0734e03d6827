"""Line counts at each frame rate and speed-up, with true boxes and with a detector's errors.

python -m tests.benchmarks.frame_rates [FOLDER_OF_TRACK_FILES] [--rates 5,2,6x] [--analyze]

Without a folder it uses simulated roads. `--analyze` takes the boxes through `analyze --detections`
on a blank video, and marks with ? a count that is withheld because the footage is too sparse.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from app.flight.counts.counts import list_counted, trace_lines_and_zones
from app.flight.review.review import Review
from app.operations.analyzing import analyze_footage
from app.operations.model_choice import ExaminationSettings
from app.system.threads.progress import Progress
from tests.support import roads
from tests.support.counting import crossings_at_line
from tests.support.flights import fail, write_timed_video

# Each takes every so many frames of 30 a second, and stamps them at a rate.
RATES = {
    "30": (1, 30),
    "10": (3, 10),
    "5": (6, 5),
    "2": (15, 2),
    "1": (30, 1),
    "6x": (6, 30),
    "10x": (10, 30),
    "15x": (15, 30),
    "slow": (1, 7.5),
}
SEED = 100  # the tracker was developed on lower ones


def analyzed(frames, fps):
    with tempfile.TemporaryDirectory() as name:
        folder, frames = Path(name), list(frames)
        rows = [
            (number, -1, *box[:2], *(box[2:] - box[:2]), score)
            for number, found in enumerate(frames, 1)
            for box, score in zip(found.xyxy, found.scores, strict=True)
        ]
        np.savetxt(folder / "boxes.txt", rows, "%g", ",")
        pictures = [np.full((*roads.SIZE[::-1], 3), 128, np.uint8)] * len(frames)
        video = write_timed_video(folder / "road.mp4", pictures, np.arange(len(frames)) / fps)
        settings = ExaminationSettings(detections=folder / "boxes.txt")
        analyze_footage([video], folder / "flight", settings, Progress(), print, print, fail)
        with Review(folder / "flight") as review:
            review.edit(roads.LINE)
            traces = trace_lines_and_zones(review)
            watched = traces[0].coverage.within((0, review.flight.duration_s))
            return f"{len(list_counted(review, traces))}{'?' * watched.too_sparse}"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--rates", default=",".join(RATES))
    parser.add_argument("--analyze", action="store_true")
    args = parser.parse_args()
    if args.folder:
        sets = {
            each.name: roads.read_track_file(each) for each in sorted(args.folder.glob("*.txt"))
        }
    else:
        sets = {name: roads.simulate(scene, SEED, 30) for name, scene in roads.SCENES.items()}
    count = analyzed if args.analyze else crossings_at_line
    print(f"{'':6}", *(f"{name:>16}" for name in sets))
    print(f"{'truth':6}", *(f"{roads.true_count(rows):16}" for rows in sets.values()))
    for name in args.rates.split(","):
        every, fps = RATES[name]
        cells = [
            ", ".join(str(count(roads.detected(rows, every, seed), fps)) for seed in (None, SEED))
            for rows in sets.values()
        ]
        print(f"{name:6}", *(f"{cell:>16}" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
