"""Shows that each full-size network can learn a few real pictures by heart.

    python -m tests.benchmarks.overfit HIT_UAV_TRAIN [ARCH...]

It cuts four busy 96-pixel pieces from the dataset, so that a CPU is enough, trains on exactly
those with no augmentation, and scores the same four through the predictor.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from detector.boxes import Labels
from detector.devices import choose_device
from detector.images import read_picture
from detector.inference.predictor import Predictor
from detector.labels.formats import read_dataset
from detector.models.architecture import ARCHITECTURES
from detector.models.card import Card
from detector.models.checkpoint import Model
from detector.models.network import Network
from detector.training.data.batches import Batch
from detector.training.data.crops import Crop
from detector.training.learner import Learner
from detector.training.plan import Plan
from detector.training.process_group import ProcessGroup
from detector.training.scoring.scores import score

SIDE_PX, PIECES, STEPS = 96, 4, 120


def busy_pieces(dataset):
    """From different videos: pieces that hold three to six whole objects and cut through none."""
    flights = set()
    for image in dataset.images:
        for corner in image.labels.xyxy[:, :2].astype(int) - 20:
            xyxy = (image.labels.xyxy - np.tile(corner, 2)).astype(np.float32)
            inside = np.all((xyxy >= 0) & (xyxy <= SIDE_PX), axis=1)
            touching = np.all((xyxy[:, 2:] > 0) & (xyxy[:, :2] < SIDE_PX), axis=1)
            fits = corner.min() >= 0 and np.all(corner + SIDE_PX <= image.size)
            if fits and 3 <= inside.sum() == touching.sum() <= 6 and image.flight not in flights:
                flights.add(image.flight)
                pixels = read_picture(image.path)[corner[1] :, corner[0] :][:SIDE_PX, :SIDE_PX]
                labels = Labels(xyxy, image.labels.class_ids)[inside]
                yield replace(image, labels=labels, ignored=Labels.of()), pixels


def main(folder, *names):
    dataset = read_dataset(Path(folder))
    pieces = busy_pieces(dataset)
    images, pictures = zip(*(next(pieces) for _ in range(PIECES)), strict=True)
    batch = Batch.of([Crop(p, i.labels, i.ignored) for i, p in zip(images, pictures, strict=True)])
    plan = Plan(steps=STEPS, optimizer="adamw")
    for name in names or ("yolov3", "uav-yolo", "yolov4", "yolod"):
        torch.manual_seed(0)
        architecture = replace(ARCHITECTURES[name], window_px=SIDE_PX)
        learner = Learner(
            Network(architecture, len(dataset.classes)), plan, ProcessGroup(choose_device())
        )
        started = time.process_time()
        losses = [learner.learn(batch, step, plan.rate_at(step / STEPS)) for step in range(STEPS)]
        model = Model(learner.average, Card(architecture=architecture, classes=dataset.classes))
        found = Predictor(model).predict(pictures, 0.03)
        figures = score(found, images, dataset.classes, None).overall
        weights = sum(weight.numel() for weight in learner.network.parameters())
        print(
            f"{name}: {weights / 1e6:.1f}M weights, loss {losses[0]:.2f} to {losses[-1]:.2f}, "
            f"AP50 {100 * figures.ap50:.1f}, AP {100 * figures.ap:.1f} on {figures.boxes} boxes, "
            f"{time.process_time() - started:.0f} core-seconds",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
