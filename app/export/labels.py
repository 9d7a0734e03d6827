"""Turns a flight's corrected frames into a dataset, to train on or to export."""

import re
from pathlib import Path

from app.flight.labelling.corrections import Corrections
from app.flight.review.review import Review
from app.system.threads.progress import OnProgress
from detector.boxes import EVERY_CLASS, Labels
from detector.errors import UserError
from detector.images import write_jpeg
from detector.labels.dataset import Dataset, LabelledImage, Problem


def flight_dataset(
    folder: Path, pictures: Path, progress: OnProgress, *, partial: bool = True
) -> Dataset:
    """Writes the labelled frames to `pictures`, and returns them as a dataset of the operator's
    boxes. With `partial`, incomplete frames are included, with all around their boxes ignored."""
    with Review(folder) as review, review.flight.footage() as footage:
        corrections, name = Corrections(review), review.flight.facts.name
        classes, stem = corrections.classes, re.sub(r"\W+", "_", name)[:60]
        labelled = [f for f in corrections.frames.values() if f.labels or f.complete_for]
        used = {label.class_name for frame in labelled for label in frame.labels}
        frames = [f for f in labelled if partial or (f.complete_for and used <= {*f.complete_for})]
        if not frames:
            lack = "complete frame, and YOLO cannot hold any other" if labelled else "labels"
            raise UserError(f"{name} has no {lack}. Mark some frames complete in Correct boxes.")
        images: list[LabelledImage] = []
        for frame in frames:
            progress(len(images) / len(frames))
            shot = footage.shot_at(frame.time_s)
            path = pictures / f"{stem}_{round(frame.time_s * 1000):08}.jpg"
            write_jpeg(path, shot.pixels)
            unknown = [i for i, each in enumerate(classes) if each not in frame.complete_for]
            unknown = unknown if frame.complete_for else [EVERY_CLASS]
            labels = Labels.of([(e.xyxy, classes.index(e.class_name)) for e in frame.labels])
            ignored = [((0, 0, *shot.size), i) for i in unknown if partial]
            images.append(LabelledImage(path, shot.size, labels, name, Labels.of(ignored)))
    left = len(labelled) - len(frames)
    problem = Problem(f"{name}: left out {left} frame(s) that are not complete for every class")
    return Dataset(folder, "flight", classes, tuple(images), (problem,) * bool(left))
