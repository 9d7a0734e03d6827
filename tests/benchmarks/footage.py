"""Tries a model at its own threshold on real video that it has not learnt from.

    python -m tests.benchmarks.footage DATA MODEL

On the flyover it scores vehicles against the truth. The other clips have no full labels, so it
counts boxes by class, leaving out those on a clip's one labelled object.
"""

import sys
from collections import Counter
from pathlib import Path

import av
import numpy as np

from app.home.model_library import find_model
from detector.boxes import ious
from detector.inference.loading import open_model
from detector.inference.predictor import Predictor
from detector.inference.stills import find_objects

FRAMES = 12
VEHICLES = ("car", "truck", "bus")


def sampled(predictor, path):
    """Frame number from 0, boxes and class names, at even steps through the clip."""
    with av.open(str(path)) as container:
        step = container.streams.video[0].frames // FRAMES
        for number, frame in enumerate(container.decode(video=0)):
            if number % step == 0 and number < step * FRAMES:
                found = find_objects(predictor, frame.to_ndarray(format="rgb24")).boxes
                yield number, found.xyxy, np.array(predictor.card.classes)[found.class_ids]


def corners(xywh):
    return np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]])


def main(data, model):
    predictor, tally = Predictor(open_model(find_model(model))), Counter()
    rows = np.loadtxt(Path(data, "flyover", "revisit.gt.txt"), delimiter=",")
    for number, xyxy, names in sampled(predictor, Path(data, "flyover", "revisit.mp4")):
        overlap = ious(corners(rows[rows[:, 0] == number + 1, 2:6]), xyxy[np.isin(names, VEHICLES)])
        whole = np.all((xyxy > 8) & (xyxy < (1272, 712) * 2), axis=1)[np.isin(names, VEHICLES)]
        tally["vehicles"] += len(overlap)
        tally["found"] += int((overlap >= 0.5).any(axis=1).sum())
        tally["false, away from the edge"] += int((whole & ~(overlap >= 0.5).any(axis=0)).sum())
    print("flyover", dict(tally))
    for clip in ("very-high-1080p", "boat1-720p", "truck4-720p", "person12-720p"):
        track, tally = Path(data, "videos", f"{clip}.box.txt"), Counter()
        boxes = corners(np.loadtxt(track, delimiter=",")) if track.exists() else np.zeros((0, 4))
        for number, xyxy, names in sampled(predictor, Path(data, "videos", f"{clip}.mp4")):
            labelled = (ious(boxes[number : number + 1], xyxy) > 0).any(axis=0)
            tally.update(names[~labelled].tolist())
            tally["on the labelled object"] += int(labelled.any())
        print(clip, dict(tally))


if __name__ == "__main__":
    main(*sys.argv[1:])
