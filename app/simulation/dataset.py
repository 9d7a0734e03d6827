"""Writes frames of simulated flights as a VOC dataset, which can mark slivers as ignored."""

from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

from PIL import Image

from app.simulation.flight import SimulatedFlight, SimulatedFrame
from app.simulation.traffic import CLASSES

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
            ElementTree(_annotation(frame)).write(path.with_suffix(".xml"))


def _annotation(frame: SimulatedFrame) -> Element:
    annotation = Element("annotation")
    names = [CLASSES[i] for i in frame.truth.class_ids] + ["DontCare"] * len(frame.slivers)
    for name, box in zip(names, [*frame.truth.xyxy, *frame.slivers.xyxy], strict=True):
        element = SubElement(annotation, "object")
        SubElement(element, "name").text = name
        corners = SubElement(element, "bndbox")
        for corner, value in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True):
            SubElement(corners, corner).text = f"{value:.2f}"
    return annotation
