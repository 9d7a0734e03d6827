"""A tiny clip of two people, and models that each make something else of it."""

import cv2
import numpy as np

from app.flight.ingest.detection_sources import DetectionSource
from app.flight.store.examination import ENGINE_VERSION, Method
from detector.boxes import Detections
from tests.support.flights import write_timed_video

RATE, FRAMES, SIZE = 2, 14, (160, 96)
LEFT, RIGHT = (20.0, 20.0, 36.0, 44.0), (100.0, 20.0, 116.0, 44.0)
RED = (230, 20, 20)


def _broken(number):
    """It loses the left one half way, and takes what it then finds for someone else."""
    left = [(LEFT, 0.9)] if number <= 4 else [(np.add(LEFT, (4, 0, 4, 0)), 0.8)] * (number >= 11)
    return [*left, (RIGHT, 0.7)]


MODELS = {
    "broken": _broken,
    "steady": lambda number: [(np.add(LEFT, (2, 0, 2, 0)), 0.9), (np.add(RIGHT, 1), 0.9)],
    "faint": lambda number: [(np.add(LEFT, 1), 0.25)],
    "blind": lambda number: [],
}


def write_walkers_video(folder):
    """The left one changes colour half way."""
    noise = np.random.default_rng(0).integers(60, 190, (24, 40, 3), np.uint8)
    pictures = [cv2.resize(noise, SIZE) for _ in range(FRAMES)]
    for number, pixels in enumerate(pictures):
        pixels[20:44, 20:40] = RED if number < FRAMES // 2 else RED[::-1]
        pixels[20:44, 100:116] = RED
    return write_timed_video(folder / "walkers.mp4", pictures, np.arange(FRAMES) / RATE)


def detections_for(model, engine=ENGINE_VERSION):
    def find(pixels, number, lowest_score, scale):
        found = MODELS[model](number)
        xyxy = np.array([box for box, _ in found], np.float32).reshape(-1, 4)
        scores = np.array([score for _, score in found], np.float32)
        return Detections(xyxy, np.zeros(len(found), int), scores)

    settings = {"classes": ("person",), "threshold": 0.3, "lowest_score": 0.2}
    return DetectionSource(Method(name=model, weights=model, engine=engine, **settings), find)
