"""Simulated towns stand in for what a model learnt from before, which is not on this computer."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from app.simulation.flight import SimulatedFlight
from detector.boxes import Labels
from detector.images import write_jpeg
from detector.labels.dataset import LabelledImage
from detector.labels.subsets import FAR

REHEARSED_SEEDS, STANDARD_SEEDS = range(1000, 1006), range(2000, 2002)


def simulated_scenes(
    seeds: Iterable[int], folder: Path, old_class_count: int, class_count: int
) -> list[LabelledImage]:
    """Their objects are only scenery. Old classes are left to the old model; new are absent."""
    images = []
    for seed in seeds:
        flight = SimulatedFlight(seed)
        frame = flight.frame_at(seed)
        write_jpeg(path := folder / f"scene-{seed}.jpg", frame.pixels)
        scenery = Labels(frame.truth.xyxy, np.full(len(frame.truth), class_count + 1))
        open_to = Labels.of([((0, 0, *flight.size), i) for i in range(old_class_count)])
        images.append(LabelledImage(path, flight.size, scenery, "simulated", open_to, (FAR,)))
    return images
