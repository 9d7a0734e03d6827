"""Renders simulated towns, which stand in for the model's original training data so that it does
not forget its old classes."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from app.simulation import town
from app.simulation.flight import Camera, SimulatedFlight
from detector.boxes import Labels
from detector.images import write_jpeg
from detector.labels.dataset import LabelledImage
from detector.labels.subsets import FAR

REHEARSED_SEEDS, STANDARD_SEEDS = range(1000, 1016), range(2000, 2005)
_USUAL_WIDTH_M = 96
_VIEW_WIDTHS_M = (_USUAL_WIDTH_M, 40, 26, _USUAL_WIDTH_M, 33)
"""Large objects have a head of their own, which forgets them unless they are rehearsed too."""


def simulated_scenes(
    seeds: Iterable[int], folder: Path, old_class_count: int, class_count: int
) -> list[LabelledImage]:
    """Returns one picture for each seed. Its boxes only guide the cropping: the old model teaches
    the old classes there, and the new classes are absent."""
    images = []
    for seed in seeds:
        flight = _over_traffic(seed)
        frame = flight.frame_at(seed)
        write_jpeg(path := folder / f"scene-{seed}.jpg", frame.pixels)
        scenery = Labels(frame.truth.xyxy, np.full(len(frame.truth), class_count + 1))
        open_to = Labels.of([((0, 0, *flight.size), i) for i in range(old_class_count)])
        images.append(LabelledImage(path, flight.size, scenery, "simulated", open_to, (FAR,)))
    return images


def _over_traffic(seed: int) -> SimulatedFlight:
    """Returns a simulated flight whose camera, if it is low, hovers where most vehicles are."""
    flight, width_m = SimulatedFlight(seed), _VIEW_WIDTHS_M[seed % len(_VIEW_WIDTHS_M)]
    if width_m != _USUAL_WIDTH_M:
        vehicles = [each for each in flight.actors if each.kind != "person"]
        places_m = np.array([each.position_m(seed) for each in vehicles]) % town.SIDE_M
        near = np.linalg.norm(places_m[:, None] - places_m, axis=2) < width_m / 3
        x_m, y_m = places_m[near.sum(axis=1).argmax()]
        flight.route = lambda _: Camera(x_m, y_m, seed % 4 * np.pi / 2 + seed % 3 / 5, width_m)
    return flight
