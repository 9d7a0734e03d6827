"""How far one drawn box follows its object in the UAV123 clips.

python -m tests.benchmarks.following DATA
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from app.flight.labelling.corrections import Corrections
from app.flight.labelling.label_propagation import propagated_at
from app.flight.review.review import Review
from app.flight.store.labels import Label, as_array, as_box
from app.video.files import VideoFile
from detector.boxes import ious
from tests.support.flights import make_flight


def true_boxes(video):
    """The time of each frame, and its object's box."""
    xyxy = np.loadtxt(video.with_suffix(".box.txt"), delimiter=",")
    xyxy[:, 2:] += xyxy[:, :2]
    with VideoFile(video) as file:
        return list(zip([f.time_s for f in file.frames_from(0)], map(as_box, xyxy), strict=False))


if __name__ == "__main__":
    for video in sorted(Path(sys.argv[1], "videos").glob("*-720p.mp4")):
        truth = [(time_s, box) for time_s, box in true_boxes(video) if np.isfinite(box).all()]
        with (
            tempfile.TemporaryDirectory() as out,
            Review(make_flight(Path(out), [video])) as review,
        ):
            corrections, (drawn_s, box) = Corrections(review), truth[len(truth) // 2]
            corrections.draw(drawn_s, Label(box, "object"))
            started_s = time.process_time()
            corrections.propagation.make(corrections.frame(drawn_s), lambda share: None)
            spent_s = time.process_time() - started_s
            corrections.reload()
            overlaps = np.array(
                [
                    (ious(as_array([box]), as_array([label.xyxy]))[0, 0], sure)
                    for time_s, box in truth
                    for label, sure in propagated_at(corrections.followed, time_s)
                ]
            )
        right, sure = overlaps[:, 0] >= 0.5, overlaps[:, 1] > 0
        print(
            f"{video.stem}: {len(truth)} frames; {len(right)} followed, {right.sum()} right; "
            f"{sure.sum()} learnt from, {right[sure].sum()} right; {spent_s:.1f} s"
        )
