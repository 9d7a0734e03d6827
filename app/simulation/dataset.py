"""Writes simulated frames as a VOC dataset, with objects cut by the edge marked as ignored."""

from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from app.simulation.flight import SimulatedFlight
from app.simulation.traffic import CLASSES
from detector.labels import voc
from detector.labels.dataset import LabelledImage

_FRAME_SPACING_S = 13


def write_dataset(
    folder: Path, seeds: Iterable[int], frames_each: int, size: tuple[int, int] = (960, 540)
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        flight = SimulatedFlight(seed, size)
        for number in range(frames_each):
            frame = flight.frame_at(seed + number * _FRAME_SPACING_S)
            path = folder / f"simulated{seed}_{number:04}.jpg"
            Image.fromarray(frame.pixels).save(path, quality=90)
            image = LabelledImage(path, size, frame.truth, str(seed), frame.slivers)
            voc.write(path.with_suffix(".xml"), path.name, image, CLASSES)
