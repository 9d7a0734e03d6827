"""Measures how fast this computer runs a model, to say how long a run will take."""

import math
import time
from dataclasses import dataclass
from statistics import median

import numpy as np

from app.retraining.efforts import Pace
from app.retraining.runs import readable_runs
from detector.images import read_picture
from detector.inference.predictor import Predictor
from detector.inference.stills import find_objects
from detector.labels.dataset import LabelledImage
from detector.models.card import Card

_PROBE_PX = 512
_PASSES_A_CROP = 8.0  # forwards, backwards and through the old model, in a slower runtime
_RUNS_REMEMBERED = 3


@dataclass(frozen=True)
class DetectionSpeed:
    s_per_pixel: float
    """The time that detection takes for each pixel of a frame."""

    @classmethod
    def measure(cls, predictor: Predictor) -> "DetectionSpeed":
        blank, times_s = np.zeros((_PROBE_PX, _PROBE_PX, 3), np.uint8), []
        for _ in range(4):
            started_s = time.monotonic()
            predictor.predict([blank])
            times_s.append(time.monotonic() - started_s)
        return cls(min(times_s) / _PROBE_PX**2)

    @classmethod
    def of_scoring(cls, predictor: Predictor, image: LabelledImage) -> "DetectionSpeed":
        """Times scoring on a real picture, whose thousands of faint boxes can take longer than the
        network does."""
        predictor.predict([np.zeros((*image.size[::-1], 3), np.uint8)])  # prepares for this size
        started_s = time.monotonic()
        find_objects(predictor, read_picture(image.path), predictor.card.score_floor)
        return cls((time.monotonic() - started_s) / math.prod(image.size))

    def detection_s(self, size: tuple[int, int]) -> float:
        return self.s_per_pixel * size[0] * size[1]

    def pass_s(self, card: Card) -> float:
        """Returns the time that detection would take in one training crop."""
        assert card.architecture
        return self.s_per_pixel * (card.architecture.window_px / card.input_scale) ** 2

    def pace(self, card: Card) -> Pace:
        """Scales this speed by what learning cost in the latest runs here, if there were any."""
        costs = [each.passes_a_crop for each in readable_runs().values() if each.passes_a_crop]
        passes = median(costs[:_RUNS_REMEMBERED] or [_PASSES_A_CROP])
        return Pace(self.s_per_pixel, passes * self.pass_s(card))
